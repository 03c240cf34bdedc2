"""Smooth contours and meshes round a mask. They enclose the centres of just its pixels."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage
from skimage.measure import find_contours, marching_cubes

from napari_trusseg.arrays import Array, Mask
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
