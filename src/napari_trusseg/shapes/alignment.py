"""Translation, rotation and one scale an axis, in any number of dimensions."""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class Pose:
    """Scale along each axis, then rotate, then translate (Vafaie, Eq. 3.25)."""

    scales: Array
    rotation: Array
    translation: Array

    @property
    def linear(self) -> Array:
        """The scales and the rotation as one matrix."""
        return self.rotation * self.scales

    @property
    def degrees(self) -> float:
        """The rotation in the plane of the last two axes, which is the transverse one."""
        return float(np.degrees(np.arctan2(self.rotation[-1, -2], self.rotation[-2, -2])))

    def apply(self, points: Array) -> Array:
        """Move `points` (n, ndim) into this pose."""
        return points @ self.linear.T + self.translation

    def undo(self, points: Array) -> Array:
        """Move `points` (n, ndim) out of this pose."""
        return (points - self.translation) @ self.rotation / self.scales


def plane_rotation(degrees: Array | float, ndim: int = 2) -> Array:
    """Return the matrices (..., ndim, ndim) that turn the last axis but one towards the last."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    matrices = np.tile(np.eye(ndim), (*np.shape(degrees), 1, 1))
    matrices[..., -2:, -2:] = np.stack([np.stack([cos, -sin], -1), np.stack([sin, cos], -1)], -2)
    return matrices


def fit_pose(source: Array, target: Array) -> Pose:
    """Find the pose that takes `source` (n, ndim) nearest to `target` (Vafaie, Eq. 3.24).

    The thesis's Eq. 3.29 adds the x and y equations and is singular. Here the best rotation for
    given scales and the best scales for a given rotation, both exact, alternate until they agree.
    """
    centred = source - source.mean(axis=0)
    moments = (target - target.mean(axis=0)).T @ centred
    spread = (centred**2).sum(axis=0)
    scales = np.ones(source.shape[1])
    for _ in range(200):
        left, _, right = np.linalg.svd(moments * scales)
        left[:, -1] *= np.sign(np.linalg.det(left @ right))  # never a reflection
        rotation = left @ right
        previous, scales = scales, np.maximum((rotation * moments).sum(axis=0) / spread, 1e-3)
        if np.abs(scales - previous).max() < 1e-8:
            break
    return Pose(scales, rotation, target.mean(axis=0) - rotation * scales @ source.mean(axis=0))
