"""Reading an image between its pixels, and shrinking and blurring it."""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.jit import as_input, inlined, kernel


def sample(image: Array, points: Array) -> Array:
    """Interpolate a 2D or 3D image linearly at `points` (..., ndim), as if padded with zeros."""
    flat = as_input(points, np.float64).reshape(-1, image.ndim)
    interpolate = _bilinear if image.ndim == 2 else _trilinear
    return interpolate(as_input(image, np.float32), flat).reshape(points.shape[:-1])


def sample_lines(image: Array, starts: Array, directions: Array, distances: Array) -> Array:
    """Read a 2D image, as (..., n), at `distances` (n,) along `directions` from `starts` (..., 2).

    It gives what `sample` would, without the cost of listing the points.
    """
    lines = np.concatenate(np.broadcast_arrays(starts, directions), axis=-1)
    arrays = (as_input(array, np.float64) for array in (lines.reshape(-1, 4), distances))
    return _on_lines(as_input(image, np.float32), *arrays).reshape(*lines.shape[:-1], -1)


@kernel
def _on_lines(image: Array, lines: Array, distances: Array) -> Array:
    values = np.empty((len(lines), len(distances)), np.float32)
    for i in range(len(lines)):
        y, x, dy, dx = lines[i, 0], lines[i, 1], lines[i, 2], lines[i, 3]
        for j in range(len(distances)):
            values[i, j] = between_pixels(image, y + distances[j] * dy, x + distances[j] * dx)
    return values


def sample_patches(volume: Array, centres: Array, turns: Array, offsets: Array) -> Array:
    """Read (n, m) values at `offsets` (m, 3) from each of `centres` (n, 3), with edges extended.

    Each patch is first turned about axis 0, so that axis 1 points along its `turns` (n, 2).
    """
    arrays = (as_input(array, np.float64) for array in (centres, turns, offsets))
    return _turned_patches(as_input(volume, np.float32), *arrays)


@kernel
def _turned_patches(volume: Array, centres: Array, turns: Array, offsets: Array) -> Array:
    values = np.empty((len(centres), len(offsets)), np.float32)
    last = (volume.shape[0] - 1.001, volume.shape[1] - 1.001, volume.shape[2] - 1.001)
    for n in range(len(centres)):
        cos, sin = turns[n, 0], turns[n, 1]
        for m in range(len(offsets)):
            z = min(max(centres[n, 0] + offsets[m, 0], 0), last[0])
            y = min(max(centres[n, 1] + cos * offsets[m, 1] - sin * offsets[m, 2], 0), last[1])
            x = min(max(centres[n, 2] + sin * offsets[m, 1] + cos * offsets[m, 2], 0), last[2])
            k, i, j, one = np.uint32(z), np.uint32(y), np.uint32(x), np.uint32(1)
            z, y, x = z - k, y - i, x - j
            a = volume[k, i, j] * (1 - x) + volume[k, i, j + one] * x
            b = volume[k, i + one, j] * (1 - x) + volume[k, i + one, j + one] * x
            c = volume[k + one, i, j] * (1 - x) + volume[k + one, i, j + one] * x
            d = volume[k + one, i + one, j] * (1 - x) + volume[k + one, i + one, j + one] * x
            values[n, m] = (a * (1 - y) + b * y) * (1 - z) + (c * (1 - y) + d * y) * z
    return values


@kernel
def _trilinear(volume: Array, points: Array) -> Array:
    slices, rows, columns = volume.shape
    values = np.zeros(len(points), np.float32)
    for n in range(len(points)):
        z, y, x = points[n, 0], points[n, 1], points[n, 2]
        if -1 < z < slices and -1 < y < rows and -1 < x < columns:
            front, top, left = int(z + 1) - 1, int(y + 1) - 1, int(x + 1) - 1
            for k in range(max(front, 0), min(front + 2, slices)):
                for i in range(max(top, 0), min(top + 2, rows)):
                    share = (1 - abs(z - k)) * (1 - abs(y - i))
                    for j in range(max(left, 0), min(left + 2, columns)):
                        values[n] += volume[k, i, j] * share * (1 - abs(x - j))
    return values


@kernel
def _bilinear(image: Array, points: Array) -> Array:
    values = np.empty(len(points), np.float32)
    for n in range(len(points)):
        values[n] = between_pixels(image, points[n, 0], points[n, 1])
    return values


@inlined
def between_pixels(image: Array, y: float, x: float) -> float:
    """Interpolate a 2D image at one point, as if padded with zeros. For use in kernels."""
    rows, columns = image.shape
    y, x = max(-1.0, min(float(rows), y)), max(-1.0, min(float(columns), x))
    i, j = int(y + 1), int(x + 1)  # the pixel after the point. Branches would be slower
    up, down = (i - y) * (0 < i <= rows), (y + 1 - i) * (i < rows)
    left, right = (j - x) * (0 < j <= columns), (x + 1 - j) * (j < columns)
    above, below = np.uint32(min(max(i - 1, 0), rows - 1)), np.uint32(min(i, rows - 1))
    before, after = np.uint32(min(max(j - 1, 0), columns - 1)), np.uint32(min(j, columns - 1))
    upper = left * image[above, before] + right * image[above, after]
    return up * upper + down * (left * image[below, before] + right * image[below, after])


def resample(
    image: Array, origin: Array, steps: Array, shape: tuple[int, ...], black: float = 0
) -> Array:
    """Read ``image - black`` on a grid of `shape`, whose pixel ``p`` is at ``origin + p @ steps``.

    Pixels are averaged first along any axis on which the grid is sparser than they are.
    """
    factors = np.maximum(np.abs(steps).max(axis=0), 1.0)
    first, down, across = np.vstack([origin + 0.5 - factors / 2, steps]) / factors
    starts = first + down * np.arange(shape[0])[:, None]
    return sample_lines(shrink(image, factors, black), starts, across, np.arange(shape[1]))


def shrink(image: Array, factors: Array, black: float = 0) -> Array:
    """Average ``image - black`` over blocks of `factors` (2,) pixels, which need not be whole.

    Pixel ``i`` of the result is centred on ``(i + 0.5) * factor - 0.5`` in `image`, and a last
    block that the image does not fill counts its missing part as zero.
    """
    down, across = map(float, factors)
    return _average_blocks(as_input(image, np.float32), down, across, np.float32(black))


@kernel
def _average_blocks(image: Array, down: float, across: float, black: np.float32) -> Array:
    rows, columns = image.shape
    shape = int(np.ceil(rows / down - 1e-6)), int(np.ceil(columns / across - 1e-6))
    averaged, line = np.empty(shape, np.float32), np.empty(columns, np.float32)
    for i in range(shape[0]):
        for j in range(columns):
            line[j] = 0
        for row in range(int(i * down), min(int((i + 1) * down) + 1, rows)):
            share = np.float32((min((i + 1) * down, row + 1) - max(i * down, row)) / down)
            for j in range(columns):
                line[j] += share * (image[row, j] - black)
        for j in range(shape[1]):
            start, stop, total = j * across, (j + 1) * across, 0.0
            for column in range(int(start), min(int(stop) + 1, columns)):
                total += (min(stop, column + 1) - max(start, column)) * line[np.uint64(column)]
            averaged[i, j] = total / across
    return averaged


def blur(images: Array, sigma: float) -> Array:
    """Apply a Gaussian to the last two axes, as SciPy does with ``mode="nearest"``, but faster."""
    offsets = np.arange(-(radius := int(4 * sigma + 0.5)), radius + 1)
    taps = np.exp(-(offsets**2) / (2 * sigma**2))
    planes = as_input(images, np.float32).reshape(-1, *images.shape[-2:])
    return _separable(planes, (taps / taps.sum()).astype(np.float32)).reshape(images.shape)


@kernel
def _separable(planes: Array, taps: Array) -> Array:
    count, rows, columns = planes.shape
    radius, blurred = len(taps) // 2, np.zeros(planes.shape, np.float32)
    line = np.empty(columns + 2 * radius, np.float32)
    for n in range(count):
        for i in range(rows):
            for j in range(len(line)):
                line[j] = 0
            for k in range(len(taps)):
                row, tap = min(max(i + k - radius, 0), rows - 1), taps[k]
                for j in range(np.uint64(columns)):
                    line[j + np.uint64(radius)] += tap * planes[n, row, j]
            for j in range(radius):
                line[j], line[-1 - j] = line[radius], line[-1 - radius]
            for k in range(len(taps)):
                tap = taps[k]
                for j in range(np.uint64(columns)):
                    blurred[n, i, j] += tap * line[j + np.uint64(k)]
    return blurred


def percentile_of(ordered: Array, share: float) -> Array:
    """Return a percentile along the last axis of sorted values. One sort serves several."""
    return ordered[..., round(share / 100 * (ordered.shape[-1] - 1))]


@dataclass(frozen=True, eq=False)
class Raster:
    """An image whose first pixel lies at `corner` (ndim,), and whose pixels lie `step` apart."""

    pixels: Array
    corner: Array
    step: float

    def at(self, points: Array) -> Array:
        """Interpolate at `points` (..., ndim), with 0 outside."""
        return sample(self.pixels, (points - self.corner) / self.step)


def grid_points(shape: tuple[int, ...]) -> Array:
    """Return the index of every element of an array of `shape`, as (*shape, ndim) floats."""
    return np.moveaxis(np.indices(shape, dtype=np.float64), 0, -1)
