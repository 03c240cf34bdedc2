"""A scripted user, who knows the true outline and pins the worst miss each time."""

import numpy as np
from scipy.spatial import KDTree

from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.results.result import Result


def pin_worst_misses(result: Result, truth: Mask, count: int) -> Result:
    """Add `count` pins, each at the point of the true boundary that is then farthest off."""
    boundary = _boundary(truth)
    spacing = result.scan.spacing or 1.0
    for _ in range(count):
        if len(found := _boundary(result.mask)) == 0 or len(boundary) == 0:
            break
        misses, _ = KDTree(found * spacing).query(boundary * spacing)
        result = result.refit([*result.edits.pins, boundary[misses.argmax()]])
    return result


def _boundary(mask: Mask) -> Array:
    """Return the points midway between pixels in and out. The scan's own edge is no boundary."""
    steps = np.eye(mask.ndim) / 2
    return np.vstack([np.argwhere(np.diff(mask, axis=n)) + steps[n] for n in range(mask.ndim)])
