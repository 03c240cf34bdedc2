"""The one way from a scan to a result: probe, pose, deformation."""

from collections import deque
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from napari_trusseg.arrays import Array
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.methods.base import Request
from napari_trusseg.methods.cine import follow
from napari_trusseg.model import Model, built_in_model
from napari_trusseg.probe.geometry import Probe
from napari_trusseg.probe.overview import BlankImageError
from napari_trusseg.result import Result
from napari_trusseg.scan import Scan
from napari_trusseg.stages import ResultStep, Step
from napari_trusseg.verdict import Verdict

_MOST_PINS = 64


def segment(
    scan: Scan,
    model: Model | None = None,
    method: str | None = None,
    probe: Probe | None = None,
    pins: ArrayLike | None = None,
    start: ArrayLike | None = None,
) -> Result:
    """Outline the prostate in a frame, a cine loop or a volume.

    Parameters
    ----------
    scan : Scan
    model : Model, optional
        By default the built-in one.
    method : {"mrf", "texture"}, optional
        By default the one that fits the scan.
    probe : Probe, optional
        By default it is found from the pixels.
    pins : (n, ndim) array, optional
        Points, in array index coordinates, that the outline must pass through.
    start : (n, ndim) array, optional
        An initial outline in the same coordinates, to use in place of the pose search: any
        polygon for a frame or a loop's first frame, and an earlier result's vertices for a volume.

    Raises
    ------
    TrussegError
        If the model is for another kind of scan, or the spacing is impossible. An image
        that shows no prostate is no error: its result has the status ``review``.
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
    model = model or built_in_model()

    def refit(pins: ArrayLike) -> Result:
        return segment(scan, model, method, probe, pins, start)

    def segment_frame(frame: Scan, probe: Probe, pins: Array, start: Array | None) -> Result:
        return segment(frame, model, method, probe, pins, start)

    with naming(scan.name):
        learned = model.method_for(scan, method)
        pins = _points([] if pins is None else pins, "pins", scan.pixels.ndim, 0, _MOST_PINS)
        ndim = 3 if scan.kind == "volume" else 2
        initial = None if start is None else _points(start, "initial outline", ndim, 3, 100_000)
        request = Request(scan, model.settings, probe, pins, initial)
        try:
            found = (
                yield from follow(request, segment_frame)
                if scan.kind == "cine"
                else learned.steps(request)
            )
            result = Result(scan, found.mask, found.history, found.view, found.verdict, refit)
        except BlankImageError as error:
            verdict = Verdict(0.0, (f"No prostate was found. {error}",))
            result = Result(scan, np.zeros(scan.pixels.shape, bool), (), None, verdict, refit)
    yield ResultStep(result)


def _points(given: ArrayLike, what: str, ndim: int, fewest: int, most: int) -> Array:
    points = np.asarray(given, dtype=float)
    points = points.reshape(0, ndim) if points.size == 0 else points
    if points.ndim != 2 or points.shape[1] != ndim or not np.isfinite(points).all():
        raise TrussegError(f"Give the {what} as an (n, {ndim}) array of finite array indices.")
    if not fewest <= len(points) <= most:
        raise TrussegError(f"Give the {what} as {fewest} to {most} points, not {len(points)}.")
    return points
