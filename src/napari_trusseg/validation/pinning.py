"""A scripted user, who knows the true outline and pins the worst miss each time."""

from scipy.spatial import KDTree

from napari_trusseg.numerics.arrays import Mask
from napari_trusseg.results.result import Result
from napari_trusseg.shapes.regions import boundary_points


def pin_worst_misses(result: Result, truth: Mask, count: int) -> Result:
    """Add `count` pins, each at the point of the true boundary that is then farthest off."""
    boundary = boundary_points(truth)
    spacing = result.scan.spacing or 1.0
    for _ in range(count):
        if len(found := boundary_points(result.mask)) == 0 or len(boundary) == 0:
            break
        misses, _ = KDTree(found * spacing).query(boundary * spacing)
        result = result.refit([*result.edits.pins, boundary[misses.argmax()]])
    return result
