"""The one way from a scan to a result: locate the gland, run the method, apply the edits."""

from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import replace
from functools import cache

from numpy.typing import ArrayLike

from napari_trusseg.data.edits import Edits, as_pins
from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.deform.tissue_map import TissueMap
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.io.images.objects import ImageSource
from napari_trusseg.io.scans import read_scan
from napari_trusseg.methods.protocol import Method, Request, TrainedMethod
from napari_trusseg.methods.steps import ProbeStep, Step
from napari_trusseg.models.model import Model, built_in_model
from napari_trusseg.numerics.arrays import IndexPoints
from napari_trusseg.numerics.threads import on_one_blas_thread, one_blas_thread
from napari_trusseg.pipeline.cine import Loop, follow
from napari_trusseg.pipeline.refit import NothingFound, Refitter
from napari_trusseg.pipeline.steps import ResultStep
from napari_trusseg.probe.geometry import Probe, ScanPlane
from napari_trusseg.probe.hints import Hints
from napari_trusseg.probe.locate import Location, locate
from napari_trusseg.probe.overview import BlankImageError
from napari_trusseg.progress import finish
from napari_trusseg.results.provenance import Provenance
from napari_trusseg.results.result import Refit, Result

_NOT_FOUND = "No prostate was found."
_DRAW_A_BOX = "If there is one, draw a box round it."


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
    plane : {"transverse", "sagittal"}, optional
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
        asked_for, model = model, model.serving(scan.kind)
        method = model.method_for(scan, method_name)
        edits = Edits(as_pins([] if pins is None else pins, scan)).checked(scan)
        provenance = Provenance(
            method=method.name,
            model=model.fingerprint,
            spacing_source=scan.spacing_source,
            in_place_of="" if model is asked_for else asked_for.fingerprint,
            has_given_probe=hints.probe is not None,
            has_given_start=hints.start is not None,
            has_given_plane=hints.plane is not None,
            box=None if hints.box is None else tuple(map(tuple, hints.box.tolist())),
        )
        refitter = yield from _Job(scan, model, method, provenance).run(hints, hints.start)
        result = refitter(edits)
    yield ResultStep(result)


class _Job:
    """One method's work on one scan."""

    def __init__(self, scan: Scan, model: Model, method: Method, provenance: Provenance) -> None:
        self._scan = scan
        self._model = model
        self._method = method
        self._provenance = provenance

    def run(self, hints: Hints, start: IndexPoints | None) -> Generator[Step, None, Refit]:
        """Find the gland with the help of `hints`, and outline it, perhaps from a `start`."""
        scan = self._scan
        location = None
        try:
            location = locate(scan, self._model.finder_for(scan.kind), hints)
            if scan.kind is Kind.CINE:
                return (yield from self._follow_loop(location, hints))
            if location.gland.is_there:
                return (yield from self._outline(location, start))
        except BlankImageError as error:
            view = location.view if location else None
            return NothingFound(scan, f"{_NOT_FOUND} {error}", self._provenance, view)
        anyway = cache(lambda: finish(self._outline(location, start)))
        reason = f"{_NOT_FOUND} {_DRAW_A_BOX}"
        return NothingFound(scan, reason, self._provenance, location.view, anyway)

    def _outline(
        self, location: Location, start: IndexPoints | None
    ) -> Generator[Step, None, Refit]:
        scan, model, method = self._scan, self._model, self._method
        _check_plane(method, location.view.plane)
        poses = model.poses_for(method, scan.kind)
        frame = location.workspace(poses.scale)
        yield ProbeStep(frame, location.view)

        gland = location.ball(frame)
        fit = yield from method.steps(
            Request(location.scan, frame, poses, model.settings, start, gland)
        )

        provenance = self._provenance
        if isinstance(fit.evidence, TissueMap):
            tissue = fit.evidence
        else:  # the network gives a second opinion, and a model that has none borrows one
            judging = model if model.network_for(scan.kind) else built_in_model()
            network = judging.network_for(scan.kind)
            assert network
            tissue = network.map_tissue(frame, gland, model.settings)
            if judging is not model:
                provenance = replace(provenance, judge_model=judging.fingerprint)
        return Refitter(
            scan=scan,
            location=location,
            frame=frame,
            poses=poses,
            fit=fit,
            tissue=tissue,
            provenance=provenance,
        )

    def _follow_loop(self, location: Location, hints: Hints) -> Generator[Step, None, Refit]:
        view = location.view
        of_frames = Hints(view.probe, None, view.plane, hints.box)

        def segment_frame(frame: Scan, start: IndexPoints | None) -> Result:
            job = _Job(frame, self._model, self._method, self._provenance)
            is_users = start is not None and start is hints.start
            work = job.run(replace(of_frames, start=start) if is_users else of_frames, start)
            return finish(work)(Edits(as_pins([], frame)))

        frames = yield from follow(location.scan, hints.start, segment_frame)
        judges = (frame.provenance.judge_model for frame in frames)
        judge_model = next(filter(None, judges), "")  # a blank frame has none
        return Loop(self._scan, view, frames, replace(self._provenance, judge_model=judge_model))


def _check_plane(method: Method, plane: ScanPlane) -> None:
    if plane is ScanPlane.TRANSVERSE:
        return
    if isinstance(method, TrainedMethod) and not method.takes_sagittal:
        raise TrussegError(
            f"This is a sagittal view, and {method.name} is a method for transverse views. Use "
            "learned, or set the plane if this is wrong."
        )
