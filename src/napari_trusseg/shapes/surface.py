"""Closed triangle meshes. Every surface has the triangles of the same subdivided icosahedron."""

import math
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from napari_trusseg.numerics.arrays import Array, IndexPoints, Mask
from napari_trusseg.numerics.jit import as_input, kernel
from napari_trusseg.shapes.regions import fill_lines, require_finite

SUBDIVISIONS = (12, 42, 162, 642)
"""The number of vertices of the icosahedron, and the number after each subdivision.

The first 12, 42 or 162 vertices of a surface therefore cover it evenly. On a gland, all 642 lie
about 3 mm apart.
"""

# A mesh is moved by this many voxels before it is filled, so that no line of voxel centres runs
# exactly through an edge, where it would cross two triangles at once, and no flat face lies
# exactly on a plane of them, where rounding would decide voxel by voxel.
_OFF_GRID_SHIFT = (1.3e-7, 2.9e-7, 4.7e-7)


def _icosphere() -> tuple[Array, Array]:
    """Return the vertices (642, 3) and the outward-facing triangles (1280, 3) of a unit sphere."""
    # The corners of an icosahedron are those of three golden rectangles at right angles.
    golden_ratio = (1 + 5**0.5) / 2
    rectangle = np.array([(0, y, x * golden_ratio) for y, x in product((-1, 1), repeat=2)])
    points = np.vstack([np.roll(rectangle, shift, axis=1) for shift in range(3)])
    points /= np.linalg.norm(points, axis=1, keepdims=True)

    # Its faces are the triples of corners that are all neighbours.
    are_neighbours = np.triu(points @ points.T > 0, k=1)
    faces = np.argwhere(are_neighbours[:, :, None] & are_neighbours[:, None] & are_neighbours)

    for _ in SUBDIVISIONS[1:]:
        edges_by_face = np.sort(faces[:, [[0, 1], [1, 2], [2, 0]]], axis=-1).reshape(-1, 2)
        edges, edge_numbers = np.unique(edges_by_face, axis=0, return_inverse=True)
        # Each face becomes four, between its corners and the midpoints of its edges.
        six_points = np.hstack([faces, len(points) + edge_numbers.reshape(-1, 3)])
        faces = six_points[:, [[0, 3, 5], [1, 4, 3], [2, 5, 4], [3, 4, 5]]].reshape(-1, 3)
        towards_midpoints = points[edges].sum(axis=1)
        points = np.vstack([points, towards_midpoints])
        points /= np.linalg.norm(points, axis=1, keepdims=True)

    faces = np.unique(np.sort(faces), axis=0)
    is_outward = np.linalg.det(points[faces]) > 0
    return points, np.where(is_outward[:, None], faces, faces[:, ::-1])


DIRECTIONS, FACES = _icosphere()
"""Unit vectors (642, 3), as (along, depth, lateral), and the triangles (1280, 3) between them."""

MID_POSTERIOR = int(np.argmin(DIRECTIONS[:, 1]))
"""The index of the vertex that faces the probe."""


@dataclass(frozen=True, eq=False)
class Surface:
    """A closed triangle mesh, such as the outline of the prostate in a volume.

    All surfaces have the same triangles, so a vertex marks the same place on every gland.

    Parameters
    ----------
    vertices : (642, 3) array
        The corners of the triangles, or an empty (0, 3) array for no surface at all. Volumes are
        in the units of these coordinates, which for the outline of a `Result` are voxels.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> from napari_trusseg.shapes.surface import DIRECTIONS
    >>> sphere = ts.Surface(10 + 5 * DIRECTIONS)
    >>> sphere.faces.shape
    (1280, 3)
    >>> round(sphere.signed_volume)
    519
    >>> bool(sphere.to_mask((20, 20, 20))[10, 10, 10])
    True
    """

    vertices: Array

    @property
    def faces(self) -> Array:
        """The indices (1280, 3) of each triangle's vertices. An empty surface has no triangles."""
        return FACES if len(self.vertices) else FACES[:0]

    @property
    def signed_volume(self) -> float:
        """The enclosed volume, which is negative if the surface has been mirrored."""
        # Each triangle forms a tetrahedron with the origin.
        return float(np.linalg.det(self.vertices[self.faces]).sum() / 6)

    @property
    def normals(self) -> Array:
        """The outward unit normal (642, 3) at each vertex."""
        vertices = as_input(self.vertices, np.float64).reshape(DIRECTIONS.shape)
        normals = np.zeros_like(vertices)
        _add_face_normals(vertices, FACES, normals)
        # This sum has the sign of the volume, which tells whether the surface has been mirrored.
        orientation = np.sign(np.vdot(normals, self.vertices))
        return orientation * normals / np.linalg.norm(normals, axis=1)[:, None]

    def sections(self, axis: int, values: Array, only: int | None = None) -> tuple[Array, Array]:
        """Cut the surface with every plane that lies at a whole number on one axis.

        For vertices that are array indices, this gives the outline in each slice.

        Parameters
        ----------
        axis : int
            The axis that is perpendicular to the planes.
        values : (642,) array
            A value at each vertex, such as its uncertainty.
        only : int, optional
            The one plane to cut with.

        Returns
        -------
        segments : (n, 2, 3) array
            The two ends of each line segment in which a plane cuts a triangle.
        segment_values : (n,) array
            `values`, interpolated at the middle of each segment.
        """
        # The values go along as a fourth coordinate. Each triangle's corners are sorted on `axis`.
        corners = np.column_stack([self.vertices, values])[self.faces]
        order = np.argsort(corners[..., axis], axis=1)
        corners = np.take_along_axis(corners, order[..., None], axis=1)

        # Repeat each triangle once for each plane that cuts it.
        first_level = np.ceil(corners[:, 0, axis]).astype(int)
        stop_level = np.ceil(corners[:, 2, axis]).astype(int)
        if only is not None:
            first_level = first_level.clip(only, only + 1)
            stop_level = stop_level.clip(only, only + 1)
        counts = stop_level - first_level
        levels = np.arange(counts.sum()) + np.repeat(stop_level - counts.cumsum(), counts)
        corners = corners.repeat(counts, axis=0)
        low, middle, high = corners[:, 0], corners[:, 1], corners[:, 2]

        def cut_edge(start: Array, end: Array) -> Array:
            share = (levels - start[:, axis]) / (end[:, axis] - start[:, axis])
            return start + share[:, None] * (end - start)

        # A plane cuts the edge from the low to the high corner, and one of the other two edges.
        below_middle = (levels < middle[:, axis])[:, None]
        other_start = np.where(below_middle, low, middle)
        other_end = np.where(below_middle, middle, high)
        segments = np.stack([cut_edge(low, high), cut_edge(other_start, other_end)], axis=1)
        segments[..., axis] = levels[:, None]  # This removes rounding errors.
        return segments[..., :3], segments[..., 3].mean(axis=1)

    def to_mask(self, shape: tuple[int, ...]) -> Mask:
        """Fill a surface whose vertices are array indices.

        Parameters
        ----------
        shape : (slices, rows, columns)
            The shape of the mask. The surface may reach outside it.

        Returns
        -------
        (slices, rows, columns) array of bool
            True for each voxel whose centre lies inside the surface.
        """
        return fill_mesh(self.vertices, self.faces, shape)


def fill_mesh(vertices: IndexPoints, faces: Array, shape: tuple[int, ...]) -> Mask:
    """Mark the voxels whose centres lie in a closed mesh of `vertices` (n, 3), `faces` (m, 3)."""
    require_finite(vertices)
    mask = np.zeros(shape, dtype=np.bool_)
    triangles = (vertices + _OFF_GRID_SHIFT)[faces]
    _mark_face_crossings(as_input(triangles, np.float64), mask)
    fill_lines(mask, vertices)
    return mask


@cache
def patch_of_vertices(patches: int) -> Array:
    """Return each vertex's patch (642,). The first `patches` vertices are the patches' centres."""
    cosines = DIRECTIONS @ DIRECTIONS[:patches].T
    # After rounding, a tie between two centres is broken in the same way on every processor.
    return np.argmax(np.round(cosines, decimals=9), axis=1)


@kernel
def _mark_face_crossings(triangles: IndexPoints, mask: Mask) -> None:
    """Flip the first voxel behind each place where `triangles` (n, 3, 3) cross a line of axis 0."""
    planes, rows, columns = mask.shape
    for n in range(len(triangles)):
        # The triangle as seen along that axis: its first corner, and its edges a and b from there.
        corners = triangles[n]
        y, x = corners[0, 1], corners[0, 2]
        ay, ax = corners[1, 1] - y, corners[1, 2] - x
        by, bx = corners[2, 1] - y, corners[2, 2] - x
        determinant = ay * bx - ax * by
        first_row = max(math.ceil(y + min(0.0, min(ay, by))), 0)
        stop_row = min(math.ceil(y + max(0.0, max(ay, by))), rows)
        first_column = max(math.ceil(x + min(0.0, min(ax, bx))), 0)
        stop_column = min(math.ceil(x + max(0.0, max(ax, bx))), columns)
        for row in range(first_row, stop_row):
            for column in range(first_column, stop_column):
                # The barycentric coordinates of this line of voxels in the triangle.
                u = ((row - y) * bx - (column - x) * by) / determinant
                v = ((column - x) * ay - (row - y) * ax) / determinant
                if u >= 0 and v >= 0 and u + v <= 1:
                    crossing = corners[0, 0] * (1 - u - v) + corners[1, 0] * u + corners[2, 0] * v
                    plane = max(math.ceil(crossing), 0)
                    if plane < planes:
                        mask[plane, row, column] = not mask[plane, row, column]


@kernel
def _add_face_normals(vertices: Array, faces: Array, normals: Array) -> None:
    """Add each face's normal, which is twice as long as its area, to those of its corners."""
    for n in range(len(faces)):
        first, second, third = vertices[faces[n, 0]], vertices[faces[n, 1]], vertices[faces[n, 2]]
        for axis in range(3):
            i, j = (axis + 1) % 3, (axis + 2) % 3
            cross = (second[i] - first[i]) * (third[j] - first[j])
            cross -= (second[j] - first[j]) * (third[i] - first[i])
            for corner in range(3):
                normals[faces[n, corner], axis] += cross
