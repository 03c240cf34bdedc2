"""What the methods share: the shapes and poses that they learn, and what they are asked."""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.deform.search import Evidence, NormalSearch
from napari_trusseg.errors import TrussegError
from napari_trusseg.methods.steps import PoseStep, ProbeStep
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.pose.boundary_map import BoundaryMap
from napari_trusseg.pose.patterns import Patterns
from napari_trusseg.pose.search import PosePrior, search_pose
from napari_trusseg.probe.frame import ProbeFrame, make_probe_frame
from napari_trusseg.probe.geometry import Probe
from napari_trusseg.probe.stack import find_stack
from napari_trusseg.probe.view import Scale, View, find_view
from napari_trusseg.probe.volume import ProbeStack, make_probe_stack
from napari_trusseg.settings import Settings
from napari_trusseg.shapes.alignment import fit_pose, plane_rotation
from napari_trusseg.shapes.contour import Contour
from napari_trusseg.shapes.distribution import ShapeModel
from napari_trusseg.shapes.outline import UNIT

_SUPPORT_WEIGHT = 14.0  # how many independent vertices an outline's evidence counts for
_ODD_MM = 2.0  # how far a gland's vertices lie from the mean shape's, in its pose


@dataclass(frozen=True, eq=False)
class Request:
    """A scan to segment, and where the user put its probe and its start, in its coordinates."""

    scan: Scan
    settings: Settings
    probe: Probe | None
    start: Array | None


@dataclass(frozen=True, eq=False)
class Fit:
    """What a method found. `history` is the outline at each stage, in the probe frame."""

    frame: ProbeFrame | ProbeStack
    view: View
    evidence: Evidence
    history: tuple[Array, ...]


@dataclass(frozen=True, eq=False)
class PoseModel:
    """How a scan is sized, and what shapes and poses a gland has in it."""

    scale: Scale
    shapes: ShapeModel
    pose_prior: PosePrior

    def find_frame(self, request: Request) -> ProbeStep:
        """Find the probe, unless it is given, and the frame that it sets."""
        if (scan := request.scan).kind is Kind.FRAME:
            view = find_view(scan, request.probe)
            return ProbeStep(make_probe_frame(scan, view, self.scale.mm_per_row(scan, view)), view)
        stack = find_stack(scan, request.probe)
        return ProbeStep(make_probe_stack(stack, self.scale), stack.view)

    def given_pose(self, frame: ProbeFrame | ProbeStack, start: Array) -> PoseStep:
        """Take the user's initial outline, in the scan's coordinates, for the pose."""
        vertices, count = frame.from_scan(start), len(self.shapes.mean)
        if start.shape[1] == 2:
            vertices = Contour(vertices).corresponding(count).vertices
        elif len(start) != count:
            raise TrussegError("The initial surface must be the vertices of an earlier result.")
        if not frame.seen(vertices).any():
            raise TrussegError("The initial outline lies outside the view. Move it onto the gland.")
        return PoseStep(frame, fit_pose(self.shapes.mean, vertices), vertices)

    def posed(self, shapes: Array, parameters: Array) -> Array:
        """Put `shapes` (..., vertex, ndim) in poses given by their `parameters` (..., ndim + 3)."""
        ndim = shapes.shape[-1]
        turned = (shapes * np.exp(parameters[..., None, :ndim])) @ plane_rotation(
            -parameters[..., ndim], ndim
        )
        turned[..., -2:] += parameters[..., None, -2:]
        return turned

    def guesses(self, count: int) -> Array:
        """Draw outlines (count, vertex, ndim) like the training cases', the same each time."""
        rng, prior, modes = np.random.default_rng(0), self.pose_prior, self.shapes.modes
        shapes = self.shapes.mean + np.tensordot(rng.normal(size=(count, len(modes))), modes, 1)
        poses = rng.multivariate_normal(prior.mean, prior.covariance, count, method="cholesky")
        return self.posed(shapes, poses)

    def plausibility(self, vertices: Array, search: NormalSearch) -> float:
        """Return an outline's log probability, from the image, its pose and its shape."""
        pose = fit_pose(self.shapes.mean, vertices)
        oddness = ((pose.apply(self.shapes.mean) - vertices) ** 2).sum(axis=1).mean() / _ODD_MM**2
        return (
            _SUPPORT_WEIGHT * search.support(vertices)
            - self.pose_prior.negative_log_prior(pose)
            - oddness
        )

    def _has_outline(self, ndim: int) -> bool:
        prior = self.pose_prior
        return self.shapes.mean.shape == self.shapes.modes.shape[1:] == UNIT[
            ndim
        ].shape and prior.mean.shape * 2 == prior.covariance.shape == (ndim + 3, ndim + 3)


@dataclass(frozen=True, eq=False)
class PatternModel(PoseModel):
    """The papers' methods place the mean shape on a map of boundary patterns."""

    patterns: Patterns

    def place(
        self, frame: ProbeFrame | ProbeStack, evidence: BoundaryMap, request: Request
    ) -> PoseStep:
        """Search for the pose, unless the user gave a start."""
        if request.start is not None:
            return self.given_pose(frame, request.start)
        pose = search_pose(evidence, self.shapes.mean, self.pose_prior, request.settings.pose)
        return PoseStep(frame, pose, pose.apply(self.shapes.mean))

    def _has_patterns(self, shape: tuple[int, ...]) -> bool:
        return (
            self.patterns.templates.shape == self.patterns.matched.shape == shape
            and self.patterns.gains.shape == self.patterns.offsets.shape == shape[:1]
        )
