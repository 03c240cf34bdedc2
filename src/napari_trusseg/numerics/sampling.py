"""Interpolating, shrinking and blurring images.

Points are array indices. Each public function is a plain wrapper around a numba kernel. The kernels
use unsigned indices where speed matters, because numba then omits its check for negative ones.
"""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.numerics.arrays import Array, Image, IndexPoints
from napari_trusseg.numerics.jit import as_input, as_pixels, inlined, kernel

_TRUNCATE_SIGMAS = 4  # where `blur` cuts off its Gaussian, which is SciPy's default
_BELOW_LAST_INDEX = 1.001  # taken from a size, it gives an index that still has a next voxel
_CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
_ALL_BLOCKS = np.array([[0, 0], [2**30, 2**30]])
_ROUNDING_TOLERANCE = 1e-6  # in blocks, so that a rounding error does not add an empty block


def sample(image: Image, points: IndexPoints) -> Array:
    """Interpolate a 2D or 3D image linearly at `points` (..., ndim), as if padded with zeros."""
    flat_points = as_input(points, np.float64).reshape(-1, image.ndim)
    interpolate = _bilinear if image.ndim == 2 else _trilinear
    values = interpolate(as_input(image, np.float32), flat_points)
    return values.reshape(points.shape[:-1])


@kernel
def _bilinear(image: Image, points: IndexPoints) -> Array:
    values = np.empty(len(points), np.float32)
    for n in range(len(points)):
        values[n] = between_pixels(image, points[n, 0], points[n, 1])
    return values


@kernel
def _trilinear(volume: Image, points: IndexPoints) -> Array:
    slices, rows, columns = volume.shape
    values = np.zeros(len(points), np.float32)
    for n in range(len(points)):
        z, y, x = points[n, 0], points[n, 1], points[n, 2]
        if -1 < z < slices and -1 < y < rows and -1 < x < columns:
            # `int` rounds towards zero, so adding 1 first makes it round down.
            front = int(z + 1) - 1
            top = int(y + 1) - 1
            left = int(x + 1) - 1
            for k in range(max(front, 0), min(front + 2, slices)):
                for i in range(max(top, 0), min(top + 2, rows)):
                    row_weight = (1 - abs(z - k)) * (1 - abs(y - i))
                    for j in range(max(left, 0), min(left + 2, columns)):
                        values[n] += volume[k, i, j] * row_weight * (1 - abs(x - j))
    return values


@inlined
def between_pixels(image: Image, y: float, x: float) -> float:
    """Interpolate a 2D image at one point, as if padded with zeros. For use in kernels."""
    rows, columns = image.shape
    y = max(-1.0, min(float(rows), y))
    x = max(-1.0, min(float(columns), x))
    next_row = int(y + 1)
    next_column = int(x + 1)

    # A neighbour outside the image gets a weight of 0, and the index of the nearest pixel inside.
    # The weights are multiplied by the conditions, because branches would be slower.
    above_weight = (next_row - y) * (0 < next_row <= rows)
    below_weight = (y + 1 - next_row) * (next_row < rows)
    left_weight = (next_column - x) * (0 < next_column <= columns)
    right_weight = (x + 1 - next_column) * (next_column < columns)
    above = np.uint32(min(max(next_row - 1, 0), rows - 1))
    below = np.uint32(min(next_row, rows - 1))
    left = np.uint32(min(max(next_column - 1, 0), columns - 1))
    right = np.uint32(min(next_column, columns - 1))

    upper = left_weight * image[above, left] + right_weight * image[above, right]
    lower = left_weight * image[below, left] + right_weight * image[below, right]
    return above_weight * upper + below_weight * lower


def sample_lines(image: Image, starts: IndexPoints, directions: Array, distances: Array) -> Array:
    """Interpolate a 2D image along lines that leave `starts` (..., 2) in `directions` (..., 2).

    Returns (..., n) values, one for each of `distances` (n,). They are what `sample` would give,
    without the cost of listing the points.
    """
    lines = np.concatenate(np.broadcast_arrays(starts, directions), axis=-1)
    values = _bilinear_on_lines(
        as_input(image, np.float32),
        as_input(lines.reshape(-1, 4), np.float64),
        as_input(distances, np.float64),
    )
    return values.reshape(*lines.shape[:-1], -1)


@kernel
def _bilinear_on_lines(image: Image, lines: Array, distances: Array) -> Array:
    values = np.empty((len(lines), len(distances)), np.float32)
    for i in range(len(lines)):
        y, x = lines[i, 0], lines[i, 1]
        dy, dx = lines[i, 2], lines[i, 3]
        for j in range(len(distances)):
            values[i, j] = between_pixels(image, y + distances[j] * dy, x + distances[j] * dx)
    return values


def sample_patches(volume: Image, centres: IndexPoints, turns: Array, offsets: Array) -> Array:
    """Interpolate (n, m) values at `offsets` (m, 3) from each of `centres` (n, 3).

    Each patch is first rotated about axis 0, by the angle whose cosine and sine are its row of
    `turns` (n, 2). A point outside the volume takes the value at the nearest edge.
    """
    return _trilinear_on_patches(
        as_input(volume, np.float32),
        as_input(centres, np.float64),
        as_input(turns, np.float64),
        as_input(offsets, np.float64),
    )


@kernel
def _trilinear_on_patches(
    volume: Image, centres: IndexPoints, turns: Array, offsets: Array
) -> Array:
    values = np.empty((len(centres), len(offsets)), np.float32)
    last_z = volume.shape[0] - _BELOW_LAST_INDEX
    last_y = volume.shape[1] - _BELOW_LAST_INDEX
    last_x = volume.shape[2] - _BELOW_LAST_INDEX
    one = np.uint32(1)  # a plain 1 would make the indices signed
    for n in range(len(centres)):
        cos, sin = turns[n, 0], turns[n, 1]
        for m in range(len(offsets)):
            z = min(max(centres[n, 0] + offsets[m, 0], 0), last_z)
            y = min(max(centres[n, 1] + cos * offsets[m, 1] - sin * offsets[m, 2], 0), last_y)
            x = min(max(centres[n, 2] + sin * offsets[m, 1] + cos * offsets[m, 2], 0), last_x)
            k, i, j = np.uint32(z), np.uint32(y), np.uint32(x)
            dz, dy, dx = z - k, y - i, x - j
            # Interpolate along x on the four edges of the cell, then along y, then along z.
            edge00 = volume[k, i, j] * (1 - dx) + volume[k, i, j + one] * dx
            edge01 = volume[k, i + one, j] * (1 - dx) + volume[k, i + one, j + one] * dx
            edge10 = volume[k + one, i, j] * (1 - dx) + volume[k + one, i, j + one] * dx
            edge11 = volume[k + one, i + one, j] * (1 - dx) + volume[k + one, i + one, j + one] * dx
            front = edge00 * (1 - dy) + edge01 * dy
            back = edge10 * (1 - dy) + edge11 * dy
            values[n, m] = front * (1 - dz) + back * dz
    return values


def resample(
    image: Image, origin: IndexPoints, steps: Array, shape: tuple[int, ...], black: float = 0
) -> Image:
    """Read ``image - black`` on a grid of `shape`, whose pixel ``p`` is at ``origin + p @ steps``.

    `origin` is (2,) and `steps` is (2, 2). To avoid aliasing, the pixels are first averaged along
    any axis on which the grid is coarser than the image.
    """
    factors = np.maximum(np.abs(steps).max(axis=0), 1.0)
    # The same grid, in the indices of the shrunk image.
    shrunk_origin = (origin + 0.5 - factors / 2) / factors
    shrunk_steps = steps / factors
    corners = shrunk_origin + (_CORNERS * (shape[0] - 1, shape[1] - 1)) @ shrunk_steps
    needed = np.array([corners.min(axis=0) - 1, corners.max(axis=0) + 3])
    shrunk = shrink(image, factors, black, needed)
    row_starts = shrunk_origin + shrunk_steps[0] * np.arange(shape[0])[:, None]
    return sample_lines(shrunk, row_starts, shrunk_steps[1], np.arange(shape[1]))


def shrink(image: Image, factors: Array, black: float = 0, needed: Array = _ALL_BLOCKS) -> Image:
    """Average ``image - black`` over blocks of `factors` (2,) pixels, which need not be whole.

    Pixel ``i`` of the result is centred on ``(i + 0.5) * factor - 0.5`` in `image`. If the last
    block reaches beyond the image, its missing part counts as zero. Only the blocks from the first
    corner of `needed` (2, 2) up to its second are computed, and the others are 0.
    """
    height, width = map(float, factors)
    blocks = needed.clip(*_ALL_BLOCKS).astype(np.int64)
    return _average_blocks(as_pixels(image), height, width, np.float32(black), blocks)


@kernel
def _average_blocks(
    image: Image, height: float, width: float, black: np.float32, needed: Array
) -> Image:
    """Weigh each pixel by how much of it lies in a block of `height` by `width` pixels."""
    rows, columns = image.shape
    block_rows = int(np.ceil(rows / height - _ROUNDING_TOLERANCE))
    block_columns = int(np.ceil(columns / width - _ROUNDING_TOLERANCE))
    averaged = np.zeros((block_rows, block_columns), np.float32)
    first_column = np.uint64(min(int(needed[0, 1] * width), columns))
    end_column = np.uint64(min(int(needed[1, 1] * width) + 1, columns))
    line = np.empty(columns, np.float32)
    for i in range(needed[0, 0], min(needed[1, 0], block_rows)):
        # Average the image's rows in this row of blocks into one line.
        top = i * height
        bottom = (i + 1) * height
        for k in range(first_column, end_column):
            line[k] = 0
        for row in range(int(top), min(int(bottom) + 1, rows)):
            weight = np.float32((min(bottom, row + 1) - max(top, row)) / height)
            for k in range(first_column, end_column):
                line[k] += weight * (np.float32(image[row, k]) - black)
        # Average that line over the columns of each block.
        for j in range(needed[0, 1], min(needed[1, 1], block_columns)):
            left = j * width
            right = (j + 1) * width
            total = 0.0
            for column in range(int(left), min(int(right) + 1, columns)):
                overlap = min(right, column + 1) - max(left, column)
                total += overlap * line[np.uint64(column)]
            averaged[i, j] = total / width
    return averaged


def blur(images: Image, sigma: float) -> Image:
    """Apply a Gaussian to the last two axes, as SciPy does with ``mode="nearest"``, but faster."""
    radius = int(_TRUNCATE_SIGMAS * sigma + 0.5)
    offsets = np.arange(-radius, radius + 1)
    gaussian = np.exp(-(offsets**2) / (2 * sigma**2))
    weights = (gaussian / gaussian.sum()).astype(np.float32)
    planes = as_input(images, np.float32).reshape(-1, *images.shape[-2:])
    return _separable_filter(planes, weights).reshape(images.shape)


@kernel
def _separable_filter(planes: Image, weights: Array) -> Image:
    count, rows, columns = planes.shape
    radius = len(weights) // 2
    filtered = np.zeros(planes.shape, np.float32)
    line = np.empty(columns + 2 * radius, np.float32)
    for n in range(count):
        for i in range(rows):
            # Filter down the columns, into the middle of `line`.
            for j in range(len(line)):
                line[j] = 0
            for k in range(len(weights)):
                row = min(max(i + k - radius, 0), rows - 1)
                weight = weights[k]
                for j in range(np.uint64(columns)):
                    line[j + np.uint64(radius)] += weight * planes[n, row, j]
            # Repeat the first and the last value into its margins.
            for j in range(radius):
                line[j] = line[radius]
                line[-1 - j] = line[-1 - radius]
            # Filter along the line.
            for k in range(len(weights)):
                weight = weights[k]
                for j in range(np.uint64(columns)):
                    filtered[n, i, j] += weight * line[j + np.uint64(k)]
    return filtered


def interpolation_matrix(places: Array, count: int) -> Array:
    """Return the matrix that interpolates `count` values linearly, at `places` (n,) among them."""
    return np.maximum(1 - np.abs(places[:, None] - np.arange(count)), 0).astype(np.float32)


def percentile_of(ordered: Array, share: float) -> Array:
    """Return the percentile `share`, from 0 to 100, of values that are sorted along the last axis.

    It takes the nearest value, and lets the caller sort once for several percentiles.
    """
    last_index = ordered.shape[-1] - 1
    return ordered[..., round(share / 100 * last_index)]


@dataclass(frozen=True, eq=False)
class Raster:
    """An image whose first pixel lies at `corner` (ndim,), and whose pixels lie `step` apart."""

    pixels: Image
    corner: Array
    step: float

    def at(self, points: Array) -> Array:
        """Interpolate at `points` (..., ndim), in the coordinates of `corner`. Outside it is 0."""
        return sample(self.pixels, (points - self.corner) / self.step)


def grid_points(shape: tuple[int, ...]) -> IndexPoints:
    """Return the index of every element of an array of `shape`, as (*shape, ndim) floats."""
    return np.moveaxis(np.indices(shape, dtype=np.float64), 0, -1)
