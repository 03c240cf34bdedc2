"""The one way from a scan to a result: probe, pose, deformation."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from napari_trusseg.data.edits import Edits, as_pins, as_points
from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.deform.tissue_map import TissueMap
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.methods.base import Fit, Request
from napari_trusseg.methods.steps import ResultStep, Step
from napari_trusseg.models.model import Model, built_in_model
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.threads import one_blas_thread
from napari_trusseg.pipeline.cine import follow
from napari_trusseg.pipeline.refit import Refitter
from napari_trusseg.probe.geometry import Probe
from napari_trusseg.probe.overview import BlankImageError
from napari_trusseg.probe.split_screen import transverse_view
from napari_trusseg.results.result import Result
from napari_trusseg.results.verdict import Verdict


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
    method : {"learned", "mrf", "texture"}, optional
        By default the first of these that fits the scan and that the model has.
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
    with one_blas_thread:  # once, and not for each step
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
    coming = _steps(scan, model or built_in_model(), method, probe, pins, start)
    while True:
        with one_blas_thread:
            step = next(coming, None)
        if step is None:
            return
        yield step


def _steps(
    scan: Scan,
    model: Model,
    method: str | None,
    probe: Probe | None,
    pins: ArrayLike | None,
    start: ArrayLike | None,
) -> Iterator[Step]:
    if not isinstance(scan, Scan):
        raise TrussegError(
            f"This takes a Scan, and not a {type(scan).__name__}. Make one with read_scan(path) "
            "or Scan(pixels, spacing)."
        )
    refit: Callable[[Edits], Result]

    def segment_frame(frame: Scan, probe: Probe, start: Array | None) -> Result:
        return segment(frame, model, method, probe, start=start)

    with naming(scan.name):
        learned = model.method_for(scan, method)
        name = method or next(iter(model.methods_for(scan.kind)))
        edits = Edits(as_pins([] if pins is None else pins, scan)).checked(scan)
        ndim = 3 if scan.kind is Kind.VOLUME else 2
        initial = None if start is None else as_points(start, "initial outline", ndim, 3, 100_000)
        try:
            request = Request(transverse_view(scan, probe), model.settings, probe, initial)
            if scan.kind is Kind.CINE:
                refit = replace((yield from follow(request, segment_frame)), scan=scan)
            else:
                fit = yield from learned.steps(request)
                refit = Refitter(scan, learned, fit, _tissue_of(fit, scan, model))
        except BlankImageError as error:
            refit = partial(_blank, scan, f"No prostate was found. {error}")
        result = replace(refit(edits), model=model.fingerprint, method=name)
    yield ResultStep(result)


def _tissue_of(fit: Fit, scan: Scan, model: Model) -> TissueMap:
    """Return the tissue map that judges an outline. A model with no network borrows one."""
    if isinstance(fit.evidence, TissueMap):
        return fit.evidence
    judge = model.learned_for(scan.kind) or built_in_model().learned_for(scan.kind)
    assert judge
    return judge.map_tissue(fit.frame, model.settings)


def _blank(scan: Scan, reason: str, edits: Edits) -> Result:
    edits = edits.checked(scan)
    edits.fix_slices(mask := np.zeros(scan.pixels.shape, bool))
    edits.paint(mask)
    verdict, refit = Verdict(0.0, (reason,)), partial(_blank, scan, reason)
    return Result(scan, mask, (), None, verdict, np.empty(0), np.empty(0, bool), edits, refit)
