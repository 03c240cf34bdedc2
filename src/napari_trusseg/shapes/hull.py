"""The convex hull of points in a plane.

SciPy's takes longer to set up than a frame's field of view takes to find, and is slow to import.
"""

import numpy as np

from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.jit import as_input, kernel

_PLACES = 6  # to which points are sorted, so that rounding error cannot break a tie
_STRAIGHT = 1e-9  # twice the area of a corner that is only rounding error


def convex_hull(points: Array) -> Array:
    """Return those of `points` (n, 2) that are the hull's corners, in order round it."""
    order = np.lexsort(points.round(_PLACES).T[::-1])
    ordered = as_input(points[order], np.float64)
    corners = np.empty(2 * len(points), np.int64)
    count = _monotone_chain(ordered, corners)
    return ordered[corners[:count]]


@kernel
def _monotone_chain(points: Array, corners: Array) -> int:
    """Walk along sorted `points` and back, dropping each corner that does not turn left (Andrew).

    Returns how many indices of `corners` it leaves.
    """
    last = len(points) - 1
    count = 0
    kept = 1  # corners that cannot be dropped
    for step in range(2 * last + 1):
        new = step if step <= last else 2 * last - step
        while count > kept:
            a, b = corners[count - 2], corners[count - 1]
            turn = (points[b, 0] - points[a, 0]) * (points[new, 1] - points[a, 1])
            turn -= (points[b, 1] - points[a, 1]) * (points[new, 0] - points[a, 0])
            if turn > _STRAIGHT:
                break
            count -= 1
        corners[count] = new
        count += 1
        if step == last:
            kept = count
    return count - 1  # the walk ends where it began
