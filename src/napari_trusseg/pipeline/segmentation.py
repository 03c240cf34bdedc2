"""The one way from a scan to a result: locate the gland, run the method, apply the edits."""

from collections import deque
from collections.abc import Generator, Iterator

from numpy.typing import ArrayLike

from napari_trusseg.data.edits import Edits, as_pins
from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import naming
from napari_trusseg.io.images.objects import ImageSource
from napari_trusseg.io.scans import read_scan
from napari_trusseg.methods.steps import Step
from napari_trusseg.models.model import Model, built_in_model
from napari_trusseg.numerics.threads import on_one_blas_thread, one_blas_thread
from napari_trusseg.pipeline.cine import follow_loop
from napari_trusseg.pipeline.job import Job
from napari_trusseg.pipeline.steps import ResultStep
from napari_trusseg.probe.geometry import Probe
from napari_trusseg.probe.hints import Hints
from napari_trusseg.probe.locate import locate
from napari_trusseg.probe.overview import BlankImageError
from napari_trusseg.results.result import Refit, Result


def segment(
    scan: Scan | ImageSource,
    model: Model | None = None,
    method: str | None = None,
    probe: Probe | None = None,
    pins: ArrayLike | None = None,
    start: ArrayLike | None = None,
    plane: str | None = None,
    box: ArrayLike | None = None,
) -> Result:
    """Outline the prostate in a frame, a cine loop or a volume.

    Parameters
    ----------
    scan : Scan, path, SimpleITK image or nibabel image
        Any but a scan is read as `read_scan` reads it, with its geometry.
    model : Model, optional
        By default the built-in one, which also stands in for one that saw no scan of this kind.
    method : str, optional
        ``"learned"``, ``"mrf"``, ``"texture"``, or a registered one. By default the first of those
        three that fits the scan and that the model has.
    probe : Probe, optional
        By default it is found from the pixels.
    pins : (n, ndim) array, optional
        Points, in array index coordinates, that the outline must pass through.
    start : (n, ndim) array, optional
        An initial outline in the same coordinates, to use in place of the pose search: any
        polygon for a frame or a loop's first frame, and an earlier result's vertices for a volume.
    plane : "transverse" or "sagittal", optional
        That of a frame or a loop. By default it is found from the pixels.
    box : (2, 2) or (2, 3) array, optional
        Two opposite corners round the gland, for when it is missed. In a volume they lie on its
        widest transverse slice, whose index may be left out.

    Returns
    -------
    Result

    Raises
    ------
    TrussegError
        If the method is for another kind of scan or plane, or the spacing is impossible. An image
        that shows no prostate is no error: its result is not `found`, and has the status
        ``review``.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> phantom = ts.simulate(0, (192, 256))
    >>> result = ts.segment(phantom.scan)
    >>> print(result.status, result.plane, result.mask.shape)
    ok transverse (192, 256)
    """
    with one_blas_thread:  # once, and not for each step
        (last,) = deque(steps(scan, model, method, probe, pins, start, plane, box), maxlen=1)
    assert isinstance(last, ResultStep)
    return last.result


def steps(
    scan: Scan | ImageSource,
    model: Model | None = None,
    method: str | None = None,
    probe: Probe | None = None,
    pins: ArrayLike | None = None,
    start: ArrayLike | None = None,
    plane: str | None = None,
    box: ArrayLike | None = None,
) -> Iterator[Step]:
    """Do what `segment` does, one step at a time. To cancel, stop iterating.

    Parameters
    ----------
    scan, model, method, probe, pins, start, plane, box
        As for `segment`.

    Yields
    ------
    Step
        Each has a `name`, and carries what it computed. The last one has the `result`.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> names = [step.name for step in ts.steps(ts.simulate(0, (192, 256)).scan)]
    >>> names[0], names[-1]
    ('probe', 'result')
    """
    if not isinstance(scan, Scan):
        scan = read_scan(scan)
    with naming(scan.name):
        hints = Hints.checked(scan, probe, start, plane, box)
    return on_one_blas_thread(_steps(scan, model or built_in_model(), method, pins, hints))


def _steps(
    scan: Scan, model: Model, method_name: str | None, pins: ArrayLike | None, hints: Hints
) -> Generator[Step, None, None]:
    with naming(scan.name):
        job = Job.of(scan, model, method_name, hints)
        edits = Edits(as_pins([] if pins is None else pins, scan))
        refitter = yield from _automatic(job, scan, hints)
        result = refitter(edits)
    yield ResultStep(result)


def _automatic(job: Job, scan: Scan, hints: Hints) -> Generator[Step, None, Refit]:
    """Find the gland with the help of `hints`, and outline it."""
    try:
        if scan.kind is Kind.CINE:
            return (yield from follow_loop(job, scan, hints))
        location = locate(scan, job.finder, hints)
    except BlankImageError as error:
        return job.nothing_in(scan, error)
    return (yield from job.run(scan, location, hints.start))
