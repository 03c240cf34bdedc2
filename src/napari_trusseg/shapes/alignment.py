"""Poses: a translation, a rotation and a scale for each axis, in any number of dimensions."""

import math
from dataclasses import dataclass

import numpy as np

from napari_trusseg.numerics.arrays import Array

_MAX_ITERATIONS = 200
_SCALE_TOLERANCE = 1e-8  # The fit has converged when the scales change by less than this.
_MIN_SCALE = 1e-3  # Scales stay positive, so that a pose can always be undone.


@dataclass(frozen=True, eq=False)
class Pose:
    """Scale along each axis, then rotate, then translate (Vafaie, Eq. 3.25).

    Attributes
    ----------
    scales : (ndim,) array
    rotation : (ndim, ndim) array
    translation : (ndim,) array
    """

    scales: Array
    rotation: Array
    translation: Array

    @property
    def linear(self) -> Array:
        """The scales and the rotation as one matrix (ndim, ndim)."""
        return self.rotation * self.scales

    @property
    def degrees(self) -> float:
        """The rotation in the transverse plane, which is the plane of the last two axes."""
        sin = self.rotation[-1, -2]
        cos = self.rotation[-2, -2]
        return float(np.degrees(np.arctan2(sin, cos)))

    def apply(self, points: Array) -> Array:
        """Scale, rotate and translate `points` (n, ndim)."""
        return points @ self.linear.T + self.translation

    def undo(self, points: Array) -> Array:
        """Apply the inverse of this pose to `points` (n, ndim)."""
        return (points - self.translation) @ self.rotation / self.scales


def plane_rotation(degrees: Array | float, ndim: int = 2) -> Array:
    """Return rotation matrices (..., ndim, ndim) for the plane of the last two axes.

    A positive angle turns the second-to-last axis towards the last one.
    """
    radians = np.radians(degrees)
    cos = np.cos(radians)
    sin = np.sin(radians)
    matrices = np.tile(np.eye(ndim), (*np.shape(degrees), 1, 1))
    matrices[..., -2, -2] = cos
    matrices[..., -2, -1] = -sin
    matrices[..., -1, -2] = sin
    matrices[..., -1, -1] = cos
    return matrices


def centre_of(points: Array) -> Array:
    """Return the mean (ndim,) of `points` (n, ndim), in a fraction of `np.mean`'s time."""
    return np.ones(len(points)) @ points / len(points)


def fit_pose(source: Array, target: Array) -> Pose:
    """Find the pose that brings `source` (n, ndim) nearest to `target` (Vafaie, Eq. 3.24).

    The thesis's Eq. 3.29 adds the x and y equations and is singular, so we minimise Eq. 3.24
    directly. The best rotation for given scales and the best scales for a given rotation both
    have exact solutions. We alternate between them until the scales stop changing.
    """
    source_centre = centre_of(source)
    target_centre = centre_of(target)
    centred_source = source - source_centre
    cross_moments = target.T @ centred_source
    source_moments = (centred_source.T @ centred_source).diagonal()

    scales = np.ones(source.shape[1])
    for _ in range(_MAX_ITERATIONS):
        rotation = _nearest_rotation(cross_moments * scales)
        previous = scales
        scales = np.maximum((rotation.T @ cross_moments).diagonal() / source_moments, _MIN_SCALE)
        if math.dist(scales, previous) < _SCALE_TOLERANCE:
            break
    translation = target_centre - (rotation * scales) @ source_centre
    return Pose(scales, rotation, translation)


def _nearest_rotation(matrix: Array) -> Array:
    """Solve the orthogonal Procrustes problem, without allowing a reflection."""
    if len(matrix) == 2:  # in a plane it has a closed form, which is much faster
        (a, b), (c, d) = matrix.tolist()
        radians = math.atan2(c - b, a + d)
        cos, sin = math.cos(radians), math.sin(radians)
        return np.array([[cos, -sin], [sin, cos]])
    left, _, right = np.linalg.svd(matrix)
    left[:, -1] *= np.sign(np.linalg.det(left @ right))
    return left @ right
