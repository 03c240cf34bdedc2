"""The internal energy, from geometric attribute vectors: Zhan and Shen (2003), section 2.3.

The paper gives no equation for this term, and cites Shen, Herskovits and Davatzikos (2001).

Here a vertex's attribute vector holds the volumes of the tetrahedra that the vertex forms with
three neighbours, one tetrahedron for each of several rings around it. The volumes are divided by
the volume that the surface encloses, so no affine map changes them. The energy is the mean squared
difference from the attribute vector of the same vertex of the model shape.
"""

from functools import cache

import numpy as np
import scipy

from napari_trusseg.numerics.arrays import Array, MmPoints
from napari_trusseg.shapes.surface import DIRECTIONS, FACES, Surface

# The number of mesh edges from a vertex to each ring. A near ring describes the local shape, and
# a far ring a wider part of the surface.
_RINGS = (2, 4, 6)

# Bearings around a vertex are measured from this direction, which no vertex is parallel to.
_REFERENCE_DIRECTION = np.array([0.36, 0.48, 0.8])


def attribute_vectors(vertices: MmPoints, indices: Array, places: MmPoints) -> Array:
    """Return the attribute vectors (n, k, ring) of the vertices `indices` (n,) of a surface.

    Each vertex is moved in turn to its k `places` (n, k, 3), while its neighbours stay.
    """
    a, b, c = np.moveaxis(vertices[_ring_neighbours()[indices]], 2, 0)
    # A tetrahedron on the triangle abc with its tip at p has the volume (p - a) . normal / 6.
    normals = np.cross(b - a, c - a)
    tip_products = np.einsum("nkd,nrd->nkr", places, normals)
    base_products = (a * normals).sum(axis=-1)[:, None]
    return (tip_products - base_products) / Surface(vertices).signed_volume / 6


def internal_energy(vertices: MmPoints, model: Array, indices: Array, places: MmPoints) -> Array:
    """Return the energy (n, k) of the vertices `indices` (n,) at their k `places` (n, k, 3).

    The energy is 0 where a vertex has the same attributes as in the `model` shape (vertex, 3).
    """
    model_attributes = attribute_vectors(model, indices, model[indices, None])
    attributes = attribute_vectors(vertices, indices, places)
    # Far rings have larger tetrahedra, so each ring is compared with its own typical volume.
    typical_volumes = np.abs(model_attributes).mean(axis=(0, 1))
    differences = (attributes - model_attributes) / typical_volumes
    return (differences**2).mean(axis=-1)


@cache
def _ring_neighbours() -> Array:
    """Choose three neighbours (vertex, ring, 3) on each ring, about a third of a turn apart."""
    edge_starts = FACES.ravel()
    edge_ends = np.roll(FACES, 1, axis=1).ravel()
    adjacency = np.zeros((len(DIRECTIONS),) * 2)  # SciPy 1.14 refuses a sparse one's 64-bit indices
    adjacency[edge_starts, edge_ends] = 1
    edge_counts = scipy.sparse.csgraph.shortest_path(adjacency, unweighted=True)

    # The bearing (vertex, other vertex) is an angle in the tangent plane of the unit sphere.
    first_tangents = np.cross(DIRECTIONS, _REFERENCE_DIRECTION)
    second_tangents = np.cross(DIRECTIONS, first_tangents)
    bearings = np.arctan2(second_tangents @ DIRECTIONS.T, first_tangents @ DIRECTIONS.T)
    wanted_bearings = 2 * np.pi / 3 * np.arange(3)
    alignment = np.cos(bearings[:, None] - wanted_bearings[:, None])

    neighbours = []
    for ring in _RINGS:
        on_ring = edge_counts[:, None] == ring
        neighbours.append(np.where(on_ring, alignment, -np.inf).argmax(axis=-1))
    return np.stack(neighbours, axis=1)
