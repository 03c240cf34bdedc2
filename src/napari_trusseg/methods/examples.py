"""Training cases in the probe frame, with corresponding vertices. Every method learns from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from napari_trusseg.data.cases import Case
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.measure.agreement import dice
from napari_trusseg.methods.poses import PoseModel
from napari_trusseg.numerics.arrays import Image, Mask, MmPoints
from napari_trusseg.pose.search import learn_pose_prior
from napari_trusseg.probe.finder import Finder, Gland
from napari_trusseg.probe.frame import Ball, Workspace
from napari_trusseg.probe.hints import Hints
from napari_trusseg.probe.locate import Location, locate
from napari_trusseg.probe.view import Scale
from napari_trusseg.progress import Progress, Work
from napari_trusseg.shapes.contour import Contour
from napari_trusseg.shapes.correspondence import corresponding_surface
from napari_trusseg.shapes.distribution import learn_shape_model
from napari_trusseg.shapes.outline import mirror_order, reflected
from napari_trusseg.shapes.sectors import VERTICES
from napari_trusseg.shapes.surface import MID_POSTERIOR, Surface

_BASE_CASES = 6  # the shapes of a model that is adapted count as this many of the user's
_LOCATING_SHARE = 0.6  # of the work
_REFLECTIONS = {
    2: (1,),
    3: (0, 2, 0),
}  # axes on which to reflect in turn, to get every mirror image
_MID_POSTERIOR = {2: 0, 3: MID_POSTERIOR}  # the vertex nearest to the probe
_FOUND_DICE = 0.75  # of the finder's outline, from which the rest follows
_SURELY_PRESENT = 0.75
_LEAST_IN_VIEW = 0.5  # share of an outline's vertices
_LEAST_ENCLOSED = 0.8  # share of a mask that the surface fitted to it must hold
_LEAST_FILLED = 0.5  # share of that surface that the mask must fill


@dataclass(frozen=True, eq=False)
class Example:
    """A case's outline in its probe frame. Vertices on a cut-off end are not `observed`."""

    case: Case
    name: str
    location: Location
    frame: Workspace
    vertices: MmPoints
    observed: Mask

    @property
    def widest_slice(self) -> tuple[Image, Mask]:
        """The pixels and the mask of the frame, or of a volume's widest transverse slice."""
        return _widest_slice(self.location, self.case.whole_mask)

    @property
    def gland(self) -> Ball:
        """The true place and size of the gland in the probe frame."""
        _, widest = self.widest_slice
        area = np.count_nonzero(widest) / abs(np.linalg.det(self.frame.transverse.steps))
        centre = self.frame.from_scan(np.array(ndimage.center_of_mass(self.case.whole_mask)))
        return Ball(centre, float(np.sqrt(area / np.pi)))

    @property
    def is_missed(self) -> bool:
        """Whether the finder, by itself, would have missed the gland or doubted it."""
        seen = self.location.sighting.gland
        return seen.presence < _SURELY_PRESENT or not _is_found(seen, self.widest_slice[1])

    def mirror_images(self) -> Iterator[tuple[int | None, MmPoints, Mask]]:
        """Yield the outline each way round, so that a model has no left, right, apex or base.

        Each comes with the axis on which the one before was reflected to give it.
        """
        vertices = self.vertices
        observed = self.observed
        ndim = vertices.shape[1]
        yield None, vertices, observed
        for axis in _REFLECTIONS[ndim]:
            order = mirror_order(ndim, axis)
            vertices = reflected(vertices[order], axis)
            observed = observed[order]
            yield axis, vertices, observed


def prepare(
    cases: Sequence[Case], finder: Finder, base: PoseModel | None
) -> Work[tuple[PoseModel, list[Example]]]:
    """Bring cases of one kind into the probe frame, and learn their shapes, and any `base`'s."""
    names = [case.name or f"case {number}" for number, case in enumerate(cases, 1)]
    locations: list[Location] = []
    for name, case in zip(names, cases, strict=True):
        yield Progress(
            f"Finding the probe in {name}", _LOCATING_SHARE * len(locations) / len(cases)
        )
        with naming(name):
            locations.append(_locate(case, finder))
    scale = Scale.of_cases(
        [each.picture for each in locations],
        [each.view for each in locations],
        [each.gland_radius for each in locations],
    )
    if base and not (base.scale.calibrated and scale.calibrated):
        scale = base.scale

    examples: list[Example] = []
    for name, case, location in zip(names, cases, locations, strict=True):
        share = _LOCATING_SHARE + (1 - _LOCATING_SHARE) * len(examples) / len(cases)
        yield Progress(f"Reading the outline of {name}", share)
        with naming(name):
            examples.append(_example(case, name, location, scale))
    return learn_poses(examples, scale, base), examples


def _locate(case: Case, finder: Finder) -> Location:
    """Locate a case by its outline, and size it as a scan with none would be, if that works."""
    mask = case.whole_mask
    location = locate(case.scan, finder, Hints.of_mask(mask))
    _, widest = _widest_slice(location, mask)
    seen = location.sighting.gland
    return replace(location, gland=seen) if _is_found(seen, widest) else location


def _widest_slice(location: Location, mask: Mask) -> tuple[Image, Mask]:
    pixels = location.scan.pixels
    if mask.ndim == 2:
        return pixels, mask
    axis = location.view.probe.slice_axis
    slices, masks = np.moveaxis(pixels, axis, 0), np.moveaxis(mask, axis, 0)
    number = masks.sum(axis=(1, 2)).argmax()
    return slices[number], masks[number]


def _is_found(gland: Gland, mask: Mask) -> bool:
    return dice(Contour(gland.outline).to_mask(mask.shape), mask) > _FOUND_DICE


def learn_poses(examples: Sequence[Example], scale: Scale, base: PoseModel | None) -> PoseModel:
    """Learn the shapes and poses of some examples, and of any `base`."""
    shapes = np.array([shape for each in examples for _, shape, _ in each.mirror_images()])
    if base:
        guesses = base.guesses(2 * _BASE_CASES * len(shapes) // len(examples))
        shapes = np.vstack([shapes, shapes, guesses])
    shape_model = learn_shape_model(shapes, _MID_POSTERIOR[shapes.shape[2]])
    return PoseModel(scale, shape_model, learn_pose_prior(shape_model.mean, shapes))


def _example(case: Case, name: str, location: Location, scale: Scale) -> Example:
    frame = location.workspace(scale)
    correspond = _contour_of if case.mask.ndim == 2 else _surface_of
    vertices, observed = correspond(case.whole_mask, frame)
    is_behind_probe = vertices[:, -2].mean() <= 0
    if is_behind_probe or frame.seen(vertices[observed]).mean() < _LEAST_IN_VIEW:
        raise TrussegError(
            "The outline does not lie in the fan of the probe found at the "
            f"{location.view.probe.side}. Check that the mask belongs to this image, and marks the "
            "gland and not the background."
        )
    return Example(case, name, location, frame, vertices, observed)


def _contour_of(mask: Mask, frame: Workspace) -> tuple[MmPoints, Mask]:
    traced = Contour(frame.from_scan(Contour.from_mask(mask).vertices))
    return traced.corresponding(VERTICES).vertices, np.ones(VERTICES, bool)


def _surface_of(mask: Mask, frame: Workspace) -> tuple[MmPoints, Mask]:
    vertices, observed = corresponding_surface(mask, frame.from_scan, frame.half_length)
    enclosed = Surface(frame.to_scan(vertices)).to_mask(mask.shape)
    if enclosed[mask].mean() < _LEAST_ENCLOSED or mask[enclosed].mean() < _LEAST_FILLED:
        raise TrussegError(
            "The mask is not one solid gland. Fill each outline, and draw on parallel slices."
        )
    return vertices, observed
