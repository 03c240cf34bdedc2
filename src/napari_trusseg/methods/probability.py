"""From a map of where the gland probably is to an outline, for any network."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.special import logit, softmax

from napari_trusseg import colours
from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.deform import settling
from napari_trusseg.deform.loop import Proposal, deform
from napari_trusseg.deform.priors import ShapePrior
from napari_trusseg.deform.search import NormalSearch, strips_round
from napari_trusseg.deform.tissue_map import BLUR_MM, TissueMap
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.methods import figures
from napari_trusseg.methods.figures import Figure
from napari_trusseg.methods.protocol import Fit, Request, blaming
from napari_trusseg.methods.steps import BoundaryStep, MethodStep, Stage, Step, search_figures
from napari_trusseg.numerics.arrays import Array, Image, MmPoints
from napari_trusseg.pose.boundary_map import BoundaryMap
from napari_trusseg.pose.starts import starts_in
from napari_trusseg.probe.frame import GRID_MM, PIXEL_MM, Workspace
from napari_trusseg.probe.overview import BlankImageError
from napari_trusseg.shapes.alignment import fit_pose
from napari_trusseg.shapes.outline import UNIT

_REACHES_MM = (14.0, 8.0, 5.0)  # how far each round of searches looks along the normals
_SEARCHES_A_REACH = 2
_SETTLINGS = 2
_STRIDE = 2  # an outside map is read at every second pixel of the working grid
_SUREST = 1e-4  # how near a probability may come to 0 or 1, so that its log-odds stay finite


@dataclass(frozen=True, eq=False)
class TissueMapStep(MethodStep):
    """Where the gland probably is."""

    name = "tissue map"
    share = 0.35
    stage = Stage.POSE
    tissue: TissueMap

    def figures(self, so_far: Sequence[Step], choice: int) -> Iterator[Figure]:
        """Show the probability."""
        yield figures.Heat("tissue probability", self.tissue.probability)


@dataclass(frozen=True, eq=False)
class EdgesStep(MethodStep):
    """A `BoundaryStep` whose map is made only when asked for, as the search does not read it."""

    name = BoundaryStep.name
    share = BoundaryStep.share
    stage = BoundaryStep.stage
    tissue: TissueMap

    @property
    def boundary_map(self) -> BoundaryMap:
        """The edges of the tissue map, which are the same for every vertex."""
        edges = self.tissue.edges
        one_sector = np.zeros(len(UNIT[edges.pixels.ndim]), int)
        return BoundaryMap(edges.pixels[None], one_sector, edges.corner, edges.step)

    def figures(self, so_far: Sequence[Step], choice: int) -> Iterator[Figure]:
        """Show the edges."""
        yield figures.Heat(self.name, self.tissue.edges)


@dataclass(frozen=True, eq=False)
class StartsStep(MethodStep):
    """The `outlines` that several starts led to, their `chances`, and the `best_start`."""

    name = "starts"
    share = 0.45
    stage = Stage.POSE
    outlines: MmPoints
    chances: Array
    best_start: MmPoints

    @property
    def strips(self) -> MmPoints:
        """The inner and the outer end (n, 2, ndim) of each line searched from the best start."""
        return strips_round(self.best_start, _REACHES_MM[0])

    def figures(self, so_far: Sequence[Step], choice: int) -> Iterator[Figure]:
        """Show the outlines, and every second strip."""
        yield figures.Guides("starts", self.outlines, colours.GLAND, self.name, figures.THIN)
        yield figures.Guides("strips", self.strips[::2], colours.GUIDES, self.name, figures.THIN)


@dataclass(frozen=True, eq=False)
class SearchStep(MethodStep):
    """One search of the tissue map, `reach` mm each way from `before`, and the outline it gave."""

    name = "search"
    share = 0.8
    is_repeated = True
    before: MmPoints
    reach: float
    proposal: Proposal
    vertices: MmPoints

    @property
    def strips(self) -> MmPoints:
        """The inner and the outer end (n, 2, ndim) of each line that was searched."""
        return strips_round(self.before, self.reach)

    def figures(self, so_far: Sequence[Step], choice: int) -> Iterator[Figure]:
        """Show the strips, and the outlines so far."""
        outlines = [step.vertices for step in so_far if isinstance(step, SearchStep)]
        return search_figures(self.strips, outlines)


class ProbabilityMethod(ABC):
    """A method that only has to say how probably each pixel is prostate.

    A subclass sets `name` and writes `predict`. The package then finds the probe, fits its shape
    model to the map, and gives the result its pins, its uncertainty and its verdict.

    Attributes
    ----------
    name : str
        What ``method=`` and ``--method`` call it.
    kinds : tuple of str
        Which of ``"frame"`` and ``"volume"`` it takes. By default both.

    See Also
    --------
    register_method : Has an example.
    """

    name: ClassVar[str]
    kinds: ClassVar[tuple[str, ...]] = (Kind.FRAME, Kind.VOLUME)
    family: ClassVar[str] = ""
    settings_groups: ClassVar[Mapping[Stage, str]] = {}

    @abstractmethod
    def predict(self, scan: Scan) -> ArrayLike:
        """Say where the prostate is.

        Parameters
        ----------
        scan : Scan
            A frame or a volume.

        Returns
        -------
        array
            A probability from 0 to 1 for each of ``scan.pixels``, or a boolean mask.
        """

    def steps(self, request: Request) -> Generator[Step, None, Fit]:
        """Run `predict`, and fit an outline to its answer.

        Parameters
        ----------
        request : Request

        Yields
        ------
        Step

        Returns
        -------
        Fit
        """
        with blaming(self.name):
            probability = np.asarray(self.predict(request.scan), np.float32)
        with naming(f"The method {self.name}"):
            _check_probability(probability, request.scan)
        return (yield from fit_to_tissue(request, _tissue_map_of(probability, request.frame)))


def fit_to_tissue(request: Request, tissue: TissueMap) -> Generator[Step, None, Fit]:
    """Place the mean shape on a tissue map, and deform it to where the probability falls."""
    frame, poses = request.frame, request.poses
    yield TissueMapStep(frame, tissue)

    yield EdgesStep(frame, tissue)

    if request.start is None:
        starts = _try_starts(request, tissue)
        yield starts
        expected = np.einsum("n,nvd->vd", starts.chances, starts.outlines)
        posed = poses.placed(frame, fit_pose(poses.shapes.mean, expected))
    else:
        posed = poses.given(frame, request.start)
    yield posed

    history = [posed.vertices]
    around_pose = ShapePrior.around(posed.vertices, poses.shapes)
    reaches = _REACHES_MM[:1] if tissue.is_exact else _REACHES_MM
    searches = 1 if tissue.is_exact else _SEARCHES_A_REACH
    for reach in reaches:
        prior = replace(around_pose, start=history[-1])
        search = NormalSearch(tissue, frame, reach)
        for proposal, moved in deform(prior.start, search.propose, prior.refit, searches):
            yield SearchStep(frame, history[-1], reach, proposal, moved)
            history.append(moved)
    for _ in range(_SETTLINGS if tissue.is_exact else 0):  # in place of the shorter searches
        proposal, moved = settling.settle(replace(around_pose, start=history[-1]), tissue, frame)
        yield SearchStep(frame, history[-1], settling.REACH_MM, proposal, moved)
        history.append(moved)
    return Fit(tissue, tuple(history))


def _check_probability(probability: Image, scan: Scan) -> None:
    if probability.shape != scan.pixels.shape:
        raise TrussegError(f"It gave the shape {probability.shape} for {scan.pixels.shape}.")
    lowest, highest = probability.min(), probability.max()
    if not -_SUREST <= lowest <= highest <= 1 + _SUREST:
        raise TrussegError(f"It gave values from {lowest:g} to {highest:g}, and not from 0 to 1.")
    if highest < 0.5:
        raise BlankImageError("It gave no pixel a probability of 0.5 or more.")


def _try_starts(request: Request, tissue: TissueMap) -> StartsStep:
    """Search once from each start, and weigh it by its boundary, and perhaps by its pose too."""
    poses = request.poses
    search = NormalSearch(tissue, request.frame, _REACHES_MM[0])
    starts = starts_in(tissue.probability, poses.usual_outline, request.settings.learned.starts)
    prior = ShapePrior.around(starts[0], poses.shapes)
    outlines = [replace(prior, start=start).refit(search.propose(start)) for start in starts]
    weigh = poses.support if tissue.is_exact else poses.plausibility
    chances = np.ones(1)
    if len(outlines) > 1:
        chances = softmax([weigh(outline, search) for outline in outlines])
    return StartsStep(request.frame, np.array(outlines), chances, starts[chances.argmax()])


def _tissue_map_of(probability: Image, frame: Workspace) -> TissueMap:
    """Bring a map on the scan's grid into the probe frame, as soft as the network's would be."""
    plane = GRID_MM[::_STRIDE, ::_STRIDE]
    step = _STRIDE * PIXEL_MM
    along = frame.positions(step)
    raster = frame.raster_of(frame.pictures_of(probability, plane, along), plane[0, 0], step, along)
    blurred = ndimage.gaussian_filter(raster.pixels, BLUR_MM / step, mode="nearest")
    return TissueMap(replace(raster, pixels=logit(blurred.clip(_SUREST, 1 - _SUREST))))
