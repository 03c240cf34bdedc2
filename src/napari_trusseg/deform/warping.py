"""Bending a mask that came from elsewhere, and that no shape model need fit.

The mask is warped so that its nearest boundary point lands on each anchor. The warp is a sum of
Wendland bumps (Adv. Comput. Math. 4, 1995), which end at a finite reach. So the mask keeps its
detail, stays in one piece, and does not change at all away from the anchors.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from napari_trusseg.numerics.arrays import Array, Image, IndexPoints, Mask
from napari_trusseg.numerics.distances import distances_between, squares_between
from napari_trusseg.numerics.jit import as_input, kernel
from napari_trusseg.numerics.sampling import sample
from napari_trusseg.shapes.regions import boundary_points, padded_box

_LEAST_REACH_MM = 16.0
# A bump's steepest slope is 2.1 over its reach. With this many times the longest shift for a reach,
# the warp never folds.
_REACH_A_SHIFT = 3.5
_RIDGE = 0.01  # keeps the equations solvable when anchors lie close together
_COARSE_STEP = 1.5  # times a pixel, over which an anchor moves the outline of its own slice
_STILL_PIXELS = 0.02  # a pixel that shifts less keeps its value
_CAP_SHARE = 0.15  # of the length, that moves with an end
_CAP_POINTS = 24
_INVERSE_ITERATIONS = 20


@dataclass(frozen=True, eq=False)
class Warp:
    """Says for each place how far, in mm, the tissue now there has come.

    Attributes
    ----------
    centres, weights : (n, ndim) arrays
        Of the bumps, in mm.
    reach : float
    """

    centres: Array
    weights: Array
    reach: float

    @classmethod
    def taking(cls, sources: Array, targets: Array) -> "Warp":
        """Return the warp that takes each of `sources` (n, ndim) to its target."""
        shifts = targets - sources
        reach = max(_LEAST_REACH_MM, _REACH_A_SHIFT * np.linalg.norm(shifts, axis=1).max())
        overlaps = _bump(distances_between(targets, targets) / reach) + _RIDGE * np.eye(
            len(targets)
        )
        return cls(targets, np.linalg.solve(overlaps, shifts), reach)

    def moved(self, points: Array) -> Array:
        """Return where `points` (n, ndim), in mm, go."""
        moved = points
        for _ in range(_INVERSE_ITERATIONS):
            moved = (
                points + _bump(distances_between(moved, self.centres) / self.reach) @ self.weights
            )
        return moved

    def shifts_in(self, box: tuple[slice, ...], pixel_mm: Array) -> Array:
        """Return the shift (..., ndim) of each pixel of a box, in pixels."""
        ndim = len(box)
        corner = np.array([side.start for side in box])
        shape = [side.stop - side.start for side in box]
        missing = (3 - ndim, 0)  # the kernel takes a frame as a stack of one slice
        shifts = np.zeros((*[1] * (3 - ndim), *shape, 3), np.float32)
        _add_bumps(
            shifts,
            as_input(np.pad(self.centres / pixel_mm - corner, ((0, 0), missing)), np.float64),
            as_input(np.pad(self.weights / pixel_mm, ((0, 0), missing)), np.float64),
            as_input(np.pad(self.reach / pixel_mm, missing, constant_values=1), np.float64),
        )
        return shifts.reshape(*shape, 3)[..., -ndim:]


@dataclass(frozen=True, eq=False)
class Pliable:
    """A `mask` that is not empty, whose pixels measure `pixel_mm` (ndim,)."""

    mask: Mask
    pixel_mm: Array

    @cached_property
    def boundary(self) -> IndexPoints:
        """The points midway between pixels in and out."""
        corner = [side.start for side in self._box]
        return corner + boundary_points(self.mask[self._box])

    def nearest(self, points: IndexPoints) -> IndexPoints:
        """Return the boundary point that each of `points` (n, ndim) is to pull."""
        coarsest = int(self.pixel_mm.argmax())
        is_coarse = self.pixel_mm[coarsest] > _COARSE_STEP * np.median(self.pixel_mm)
        nearest = []
        for point in points:
            boundary = self.boundary
            if is_coarse and (is_level := boundary[:, coarsest] == point[coarsest]).any():
                boundary = boundary[is_level]
            distances = squares_between(point[None] * self.pixel_mm, boundary * self.pixel_mm)
            nearest.append(boundary[distances.argmin()])
        return np.reshape(nearest, points.shape)

    def cap(self, axis: int, way: int) -> IndexPoints:
        """Return some boundary points round its end, going `way` along `axis`, the tip first."""
        outward = way * self.boundary[:, axis]
        is_near_end = outward >= outward.max() - _CAP_SHARE * np.ptp(outward)
        near_end = self.boundary[is_near_end][np.argsort(-outward[is_near_end], kind="stable")]
        return near_end[:: 1 + len(near_end) // _CAP_POINTS]

    def warped(self, warp: Warp) -> Mask:
        """Return a new mask."""
        shape = self.mask.shape
        first = np.floor((warp.centres.min(axis=0) - warp.reach) / self.pixel_mm).clip(0, shape)
        stop = np.ceil((warp.centres.max(axis=0) + warp.reach) / self.pixel_mm).clip(0, shape)
        box = tuple(map(slice, first.astype(int), stop.astype(int)))
        shifts = warp.shifts_in(box, self.pixel_mm)
        is_moved = np.einsum("...d,...d->...", shifts, shifts) > _STILL_PIXELS**2
        sources = np.argwhere(is_moved) + first - shifts[is_moved]

        # What the scan cuts off goes on past its edge.
        corner = [side.start for side in self._box]
        in_box = sources.clip(0, np.subtract(shape, 1)) - corner
        mask = self.mask.copy()
        mask[box][is_moved] = sample(self._depth, in_box) > 0
        return mask

    @cached_property
    def _box(self) -> tuple[slice, ...]:
        return padded_box(self.mask, 1)

    @cached_property
    def _depth(self) -> Image:
        """The mm from the boundary in the box, which is positive inside."""
        inside = self.mask[self._box]
        within = ndimage.distance_transform_edt(inside, self.pixel_mm)
        without = ndimage.distance_transform_edt(~inside, self.pixel_mm)
        return (within - without).astype(np.float32)


def _bump(distances: Array) -> Array:
    """Return Wendland's C2 function, which falls from 1 to 0 at a distance of 1."""
    return np.maximum(1 - distances, 0) ** 4 * (4 * distances + 1)


@kernel
def _add_bumps(shifts: Array, centres: IndexPoints, weights: Array, reach: Array) -> None:
    """Add to `shifts` (slice, row, column, 3) each weight times `_bump` round its centre."""
    slices, rows, columns, _ = shifts.shape
    for n in range(len(centres)):
        z, y, x = centres[n, 0], centres[n, 1], centres[n, 2]
        for k in range(max(int(z - reach[0]), 0), min(int(z + reach[0]) + 1, slices)):
            for i in range(max(int(y - reach[1]), 0), min(int(y + reach[1]) + 1, rows)):
                off_row = ((k - z) / reach[0]) ** 2 + ((i - y) / reach[1]) ** 2
                half_chord = reach[2] * np.sqrt(max(1 - off_row, 0))
                for j in range(max(int(x - half_chord), 0), min(int(x + half_chord) + 1, columns)):
                    distance = np.sqrt(off_row + ((j - x) / reach[2]) ** 2)
                    height = max(1 - distance, 0) ** 4 * (4 * distance + 1)
                    for axis in range(3):
                        shifts[k, i, j, axis] += height * weights[n, axis]
