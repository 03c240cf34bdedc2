"""The one way from a scan to a result: probe, pose, deformation."""

from collections import deque
from collections.abc import Generator, Iterator

import numpy as np
from numpy.typing import ArrayLike

from napari_trusseg.arrays import Array
from napari_trusseg.deform.loop import Proposal, deform
from napari_trusseg.deform.mrf.band import band_around
from napari_trusseg.deform.mrf.labelling import GLAND, OTHER, relabel
from napari_trusseg.deform.mrf.mixture import fit_mixture
from napari_trusseg.deform.mrf.windows import WindowSearch
from napari_trusseg.deform.priors import ShapePrior
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.model import Model, built_in_model, check_method
from napari_trusseg.pose.matching import BoundaryMap, correlate, graded_map, thresholded_map
from napari_trusseg.pose.search import search_pose
from napari_trusseg.pose.strips import cut_strips
from napari_trusseg.probe.frame import ProbeFrame, make_probe_frame
from napari_trusseg.probe.geometry import Probe
from napari_trusseg.probe.overview import BlankImageError
from napari_trusseg.probe.view import find_view
from napari_trusseg.result import Result
from napari_trusseg.scan import Scan, require_frame
from napari_trusseg.shapes.alignment import fit_pose
from napari_trusseg.shapes.contour import Contour
from napari_trusseg.shapes.landmarks import find_landmarks
from napari_trusseg.shapes.sectors import VERTICES
from napari_trusseg.stages import (
    BoundaryStep,
    IterationStep,
    LabelsStep,
    PoseStep,
    ProbeStep,
    ResultStep,
    Step,
    StripsStep,
    ThresholdStep,
)
from napari_trusseg.verdict import Verdict, judge


def segment(
    scan: Scan,
    model: Model | None = None,
    method: str | None = None,
    probe: Probe | None = None,
    pins: ArrayLike | None = None,
    start: ArrayLike | None = None,
) -> Result:
    """Outline the prostate in a frame.

    Parameters
    ----------
    scan : Scan
    model : Model, optional
        By default the built-in one.
    method : {"mrf"}, optional
    probe : Probe, optional
        By default it is found from the pixels.
    pins : (n, 2) array, optional
        Points, in array index coordinates, that the outline must pass through.
    start : (n, 2) array, optional
        An initial contour in the same coordinates, to use in place of the pose search.

    Raises
    ------
    TrussegError
        If the scan is no frame, or its spacing is impossible. An image that shows no prostate
        is no error: its result has the status ``review``.
    """
    (last,) = deque(steps(scan, model, method, probe, pins, start), maxlen=1)
    assert isinstance(last, ResultStep)
    return last.result


def steps(
    scan: Scan,
    model: Model | None = None,
    method: str | None = None,
    probe: Probe | None = None,
    pins: ArrayLike | None = None,
    start: ArrayLike | None = None,
) -> Iterator[Step]:
    """Do what `segment` does, yielding each step. The last one holds the result."""
    check_method(method)
    model = model or built_in_model()

    def refit(pins: ArrayLike) -> Result:
        return segment(scan, model, method, probe, pins, start)

    with naming(scan.name):
        require_frame(scan)
        pins = _points([] if pins is None else pins, "pins", 0, VERTICES)
        try:
            view = find_view(scan, probe)
            frame = make_probe_frame(scan, view, model.card.scale.mm_per_row(scan, view))
        except BlankImageError as error:
            nothing = np.zeros(scan.pixels.shape, bool), Contour(np.empty((0, 2)))
            verdict = Verdict(0.0, (f"No prostate was found. {error}",))
            yield ResultStep(Result(scan, *nothing, (), None, verdict, refit))
            return
        yield ProbeStep(frame, view)

        boundary_map, evidence = yield from _match_patterns(frame, model)
        if start is None:
            pose = search_pose(
                boundary_map, model.shapes.mean, model.pose_prior, model.settings.pose
            )
            initial = pose.apply(model.shapes.mean)
        else:
            drawn = Contour(frame.from_scan(_points(start, "initial contour", 3, 100_000)))
            initial = drawn.corresponding(VERTICES).vertices
            pose = fit_pose(model.shapes.mean, initial)
        yield PoseStep(frame, pose, initial)

    history = [initial]
    for step in _deform(frame, model, boundary_map, initial, frame.from_scan(pins)):
        if isinstance(step, IterationStep):
            history.append(step.vertices)
        yield step

    verdict = judge(scan, view, frame, evidence, history[-1])
    on_scan = tuple(map(frame.to_scan, history))
    outline = Contour(on_scan[-1])
    mask = outline.to_mask(scan.pixels.shape)
    yield ResultStep(Result(scan, mask, outline, on_scan, view, verdict, refit))


def _match_patterns(
    frame: ProbeFrame, model: Model
) -> Generator[Step, None, tuple[BoundaryMap, BoundaryMap]]:
    """Return the boundary map that the settings ask for, and the graded one that judges."""
    settings = model.settings
    strips = cut_strips(frame, settings.patterns, settings.pose)
    yield StripsStep(frame, strips)

    response = correlate(strips.pixels, model.patterns.matched)
    boundary_map = graded = graded_map(frame, strips, response, model.patterns)
    if settings.pose.boundary_map == "thresholded":
        boundary_map = thresholded_map(strips, response, settings.pose.sensitivity)
    yield BoundaryStep(frame, strips, response, boundary_map)
    return boundary_map, graded


def _deform(
    frame: ProbeFrame, model: Model, boundary_map: BoundaryMap, initial: Array, pins: Array
) -> Iterator[Step]:
    settings = model.settings.deformation
    prior = ShapePrior.around(initial, model.shapes).pinned(pins)
    fit = prior.refit if settings.refit == "shape" else prior.refit_affine

    def refit(proposal: Proposal) -> Array:
        return prior.through(fit(proposal), pins)

    vertices = prior.start
    indices = np.arange(VERTICES) if settings.landmarks == "all" else find_landmarks(vertices)
    length, width = np.ptp(vertices[:, 1]) * np.array(
        [settings.window_length, settings.window_width]
    )
    band = band_around(vertices, length / 2)
    if settings.tissue == "learned":
        values = model.tissue.score(frame, vertices, band)
        mixture = fit_mixture(values, tied=True)
    else:
        values = frame.pixels[band.sites]
        mixture = fit_mixture(frame.pixels[frame.in_view])
    labels = band.image(np.where(values > mixture.threshold, OTHER, GLAND))
    yield ThresholdStep(frame, band, values, mixture, labels)

    labels = relabel(labels, band.image(mixture.log_odds(values)), settings.temperature)
    yield LabelsStep(frame, labels)

    search = WindowSearch(labels, boundary_map, settings.pattern_weight, indices, length, width)
    for proposal, moved in deform(vertices, search.propose, refit, settings.iterations):
        yield IterationStep(frame, search.rectangles(vertices), proposal, moved)
        vertices = moved


def _points(given: ArrayLike, what: str, fewest: int, most: int) -> Array:
    points = np.asarray(given, dtype=float)
    points = points.reshape(0, 2) if points.size == 0 else points
    if points.ndim != 2 or points.shape[1] != 2 or not np.isfinite(points).all():
        raise TrussegError(f"Give the {what} as an (n, 2) array of finite (row, column) points.")
    if not fewest <= len(points) <= most:
        raise TrussegError(f"Give the {what} as {fewest} to {most} points, not {len(points)}.")
    return points
