"""A tube round a smooth curve through a few points."""

import numpy as np
import scipy

from napari_trusseg.numerics.arrays import Array, IndexPoints, Mask

_BALLS_A_RADIUS = 6  # their union then lies within 0.4% of the radius of the true tube


def fill_tube(mask: Mask, points: IndexPoints, radii: Array, along: int) -> None:
    """Mark, in place, the pixels within `radii` (ndim,) of the curve through `points`.

    The points are joined in their order on the axis `along`. In a volume, the tube ends on the
    slices of the first and the last.
    """
    points = np.unique(points, axis=0)
    points = points[np.argsort(points[:, along], kind="stable")]
    lowest = np.zeros(mask.ndim, int)
    highest = np.subtract(mask.shape, 1)
    if mask.ndim == 3:
        ends = np.rint(points[[0, -1], along])
        lowest[along], highest[along] = ends.clip(0, highest[along])

    for centre in _curve(points / radii) * radii:
        first = np.maximum(np.ceil(centre - radii), lowest).astype(int)
        last = np.minimum(np.floor(centre + radii), highest).astype(int)
        box = tuple(map(slice, first, np.maximum(last + 1, first)))
        offsets = zip(np.ogrid[box], centre, radii, strict=True)
        mask[box] |= sum(((index - at) / radius) ** 2 for index, at, radius in offsets) <= 1


def _curve(points: Array) -> Array:
    """Sample a natural cubic spline through `points`, which are in radii of the tube."""
    if len(points) == 1:
        return points
    lengths = np.append(0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())
    spline = scipy.interpolate.CubicSpline(lengths, points, bc_type="natural")
    return spline(np.linspace(0, lengths[-1], 2 + int(_BALLS_A_RADIUS * lengths[-1])))
