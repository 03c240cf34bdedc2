"""The internal energy, from geometric attribute vectors (Zhan and Shen, 2.3).

A vertex's attribute vector holds the volumes of the tetrahedra that it forms with three
neighbours, at each of several ring distances. They are divided by the enclosed volume, so no
affine map changes them.
"""

from functools import cache

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path

from napari_trusseg.numerics.arrays import Array
from napari_trusseg.shapes.surface import DIRECTIONS, FACES, Surface

_RINGS = (2, 4, 6)


def attribute_vectors(vertices: Array, indices: Array, places: Array) -> Array:
    """Return the attributes (n, k, ring) of vertices `indices`, were they at `places`."""
    a, b, c = np.moveaxis(vertices[_neighbours()[indices]], 2, 0)
    bases = np.cross(b - a, c - a)
    volumes = np.einsum("nkd,nrd->nkr", places, bases) - (a * bases).sum(axis=-1)[:, None]
    return volumes / Surface(vertices).signed_volume / 6


def internal_energy(vertices: Array, model: Array, indices: Array, places: Array) -> Array:
    """Return how unlike the `model` shape's each vertex's attributes would be, as (n, k)."""
    wanted = attribute_vectors(model, indices, model[indices, None])
    typical = np.abs(wanted).mean(axis=(0, 1))
    return (((attribute_vectors(vertices, indices, places) - wanted) / typical) ** 2).mean(axis=-1)


@cache
def _neighbours() -> Array:
    """Choose three neighbours (vertex, ring, 3), a third of a turn apart, on each ring."""
    edges = coo_array((np.ones(FACES.size), (FACES.ravel(), np.roll(FACES, 1, axis=1).ravel())))
    hops = shortest_path(edges.tocsr(), unweighted=True)
    first = np.cross(DIRECTIONS, [0.36, 0.48, 0.8])  # parallel to no vertex
    second = np.cross(DIRECTIONS, first)
    bearings = np.arctan2(second @ DIRECTIONS.T, first @ DIRECTIONS.T)
    nearness = np.cos(bearings[:, None] - 2 * np.pi / 3 * np.arange(3)[:, None])
    return np.stack(
        [np.where(hops[:, None] == ring, nearness, -2).argmax(-1) for ring in _RINGS], 1
    )
