"""What contours and surfaces of corresponding vertices have in common."""

from functools import cache

import numpy as np
import scipy

from napari_trusseg.numerics.arrays import Array
from napari_trusseg.shapes.contour import Contour
from napari_trusseg.shapes.sectors import VERTICES
from napari_trusseg.shapes.surface import DIRECTIONS, Surface

_ANGLES = np.linspace(0, 2 * np.pi, VERTICES, endpoint=False)  # In radians from mid-posterior.
_UNIT_CIRCLE = np.column_stack([-np.cos(_ANGLES), np.sin(_ANGLES)])

UNIT = {2: _UNIT_CIRCLE, 3: DIRECTIONS}
"""The vertices of the unit circle and the unit sphere, by their number of dimensions."""


def outline_of(vertices: Array) -> Contour | Surface:
    """Return a contour for `vertices` (n, 2), or a surface for `vertices` (642, 3)."""
    return Contour(vertices) if vertices.shape[1] == 2 else Surface(vertices)


@cache
def mirror_order(ndim: int, axis: int) -> Array:
    """Return the order (vertex,) that restores correspondence after a reflection along `axis`."""
    _, nearest = scipy.spatial.KDTree(UNIT[ndim]).query(reflected(UNIT[ndim], axis))
    return nearest


def reflected(points: Array, axis: int) -> Array:
    """Return `points` (n, ndim) with the sign of one coordinate changed."""
    signs = np.ones(points.shape[1])
    signs[axis] = -1
    return points * signs
