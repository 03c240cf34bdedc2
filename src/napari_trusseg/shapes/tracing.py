"""Smooth contours and meshes round a mask. They enclose the centres of just its pixels."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.measure import find_contours, marching_cubes, points_in_poly

from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.shapes.contour import Contour
from napari_trusseg.shapes.regions import box_of

_SMOOTHING = 0.7  # pixels; it takes 0.2% off a 40 mL sphere on a grid of 0.8 mm
_CLEARANCE = 0.1  # keeps the boundary off every pixel's centre, where programs would disagree
_BORDER = 3


def trace_slices(mask: Mask) -> Iterator[tuple[int, Array]]:
    """Yield each closed contour (n, 2) of a stack with its slice, and with no repeated end."""
    for index in np.flatnonzero(mask.any(axis=(1, 2))).tolist():
        level, corner = _level_set(mask[index], np.ones(2))
        for ring in find_contours(level, 0):
            yield index, ring[:-1] + corner


def trace_keyholed(mask: Mask) -> Iterator[tuple[int, Array]]:
    """Do as `trace_slices`, but join each hole to the contour round it by a cut of no width."""
    for index in np.flatnonzero(mask.any(axis=(1, 2))).tolist():
        level, corner = _level_set(mask[index], np.ones(2))
        rings = [
            Contour(ring[:-1]) for ring in find_contours(level, 0, positive_orientation="high")
        ]
        outers = sorted(
            (ring for ring in rings if ring.signed_area > 0), key=lambda r: r.signed_area
        )
        joined = [outer.vertices for outer in outers]
        for hole in (ring.vertices for ring in rings if ring.signed_area <= 0):
            holding = (
                n for n, outer in enumerate(outers) if points_in_poly(hole[:1], outer.vertices)
            )
            smallest = next(holding)
            joined[smallest] = _with_keyhole(joined[smallest], hole)
        yield from ((index, ring + corner) for ring in joined)


def _with_keyhole(ring: Array, hole: Array) -> Array:
    """Go into `hole` where it is nearest to `ring`, once round it, and back the same way."""
    distances, nearest = KDTree(ring).query(hole)
    entry = int(distances.argmin())
    door = nearest[entry]
    return np.vstack([ring[: door + 1], hole[entry:], hole[: entry + 1], ring[door:]])


def trace_surface(mask: Mask, spacing: Array) -> tuple[Array, Array]:
    """Return the vertices (n, 3), as array indices, and the faces (m, 3) of a closed mesh."""
    level, corner = _level_set(mask, spacing)
    vertices, faces, *_ = marching_cubes(level, 0)
    return vertices + corner, faces


def _level_set(mask: Mask, spacing: Array) -> tuple[Array, Array]:
    """Return values that are positive just inside the mask, and the index of their first."""
    box = box_of(mask)
    inside = np.pad(mask[box], _BORDER)
    level = ndimage.gaussian_filter(inside - 0.5, _SMOOTHING * spacing.min() / spacing)
    level = np.where(inside, level.clip(_CLEARANCE), level.clip(None, -_CLEARANCE))
    return level, np.array([side.start - _BORDER for side in box])
