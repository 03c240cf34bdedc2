"""One method's work with one model, on a frame or a volume whose gland has been located."""

from collections.abc import Generator
from dataclasses import dataclass, replace
from functools import cache

from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.deform.tissue_map import TissueMap
from napari_trusseg.errors import TrussegError
from napari_trusseg.methods.protocol import Method, Request, TrainedMethod
from napari_trusseg.methods.steps import ProbeStep, Step
from napari_trusseg.models.model import Model, built_in_model
from napari_trusseg.numerics.arrays import IndexPoints
from napari_trusseg.pipeline.refit import NothingFound, Refitter
from napari_trusseg.probe.finder import Finder
from napari_trusseg.probe.geometry import ScanPlane
from napari_trusseg.probe.hints import Hints
from napari_trusseg.probe.locate import Location
from napari_trusseg.probe.overview import BlankImageError
from napari_trusseg.probe.view import View
from napari_trusseg.progress import finish
from napari_trusseg.results.provenance import Provenance

_NOT_FOUND = "No prostate was found."
_DRAW_A_BOX = "If there is one, draw a box round it."


class WrongPlaneError(TrussegError):
    """The method is not for views in this plane."""


@dataclass(frozen=True, eq=False)
class Job:
    """A `method`, the `model` and the `finder` that serve it, and the results' `provenance`."""

    model: Model
    method: Method
    finder: Finder
    provenance: Provenance

    @classmethod
    def of(cls, scan: Scan, asked_for: Model, method_name: str | None, hints: Hints) -> "Job":
        """Choose what segments a scan."""
        model = asked_for.serving(scan.kind)
        method = model.method_for(scan, method_name)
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
        return cls(model, method, model.finder_for(scan.kind), provenance)

    def run(
        self, scan: Scan, location: Location, start: IndexPoints | None
    ) -> Generator[Step, None, Refitter | NothingFound]:
        """Outline the gland if there is one, perhaps from a `start`."""
        if not location.gland.is_there:
            anyway = cache(lambda: finish(self.outline(scan, location, start)))
            reason = f"{_NOT_FOUND} {_DRAW_A_BOX}"
            return NothingFound(scan, reason, self.provenance, location.view, anyway)
        try:
            return (yield from self.outline(scan, location, start))
        except BlankImageError as error:
            return self.nothing_in(scan, error, location.view)

    def without_centring(self) -> "Job":
        """Spare the network its search for the gland's centre, where that is known already."""
        network = self.model.network_for(Kind.FRAME)
        if network is None or self.method is not network:
            return self
        return replace(self, method=replace(network, most_centrings=0))

    def nothing_in(self, scan: Scan, cause: TrussegError, view: View | None = None) -> NothingFound:
        """Say why a scan gets no outline."""
        return NothingFound(scan, f"{_NOT_FOUND} {cause}", self.provenance, view)

    def outline(
        self, scan: Scan, location: Location, start: IndexPoints | None
    ) -> Generator[Step, None, Refitter]:
        """Run the method, however unlikely the gland is."""
        model = self.model
        self.check_plane(location.view.plane)
        poses = model.poses_for(self.method, scan.kind)
        frame = location.workspace(poses.scale)
        yield ProbeStep(frame, location.view)

        gland = location.ball(frame)
        fit = yield from self.method.steps(
            Request(location.scan, frame, poses, model.settings, start, gland)
        )

        provenance = self.provenance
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

    def check_plane(self, plane: ScanPlane) -> None:
        """Refuse a plane that the method is not for."""
        if plane is ScanPlane.TRANSVERSE:
            return
        if isinstance(self.method, TrainedMethod) and not self.method.takes_sagittal:
            raise WrongPlaneError(
                f"This is a sagittal view, and {self.method.name} is a method for transverse "
                "views. Use learned, or set the plane if this is wrong."
            )
