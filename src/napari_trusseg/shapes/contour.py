"""Closed outlines in a plane."""

import math
from dataclasses import dataclass

import numpy as np
import scipy  # SciPy then imports scipy.interpolate, which is slow to load, only on first use.
from scipy import ndimage
from skimage.measure import find_contours

from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array, IndexPoints, Mask
from napari_trusseg.numerics.jit import as_input, kernel
from napari_trusseg.shapes.regions import fill_lines, largest_region, require_finite

_MIN_AREA = 1e-9  # In squared units of the vertices. A smaller area is only rounding error.
_MIN_TOUR_SAVING = 1e-9  # Share of a tour's length. A smaller saving is only rounding error.


@dataclass(frozen=True, eq=False)
class Contour:
    """A closed polygon, such as the outline of the prostate in one frame.

    Parameters
    ----------
    vertices : (n, 2) array
        The corners in order, as (row, column). The first one is not repeated at the end.
        Lengths and areas are in the units of these coordinates, which for the outline of a
        `Result` are pixels.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> import numpy as np
    >>> rectangle = ts.Contour(np.array([[0, 0], [4, 0], [4, 6], [0, 6]]))
    >>> rectangle.signed_area
    24.0
    >>> rectangle.centroid.tolist()
    [2.0, 3.0]
    """

    vertices: Array

    @classmethod
    def from_mask(cls, mask: Mask) -> "Contour":
        """Trace the outer boundary of the largest region of a mask.

        Holes and smaller regions are ignored.

        Parameters
        ----------
        mask : (rows, columns) array of bool
            True inside the region.

        Returns
        -------
        Contour
            In array indices. It passes halfway between the pixels inside and those outside.

        Raises
        ------
        TrussegError
            If the mask is empty.

        Examples
        --------
        >>> import napari_trusseg as ts
        >>> import numpy as np
        >>> mask = np.zeros((8, 10), dtype=bool)
        >>> mask[2:5, 3:8] = True
        >>> contour = ts.Contour.from_mask(mask)
        >>> contour.vertices.min(axis=0).tolist()
        [1.5, 2.5]
        >>> np.array_equal(contour.to_mask(mask.shape), mask)
        True
        """
        if not np.any(mask):
            raise TrussegError("The mask is empty.")
        region = ndimage.binary_fill_holes(largest_region(mask))
        # The padding closes the contour of a region that touches the edge of the image.
        padded = np.pad(region, pad_width=1)
        (closed_path,) = find_contours(padded, level=0.5, fully_connected="high")
        return cls(closed_path[:-1] - 1)

    @classmethod
    def through_points(cls, points: Array, count: int = 128) -> "Contour":
        """Join boundary points by a periodic cubic spline (Vafaie, 3.1.4).

        Parameters
        ----------
        points : (n, 2) array
            Points on the boundary, in any order.
        count : int
            The number of vertices of the contour.

        Returns
        -------
        Contour
            The spline, in the same coordinates as `points`.

        Raises
        ------
        TrussegError
            If there are fewer than 3 distinct points, or all of them lie on one line.
        """
        points = np.unique(np.asarray(points, dtype=float), axis=0)
        if len(points) < 3 or np.linalg.matrix_rank(points - points[0]) < 2:
            raise TrussegError("An outline needs at least 3 points that are not on one line.")
        path = _closed(shortest_tour(points))
        arc_lengths = _arc_lengths(path)
        spline = scipy.interpolate.CubicSpline(arc_lengths, path, bc_type="periodic")
        return cls(spline(np.linspace(0, arc_lengths[-1], count, endpoint=False)))

    @property
    def signed_area(self) -> float:
        """The area, positive when the vertices turn from the row axis to the column axis."""
        return float(self._cross_products().sum() / 2)

    @property
    def centroid(self) -> Array:
        """The centre (2,) of the enclosed area."""
        weights = self._cross_products()
        return weights @ (self.vertices + _following(self.vertices)) / (3 * weights.sum())

    @property
    def normals(self) -> Array:
        """The outward unit normal (n, 2) at each vertex."""
        wrapped = np.concatenate([self.vertices[-1:], self.vertices, self.vertices[:1]])
        tangents = wrapped[2:] - wrapped[:-2]
        normals = tangents[:, ::-1] * [1, -1]
        # This sum has the sign of the area, which tells which way round the vertices run.
        orientation = np.copysign(1, np.vdot(normals, self.vertices))
        normals = normals * orientation
        lengths = np.hypot(*normals.T)
        return normals / np.maximum(lengths, 1e-12)[:, None]

    def at(self, positions: Array, values: Array | None = None) -> Array:
        """Interpolate linearly between the vertices.

        Parameters
        ----------
        positions : array
            Fractional vertex indices. For example, 2.5 is halfway from vertex 2 to vertex 3.
            They wrap round after the last vertex.
        values : (n, k) array, optional
            Values at the vertices, to interpolate in place of their coordinates.

        Returns
        -------
        (..., 2) or (..., k) array
            The point, or the values, at each position.
        """
        if values is None:
            values = self.vertices
        indices = np.arange(len(values))
        columns = [np.interp(positions, indices, column, period=len(values)) for column in values.T]
        return np.stack(columns, axis=-1)

    def crossing(self, start: Array, direction: Array) -> float:
        """Find where a straight line leaves the contour for the last time.

        Parameters
        ----------
        start : (2,) array
            A point on the line. The line must cross the contour.
        direction : (2,) array
            The direction in which to follow the line.

        Returns
        -------
        float
            The fractional vertex index of the farthest crossing, which `at` turns into a point.
        """
        # An edge crosses the line if its two ends lie on different sides of it.
        sideways = (self.vertices - start) @ [-direction[1], direction[0]]
        next_sideways = _following(sideways)
        edges = np.flatnonzero((sideways <= 0) != (next_sideways <= 0))
        positions = edges + sideways[edges] / (sideways[edges] - next_sideways[edges])
        farthest = np.argmax(self.at(positions) @ direction)
        return float(positions[farthest])

    def corresponding(self, count: int) -> "Contour":
        """Resample a contour so that each vertex marks the same place on every gland.

        The contour must be in the probe frame, where the first coordinate grows towards anterior.

        Parameters
        ----------
        count : int
            The number of vertices of the new contour.

        Returns
        -------
        Contour
            Vertex 0 is mid-posterior and vertex ``count / 2`` is mid-anterior. The first half
            runs along the side with the higher columns. Each half is evenly spaced.

        Raises
        ------
        TrussegError
            If the contour encloses no area.
        """
        if abs(self.signed_area) < _MIN_AREA:
            raise TrussegError("The outline encloses no area.")
        oriented = Contour(self.vertices[::-1]) if self.signed_area > 0 else self
        arc_lengths = _arc_lengths(_closed(oriented.vertices))
        perimeter = arc_lengths[-1]
        indices = np.arange(len(arc_lengths))

        posterior = oriented.crossing(self.centroid, direction=np.array([-1, 0]))
        anterior = oriented.crossing(self.centroid, direction=np.array([1, 0]))
        posterior_arc, anterior_arc = np.interp([posterior, anterior], indices, arc_lengths)
        first_half = (anterior_arc - posterior_arc) % perimeter

        # The arc lengths of the new vertices 0, count / 2 and count. The others lie between them.
        knots = [posterior_arc, posterior_arc + first_half, posterior_arc + perimeter]
        new_arc_lengths = np.interp(np.arange(count), [0, count / 2, count], knots) % perimeter
        return Contour(oriented.at(np.interp(new_arc_lengths, arc_lengths, indices)))

    def to_mask(self, shape: tuple[int, ...]) -> Mask:
        """Fill a contour whose vertices are array indices.

        Parameters
        ----------
        shape : (rows, columns)
            The shape of the mask. The contour may reach outside it.

        Returns
        -------
        (rows, columns) array of bool
            True for each pixel whose centre lies inside the contour.
        """
        require_finite(self.vertices)
        mask = np.zeros(shape, dtype=np.bool_)
        _mark_edge_crossings(as_input(self.vertices, np.float64), mask)
        fill_lines(mask, self.vertices)
        return mask

    def _cross_products(self) -> Array:
        """Return the terms (n,) of the shoelace formula, one for each edge."""
        rows, columns = self.vertices.T
        next_rows, next_columns = _following(self.vertices).T
        return rows * next_columns - columns * next_rows


@dataclass(frozen=True, eq=False)
class Contours:
    """One contour for each frame of a cine loop.

    Attributes
    ----------
    vertices : (n, 3) array
        The vertices of all the contours, as the array indices (frame, row, column).
    """

    vertices: IndexPoints

    def to_mask(self, shape: tuple[int, ...]) -> Mask:
        """Fill the contour of each frame.

        Parameters
        ----------
        shape : (frames, rows, columns)
            The shape of the mask.

        Returns
        -------
        (frames, rows, columns) array of bool
            True for each pixel whose centre lies inside its frame's contour.
        """
        masks = []
        for frame in range(shape[0]):
            in_frame = self.vertices[:, 0] == frame
            masks.append(Contour(self.vertices[in_frame, 1:]).to_mask(shape[1:]))
        return np.stack(masks)


def shortest_tour(points: Array) -> Array:
    """Order `points` (n, 2) into a short closed path.

    Sorting by angle gives the right order for a round gland, but it leaves zigzags where the probe
    indents the gland. 2-opt exchanges remove them: each reverses the stretch between two edges.
    """
    centred = points - points.mean(axis=0)
    angles = np.arctan2(centred[:, 0], centred[:, 1])
    tour = points[np.argsort(angles)]
    while True:
        following = _following(tour)
        edge_lengths = np.hypot(*(following - tour).T)
        # Exchanging edges i and j joins their starts to each other, and their ends to each other.
        old_lengths = edge_lengths[:, None] + edge_lengths
        new_lengths = _pairwise_distances(tour) + _pairwise_distances(following)
        savings = np.triu(old_lengths - new_lengths, k=2)
        i, j = np.unravel_index(np.argmax(savings), savings.shape)
        if savings[i, j] <= _MIN_TOUR_SAVING * edge_lengths.sum():
            return tour
        tour[i + 1 : j + 1] = tour[j:i:-1].copy()


def _following(values: Array) -> Array:
    """Return the value at each vertex's next one."""
    return np.concatenate([values[1:], values[:1]])


def _pairwise_distances(points: Array) -> Array:
    return np.linalg.norm(points[:, None] - points, axis=-1)


def _closed(vertices: Array) -> Array:
    """Repeat the first of `vertices` (n, 2) at the end."""
    return np.vstack([vertices, vertices[:1]])


def _arc_lengths(path: Array) -> Array:
    """Return the distance (n,) along `path` (n, 2) from its start to each of its points."""
    edge_lengths = np.hypot(*np.diff(path, axis=0).T)
    return np.concatenate([[0], np.cumsum(edge_lengths)])


@kernel
def _mark_edge_crossings(vertices: IndexPoints, mask: Mask) -> None:
    """Flip the first pixel below each place where an edge crosses a column."""
    rows, columns = mask.shape
    for n in range(len(vertices)):
        y0, x0 = vertices[n - 1, 0], vertices[n - 1, 1]
        y1, x1 = vertices[n, 0], vertices[n, 1]
        first_column = max(math.ceil(min(x0, x1)), 0)
        stop_column = min(math.ceil(max(x0, x1)), columns)
        for column in range(first_column, stop_column):
            crossing = y0 + (column - x0) * (y1 - y0) / (x1 - x0)
            row = max(math.ceil(crossing), 0)
            if row < rows:
                mask[row, column] = not mask[row, column]
