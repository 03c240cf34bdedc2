"""Several places to start from: the gland that the network is sure of, and wider guesses."""

import numpy as np

from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.sampling import Raster
from napari_trusseg.shapes.regions import largest_region

_LEVELS = (0.5, 0.9, 0.2)  # of the highest probability


def starts_in(probability: Raster, usual: Array, count: int) -> list[Array]:
    """Return up to 4 outlines: the `usual` one stretched over likely regions, and then itself."""
    low, high = usual.min(axis=0), usual.max(axis=0)
    starts = []
    for level in _LEVELS[:count]:
        region = largest_region(probability.pixels >= level * probability.pixels.max())
        points = probability.corner + probability.step * np.argwhere(region)
        variances = points.var(axis=0) + probability.step**2 / 12
        scales = np.sqrt(variances * (region.ndim + 2)) / ((high - low) / 2)  # as of an ellipsoid
        if region.ndim == 3 and region[[0, -1]].any():  # the scan cuts the gland off
            scales[0] = max(scales[0], scales[1:].mean())
        starts.append((usual - (low + high) / 2) * scales + points.mean(axis=0))
    return [*starts, usual][:count]
