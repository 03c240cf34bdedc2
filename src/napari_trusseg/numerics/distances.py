"""Distances between two sets of points.

A plain segmentation needs none, so `scipy.spatial`, which is slow to load, is loaded on first use.
"""

import scipy

from napari_trusseg.numerics.arrays import Array


def distances_between(first: Array, second: Array) -> Array:
    """Return the distances (n, m) from `first` (n, ndim) to `second` (m, ndim)."""
    return scipy.spatial.distance.cdist(first, second)


def squares_between(first: Array, second: Array) -> Array:
    """Return the squares of `distances_between`."""
    return scipy.spatial.distance.cdist(first, second, "sqeuclidean")
