"""Closed triangle meshes. Every surface has the triangles of one subdivided icosahedron."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import ConvexHull

from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.numerics.jit import as_input, kernel
from napari_trusseg.shapes.regions import fill_lines

SUBDIVISIONS = (12, 42, 162, 642)
"""The first so many vertices cover the sphere evenly. All 642 lie about 3 mm apart on a gland."""


def _sphere() -> tuple[Array, Array]:
    corners = np.array([(0, a, b * (1 + 5**0.5) / 2) for a, b in product((-1, 1), repeat=2)])
    points = np.vstack([np.roll(corners, turn, axis=1) for turn in range(3)])
    for count in SUBDIVISIONS:
        if count > len(points):
            edges = np.sort(ConvexHull(points).simplices[:, [[0, 1], [1, 2], [2, 0]]], axis=-1)
            points = np.vstack([points, points[np.unique(edges.reshape(-1, 2), axis=0)].sum(1)])
        points /= np.linalg.norm(points, axis=1, keepdims=True)
    faces = np.unique(np.sort(ConvexHull(points).simplices), axis=0)
    return points, np.where(np.linalg.det(points[faces])[:, None] > 0, faces, faces[:, ::-1])


DIRECTIONS, FACES = _sphere()
"""Unit vectors (642, 3), as (along, depth, lateral), and the triangles (1280, 3) between them."""

_FACES_AT = csr_array((np.ones(FACES.size), (FACES.ravel(), np.arange(FACES.size) // 3)))

MID_POSTERIOR = int(np.argmin(DIRECTIONS[:, 1]))


@dataclass(frozen=True, eq=False)
class Surface:
    """A closed surface. `vertices` is (642, 3), or empty for no surface at all."""

    vertices: Array

    @property
    def faces(self) -> Array:
        """The vertices (n, 3) of each triangle."""
        return FACES if len(self.vertices) else FACES[:0]

    @property
    def signed_volume(self) -> float:
        """The enclosed volume, negative for a mirror image."""
        return float(np.linalg.det(self.vertices[self.faces]).sum() / 6)

    @property
    def normals(self) -> Array:
        """Outward unit normals (642, 3)."""
        a, b, c = self.vertices[FACES].transpose(1, 0, 2)
        normals = _FACES_AT @ np.cross(b - a, c - a)
        outward = np.sign(np.vdot(normals, self.vertices))  # the sign of the volume
        return outward * normals / np.linalg.norm(normals, axis=1)[:, None]

    def sections(self, axis: int, values: Array) -> tuple[Array, Array]:
        """Cut at each whole number on `axis`: lines (n, 2, 3), and `values` (vertex,) on them."""
        corners = np.column_stack([self.vertices, values])[self.faces]
        order = np.argsort(corners[..., axis], axis=1)
        corners = np.take_along_axis(corners, order[..., None], axis=1)
        first, stop = np.ceil(corners[:, [0, 2], axis]).astype(int).T
        counts = stop - first
        levels = np.arange(counts.sum()) + np.repeat(stop - counts.cumsum(), counts)
        low, middle, high = corners.repeat(counts, axis=0).transpose(1, 0, 2)

        def cut(start: Array, end: Array) -> Array:
            share = (levels - start[:, axis]) / (end[:, axis] - start[:, axis])
            return start + share[:, None] * (end - start)

        below = (levels < middle[:, axis])[:, None]
        bent = cut(*np.where(below, np.stack([low, middle]), np.stack([middle, high])))
        lines = np.stack([cut(low, high), bent], axis=1)
        lines[..., axis] = levels[:, None]
        return lines[..., :3], lines[..., 3].mean(axis=1)

    def to_mask(self, shape: tuple[int, ...]) -> Mask:
        """Mark the voxels whose centres lie inside."""
        return fill_mesh(self.vertices, self.faces, shape)


def fill_mesh(vertices: Array, faces: Array, shape: tuple[int, ...]) -> Mask:
    """Mark the voxels whose centres lie inside any closed mesh."""
    mask = np.zeros(shape, dtype=np.bool_)
    off_grid = vertices + [1.3e-7, 2.9e-7, 0]  # so that no line runs through an edge
    _mark_faces(as_input(off_grid[faces], np.float64), mask)
    fill_lines(mask, vertices)
    return mask


@cache
def patch_of_vertices(patches: int) -> Array:
    """Divide the surface among its first `patches` vertices, and return each vertex's patch."""
    return np.argmax(np.round(DIRECTIONS @ DIRECTIONS[:patches].T, 9), axis=1)


@kernel
def _mark_faces(triangles: Array, mask: Mask) -> None:
    """Flip the first voxel past each place where a triangle cuts a line along the last axis."""
    slices, rows, columns = mask.shape
    for t in triangles:
        z, y = t[0, 0], t[0, 1]
        az, ay, bz, by = t[1, 0] - z, t[1, 1] - y, t[2, 0] - z, t[2, 1] - y
        area = az * by - ay * bz
        for k in range(max(int(z + min(0, az, bz)), 0), min(int(z + max(0, az, bz)) + 1, slices)):
            for i in range(max(int(y + min(0, ay, by)), 0), min(int(y + max(0, ay, by)) + 1, rows)):
                u, v = ((k - z) * by - (i - y) * bz) / area, ((i - y) * az - (k - z) * ay) / area
                if u >= 0 and v >= 0 and u + v <= 1:
                    j = max(int(np.ceil(t[0, 2] * (1 - u - v) + t[1, 2] * u + t[2, 2] * v)), 0)
                    if j < columns:
                        mask[k, i, j] = not mask[k, i, j]
