"""Closed outlines in a plane."""

from dataclasses import dataclass

import numpy as np
import scipy  # which imports a submodule, such as the slow interpolate, on first use
from scipy import ndimage
from skimage.measure import find_contours

from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.numerics.jit import as_input, kernel
from napari_trusseg.shapes.regions import fill_lines, largest_region


@dataclass(frozen=True, eq=False)
class Contour:
    """A closed polygon. `vertices` is (n, 2), as (row, column), without a repeated end."""

    vertices: Array

    @classmethod
    def from_mask(cls, mask: Mask) -> "Contour":
        """Trace the outside of the largest region of a 2D mask, along its pixel edges."""
        if not np.any(mask):
            raise TrussegError("The mask is empty.")
        largest = largest_region(mask)
        (trace,) = find_contours(np.pad(ndimage.binary_fill_holes(largest), 1), 0.5, "high")
        return cls(trace[:-1] - 1)

    @classmethod
    def through_points(cls, points: Array, count: int = 128) -> "Contour":
        """Join boundary points, given in any order, by a periodic cubic spline (Vafaie, 3.1.4)."""
        points = np.unique(np.asarray(points, dtype=float), axis=0)
        if len(points) < 3 or np.linalg.matrix_rank(points - points[0]) < 2:
            raise TrussegError("An outline needs at least 3 points that are not on one line.")
        closed = _closed(shortest_tour(points))
        along = _arc_lengths(closed)
        spline = scipy.interpolate.CubicSpline(along, closed, bc_type="periodic")
        return cls(spline(np.linspace(0, along[-1], count, endpoint=False)))

    @property
    def signed_area(self) -> float:
        """The area, positive when the vertices turn from the row axis to the column axis."""
        return float(self._cross_products().sum() / 2)

    @property
    def centroid(self) -> Array:
        """The centre of the enclosed area."""
        weights = self._cross_products()
        return weights @ (self.vertices + np.roll(self.vertices, -1, axis=0)) / (3 * weights.sum())

    @property
    def normals(self) -> Array:
        """Outward unit normals (n, 2)."""
        ring = np.concatenate([self.vertices[-1:], self.vertices, self.vertices[:1]])
        normals = (ring[2:] - ring[:-2])[:, ::-1] * [1, -1]
        normals = normals * np.copysign(1, np.vdot(normals, self.vertices))  # the area's sign
        return normals / np.maximum(np.hypot(*normals.T), 1e-12)[:, None]

    def at(self, positions: Array, values: Array | None = None) -> Array:
        """Interpolate the vertices, or `values` (n, k) held at them, at fractional `positions`."""
        values = self.vertices if values is None else values
        known = np.arange(len(values))
        return np.stack([np.interp(positions, known, v, period=len(known)) for v in values.T], -1)

    def crossing(self, start: Array, direction: Array) -> float:
        """Return the fractional vertex at which the line from `start` is last inside."""
        offsets = self.vertices - start
        sideways = offsets @ [-direction[1], direction[0]]
        following = np.roll(sideways, -1)
        edges = np.flatnonzero((sideways <= 0) != (following <= 0))
        positions = edges + sideways[edges] / (sideways[edges] - following[edges])
        return float(positions[np.argmax(self.at(positions) @ direction)])

    def corresponding(self, count: int) -> "Contour":
        """Resample a contour in the probe frame so that its vertices match any other's.

        Vertex 0 is mid-posterior and vertex ``count / 2`` mid-anterior. The first half runs
        up the side with the higher columns, and each half is evenly spaced.
        """
        if abs(self.signed_area) < 1e-9:
            raise TrussegError("The outline encloses no area.")
        turned = Contour(self.vertices[::-1]) if self.signed_area > 0 else self
        along = _arc_lengths(_closed(turned.vertices))
        positions = np.arange(len(along))
        ends = [turned.crossing(self.centroid, np.array([way, 0])) for way in (-1, 1)]
        start, middle = np.interp(ends, positions, along)
        knots = [start, start + (middle - start) % along[-1], start + along[-1]]
        lengths = np.interp(np.arange(count), [0, count / 2, count], knots) % along[-1]
        return Contour(turned.at(np.interp(lengths, along, positions)))

    def to_mask(self, shape: tuple[int, ...]) -> Mask:
        """Mark the pixels whose centres lie inside."""
        mask = np.zeros(shape, dtype=np.bool_)
        _mark_edges(as_input(self.vertices, np.float64), mask)
        fill_lines(mask, self.vertices)
        return mask

    def _cross_products(self) -> Array:
        rows, columns = self.vertices.T
        return rows * np.roll(columns, -1) - columns * np.roll(rows, -1)


@dataclass(frozen=True, eq=False)
class Contours:
    """One contour for each frame of a loop. `vertices` is (n, 3), as (frame, row, column)."""

    vertices: Array

    def to_mask(self, shape: tuple[int, ...]) -> Mask:
        """Fill each frame's contour."""
        frames = (self.vertices[self.vertices[:, 0] == number, 1:] for number in range(shape[0]))
        return np.stack([Contour(vertices).to_mask(shape[1:]) for vertices in frames])


def shortest_tour(points: Array) -> Array:
    """Order `points` (n, 2) into a short closed path.

    Sorting by angle is right for a round gland, and 2-opt exchanges then undo the zigzags that
    it leaves where the probe indents one.
    """
    tour = points[np.argsort(np.arctan2(*(points - points.mean(axis=0)).T))]
    while True:
        following = np.roll(tour, -1, axis=0)
        edges = np.hypot(*(following - tour).T)
        swapped = sum(np.linalg.norm(ends[:, None] - ends, axis=-1) for ends in (tour, following))
        saving = np.triu(edges[:, None] + edges - swapped, 2)
        i, j = np.unravel_index(np.argmax(saving), saving.shape)
        if saving[i, j] <= 1e-9 * edges.sum():
            return tour
        tour[i + 1 : j + 1] = tour[j:i:-1].copy()


def _closed(vertices: Array) -> Array:
    return np.vstack([vertices, vertices[:1]])


def _arc_lengths(path: Array) -> Array:
    return np.concatenate([[0], np.cumsum(np.hypot(*np.diff(path, axis=0).T))])


@kernel
def _mark_edges(vertices: Array, mask: Mask) -> None:
    """Flip the first pixel past each place where an edge cuts a row."""
    rows, columns = mask.shape
    for n in range(len(vertices)):
        y0, x0, y1, x1 = vertices[n - 1, 0], vertices[n - 1, 1], vertices[n, 0], vertices[n, 1]
        for i in range(max(int(np.ceil(min(y0, y1))), 0), min(int(np.ceil(max(y0, y1))), rows)):
            j = max(int(np.ceil(x0 + (i - y0) * (x1 - x0) / (y1 - y0))), 0)
            if j < columns:
                mask[i, j] = not mask[i, j]
