"""What every method knows of glands before it looks: their size, their shapes and their poses."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_trusseg.deform.search import NormalSearch
from napari_trusseg.errors import TrussegError
from napari_trusseg.methods.steps import PoseStep
from napari_trusseg.numerics.arrays import Array, IndexPoints, MmPoints
from napari_trusseg.pose.search import PosePrior
from napari_trusseg.probe.frame import Workspace
from napari_trusseg.probe.view import Scale
from napari_trusseg.shapes.alignment import Pose, fit_pose, plane_rotation
from napari_trusseg.shapes.contour import Contour
from napari_trusseg.shapes.distribution import ShapeModel
from napari_trusseg.shapes.outline import UNIT

_INDEPENDENT_VERTICES = 14.0  # how many the evidence along a whole outline counts for
_RESIDUAL_MM = 2.0  # how far a gland's vertices usually lie from the mean shape's, in its pose


@dataclass(frozen=True, eq=False)
class PoseModel:
    """How a scan is sized, and what shapes and poses a gland has in it."""

    scale: Scale
    shapes: ShapeModel
    pose_prior: PosePrior

    @cached_property
    def usual_outline(self) -> MmPoints:
        """The mean shape in the mean pose."""
        return _posed(self.shapes.mean, self.pose_prior.mean)

    def placed(self, frame: Workspace, pose: Pose) -> PoseStep:
        """Put the mean shape in a pose, as the initial outline."""
        return PoseStep(frame, pose, pose.apply(self.shapes.mean))

    def given(self, frame: Workspace, start: IndexPoints) -> PoseStep:
        """Take the user's initial outline for the pose."""
        vertices = frame.from_scan(start)
        count, ndim = self.shapes.mean.shape
        if ndim == 2:
            vertices = Contour(vertices).corresponding(count).vertices
        elif len(start) != count:
            raise TrussegError("The initial surface must be the vertices of an earlier result.")
        if not frame.seen(vertices).any():
            raise TrussegError("The initial outline lies outside the view. Move it onto the gland.")
        return PoseStep(frame, fit_pose(self.shapes.mean, vertices), vertices)

    def guesses(self, count: int) -> MmPoints:
        """Draw outlines (count, vertex, ndim) like the training cases', the same each time."""
        rng = np.random.default_rng(0)
        deviations = rng.normal(size=(count, len(self.shapes.modes)))
        shapes = self.shapes.mean + np.tensordot(deviations, self.shapes.modes, 1)
        prior = self.pose_prior
        poses = rng.multivariate_normal(prior.mean, prior.covariance, count, method="cholesky")
        return _posed(shapes, poses)

    @staticmethod
    def support(vertices: MmPoints, search: NormalSearch) -> float:
        """Return an outline's log probability from the image alone."""
        return _INDEPENDENT_VERTICES * search.support(vertices)

    def plausibility(self, vertices: MmPoints, search: NormalSearch) -> float:
        """Return an outline's log probability, from the image, its pose and its shape."""
        pose = fit_pose(self.shapes.mean, vertices)
        squared_residuals = ((pose.apply(self.shapes.mean) - vertices) ** 2).sum(axis=1)
        of_image = self.support(vertices, search)
        against_pose = self.pose_prior.negative_log_prior(pose)
        against_shape = squared_residuals.mean() / _RESIDUAL_MM**2
        return of_image - against_pose - against_shape

    def is_valid(self, ndim: int) -> bool:
        """Tell whether the arrays are those of outlines in `ndim` dimensions."""
        outline_shape = UNIT[ndim].shape
        pose_size = ndim + 3  # a scale for each axis, the tilt, the depth and the lateral position
        return (
            self.shapes.mean.shape == outline_shape
            and self.shapes.modes.shape[1:] == outline_shape
            and self.pose_prior.mean.shape == (pose_size,)
            and self.pose_prior.covariance.shape == (pose_size, pose_size)
        )

    def to_arrays(self) -> dict[str, Array]:
        """Name its arrays as a model file does."""
        return {
            "scale/calibrated": np.array(self.scale.calibrated),
            "scale/depth_mm": np.array(self.scale.depth_mm),
            "scale/gland_mm": np.array(self.scale.gland_mm or 0.0),
            "shapes/mean": self.shapes.mean,
            "shapes/modes": self.shapes.modes,
            "pose_prior/mean": self.pose_prior.mean,
            "pose_prior/covariance": self.pose_prior.covariance,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "PoseModel":
        """Undo `to_arrays`."""
        scale = Scale(
            bool(arrays["scale/calibrated"].item()),
            float(arrays["scale/depth_mm"].item()),
            float(arrays.get("scale/gland_mm", 0.0)) or None,
        )
        return cls(
            scale,
            ShapeModel(arrays["shapes/mean"], arrays["shapes/modes"]),
            PosePrior(arrays["pose_prior/mean"], arrays["pose_prior/covariance"]),
        )


def _posed(shapes: MmPoints, parameters: Array) -> MmPoints:
    """Put `shapes` (..., vertex, ndim) in poses given by their `parameters` (..., ndim + 3)."""
    ndim = shapes.shape[-1]
    scaled = shapes * np.exp(parameters[..., None, :ndim])
    turned = scaled @ plane_rotation(-parameters[..., ndim], ndim)
    turned[..., -2:] += parameters[..., None, -2:]
    return turned
