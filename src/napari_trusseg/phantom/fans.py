"""The shape of a field of view, and where its plane cuts the patient.

Points of a view are (depth, lateral) in mm from the middle of the probe's face. A beam is named by
its angle in degrees from the middle one, and a *range* is a distance in mm along it.
"""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.numerics.arrays import Array, Mask, MmPoints

_DEGREES_PER_MM = 1.6  # of a linear array, as if its beams were those of a fan at mid-gland


@dataclass(frozen=True)
class Fan:
    """A curved array's view: the probe's radius and the depth in mm, and the opening in degrees."""

    probe_radius: float
    depth: float
    opening: float

    def points(self, degrees: Array, ranges: Array) -> MmPoints:
        """Return the points (..., 2) at `ranges` along the beams at `degrees`, broadcast."""
        radians = np.radians(degrees)
        from_centre = self.probe_radius + ranges
        depth = from_centre * np.cos(radians) - self.probe_radius
        return np.stack([depth, from_centre * np.sin(radians)], axis=-1)

    def polar(self, points: MmPoints) -> tuple[Array, Array]:
        """Undo `points`."""
        depth, lateral = points[..., 0] + self.probe_radius, points[..., 1]
        ranges = np.sqrt(depth**2 + lateral**2) - self.probe_radius
        return np.degrees(np.arctan2(lateral, depth)), ranges

    def holds(self, degrees: Array, ranges: Array) -> Mask:
        """Tell which places are in view."""
        return (np.abs(degrees) <= self.opening / 2) & (ranges >= 0) & (ranges <= self.depth)

    @property
    def bounds(self) -> MmPoints:
        """The least and the greatest (depth, lateral) in view."""
        degrees = np.linspace(-0.5, 0.5, 61)[:, None] * self.opening
        edges = self.points(degrees, np.array([0, self.depth])).reshape(-1, 2)
        return np.array([edges.min(axis=0), edges.max(axis=0)])


@dataclass(frozen=True)
class Strip(Fan):
    """A linear array's view, whose beams are parallel. `probe_radius` is that of the shaft."""

    @classmethod
    def of_length(cls, probe_radius: float, depth: float, length: float) -> "Strip":
        """Make the view of an array that is `length` mm long."""
        return cls(probe_radius, depth, length * _DEGREES_PER_MM)

    def points(self, degrees: Array, ranges: Array) -> MmPoints:
        """Return the points (..., 2) at `ranges` along the beams at `degrees`, broadcast."""
        return np.stack(np.broadcast_arrays(ranges, degrees / _DEGREES_PER_MM), axis=-1)

    def polar(self, points: MmPoints) -> tuple[Array, Array]:
        """Undo `points`."""
        return points[..., 1] * _DEGREES_PER_MM, points[..., 0]


@dataclass(frozen=True, eq=False)
class Cut:
    """A view's plane. Its point `p` is at ``origin + p @ axes`` in (along, depth, lateral)."""

    origin: Array
    axes: Array

    @classmethod
    def transverse(cls, along: float) -> "Cut":
        """Cut across the probe, at `along` mm."""
        return cls(np.array([along, 0, 0]), np.eye(3)[1:])

    @classmethod
    def sagittal(cls, along: float, degrees: float, probe_radius: float, way: int) -> "Cut":
        """Cut through the probe's axis, turned about it by `degrees`. The base is one `way`."""
        outward = np.array([0, np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
        origin = probe_radius * outward + [along, -probe_radius, 0]
        return cls(origin, np.array([outward, [way, 0, 0]]))

    def in_patient(self, points: MmPoints) -> MmPoints:
        """Convert a view's points (..., 2) to the patient's (..., 3)."""
        return points.astype(np.float32) @ np.float32(self.axes) + np.float32(self.origin)
