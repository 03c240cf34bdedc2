"""The one way from a scan to a result: locate the probe, run the method, apply the edits."""

from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import replace

from numpy.typing import ArrayLike

from napari_trusseg.data.edits import Edits, as_pins, as_points
from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.deform.tissue_map import TissueMap
from napari_trusseg.errors import naming
from napari_trusseg.io.images.objects import ImageSource
from napari_trusseg.io.scans import read_scan
from napari_trusseg.methods.protocol import Method, Request
from napari_trusseg.methods.steps import ProbeStep, Step
from napari_trusseg.models.model import Model, built_in_model
from napari_trusseg.numerics.arrays import IndexPoints
from napari_trusseg.numerics.threads import on_one_blas_thread, one_blas_thread
from napari_trusseg.pipeline.cine import Loop, follow
from napari_trusseg.pipeline.refit import NothingFound, Refitter
from napari_trusseg.pipeline.steps import ResultStep
from napari_trusseg.probe.geometry import Probe
from napari_trusseg.probe.locate import Location, locate
from napari_trusseg.probe.overview import BlankImageError
from napari_trusseg.results.provenance import Provenance
from napari_trusseg.results.result import Refit, Result

_FEWEST_START_POINTS = 3
_MOST_START_POINTS = 100_000


def segment(
    scan: Scan | ImageSource,
    model: Model | None = None,
    method: str | None = None,
    probe: Probe | None = None,
    pins: ArrayLike | None = None,
    start: ArrayLike | None = None,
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

    Returns
    -------
    Result

    Raises
    ------
    TrussegError
        If the method is for another kind of scan, or the spacing is impossible. An image
        that shows no prostate is no error: its result has the status ``review``.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> phantom = ts.simulate(0, (192, 256))
    >>> result = ts.segment(phantom.scan)
    >>> print(result.status, result.mask.shape)
    ok (192, 256)
    """
    with one_blas_thread:  # once, and not for each step
        (last,) = deque(steps(scan, model, method, probe, pins, start), maxlen=1)
    assert isinstance(last, ResultStep)
    return last.result


def steps(
    scan: Scan | ImageSource,
    model: Model | None = None,
    method: str | None = None,
    probe: Probe | None = None,
    pins: ArrayLike | None = None,
    start: ArrayLike | None = None,
) -> Iterator[Step]:
    """Do what `segment` does, one step at a time. To cancel, stop iterating.

    Parameters
    ----------
    scan, model, method, probe, pins, start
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
    return on_one_blas_thread(_steps(scan, model or built_in_model(), method, probe, pins, start))


def _steps(
    scan: Scan,
    model: Model,
    method_name: str | None,
    probe: Probe | None,
    pins: ArrayLike | None,
    start: ArrayLike | None,
) -> Generator[Step, None, None]:
    with naming(scan.name):
        asked_for, model = model, model.serving(scan.kind)
        method = model.method_for(scan, method_name)
        edits = Edits(as_pins([] if pins is None else pins, scan)).checked(scan)
        initial = _checked_start(start, scan)
        provenance = Provenance(
            method=method.name,
            model=model.fingerprint,
            spacing_source=scan.spacing_source,
            in_place_of="" if model is asked_for else asked_for.fingerprint,
            has_given_probe=probe is not None,
            has_given_start=start is not None,
        )

        refitter: Refit
        try:
            location = locate(scan, probe)
            run = _follow_loop if scan.kind is Kind.CINE else _run_method
            refitter = yield from run(scan, location, model, method, initial, provenance)
        except BlankImageError as error:
            refitter = NothingFound(scan, f"No prostate was found. {error}", provenance)
        result = refitter(edits)
    yield ResultStep(result)


def _run_method(
    scan: Scan,
    location: Location,
    model: Model,
    method: Method,
    start: IndexPoints | None,
    provenance: Provenance,
) -> Generator[Step, None, Refit]:
    poses = model.poses_for(method, scan.kind)
    workspace = location.workspace(poses.scale)
    yield ProbeStep(workspace, location.view)

    fit = yield from method.steps(Request(location.scan, workspace, poses, model.settings, start))

    if isinstance(fit.evidence, TissueMap):
        tissue = fit.evidence
    else:  # the network gives a second opinion, and a model that has none borrows the built-in one
        judging = model if model.network_for(scan.kind) else built_in_model()
        network = judging.network_for(scan.kind)
        assert network
        tissue = network.map_tissue(workspace, model.settings)
        if judging is not model:
            provenance = replace(provenance, judge_model=judging.fingerprint)
    return Refitter(
        scan=scan,
        view=location.view,
        frame=workspace,
        poses=poses,
        fit=fit,
        tissue=tissue,
        provenance=provenance,
    )


def _follow_loop(
    scan: Scan,
    location: Location,
    model: Model,
    method: Method,
    start: IndexPoints | None,
    provenance: Provenance,
) -> Generator[Step, None, Refit]:
    def segment_frame(frame: Scan, start: IndexPoints | None) -> Result:
        return segment(frame, model, method.name, location.view.probe, start=start)

    frames = yield from follow(location.scan, start, segment_frame)
    judges = (frame.provenance.judge_model for frame in frames)
    judge_model = next(filter(None, judges), "")  # a blank frame has none
    return Loop(scan, location.view, frames, replace(provenance, judge_model=judge_model))


def _checked_start(start: ArrayLike | None, scan: Scan) -> IndexPoints | None:
    if start is None:
        return None
    ndim = len(scan.geometry.lengths)
    return as_points(start, "initial outline", ndim, _FEWEST_START_POINTS, _MOST_START_POINTS)
