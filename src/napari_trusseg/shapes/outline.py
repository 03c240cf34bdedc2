"""What contours and surfaces of corresponding vertices have in common."""

from functools import cache

import numpy as np
from scipy.spatial import KDTree

from napari_trusseg.numerics.arrays import Array
from napari_trusseg.shapes.contour import Contour
from napari_trusseg.shapes.sectors import VERTICES
from napari_trusseg.shapes.surface import DIRECTIONS, Surface

_TURNS = np.linspace(0, 2 * np.pi, VERTICES, endpoint=False)

UNIT = {2: np.column_stack([-np.cos(_TURNS), np.sin(_TURNS)]), 3: DIRECTIONS}
"""The vertices of the unit circle and the unit sphere, by their number of dimensions."""


def outline_of(vertices: Array) -> Contour | Surface:
    """Return the contour of `vertices` (n, 2), or the surface of (642, 3)."""
    return Contour(vertices) if vertices.shape[1] == 2 else Surface(vertices)


@cache
def mirror_order(ndim: int, axis: int) -> Array:
    """Return the order in which vertices correspond again, once they are reflected on `axis`."""
    return KDTree(UNIT[ndim]).query(reflected(UNIT[ndim], axis))[1]


def reflected(points: Array, axis: int) -> Array:
    """Change the sign of one coordinate of `points` (n, ndim)."""
    return points * (1 - 2 * np.eye(points.shape[1])[axis])
