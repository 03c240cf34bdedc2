"""Initial outlines for the deformation, from the network's map of prostate probability."""

import numpy as np

from napari_trusseg.numerics.arrays import MmPoints
from napari_trusseg.numerics.sampling import Raster
from napari_trusseg.shapes.regions import largest_region, pixels_of

# Shares of the highest probability. They give the likeliest region, a smaller and a larger one.
_THRESHOLDS = (0.5, 0.9, 0.2)


def starts_in(probability: Raster, usual: MmPoints, count: int) -> list[MmPoints]:
    """Return `count` initial outlines (vertex, ndim), but at most 4.

    The first three are the `usual` outline, moved and stretched to cover the largest region above
    each threshold. The fourth is the `usual` outline itself.
    """
    starts = [_cover_region(probability, threshold, usual) for threshold in _THRESHOLDS[:count]]
    starts.append(usual)
    return starts[:count]


def _cover_region(probability: Raster, threshold: float, outline: MmPoints) -> MmPoints:
    """Give `outline` the centre and the size of the largest region above a relative threshold."""
    region = largest_region(probability.pixels >= threshold * probability.pixels.max())
    points = probability.corner + probability.step * pixels_of(region)
    variance_within_pixel = probability.step**2 / 12
    variances = points.var(axis=0) + variance_within_pixel
    radii = np.sqrt(variances * (region.ndim + 2))  # Of a solid ellipsoid with these variances.

    low = outline.min(axis=0)
    high = outline.max(axis=0)
    scales = radii / ((high - low) / 2)
    if region.ndim == 3 and region[[0, -1]].any():
        # The scan cuts the gland off, so the region underestimates its length along the probe.
        scales[0] = max(scales[0], scales[1:].mean())
    return (outline - (low + high) / 2) * scales + points.mean(axis=0)
