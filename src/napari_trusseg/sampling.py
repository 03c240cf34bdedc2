"""Reading an image between its pixels, and shrinking it without aliasing."""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.arrays import Array
from napari_trusseg.jit import as_input, kernel


def sample(image: Array, points: Array) -> Array:
    """Interpolate a 2D or 3D image linearly at `points` (..., ndim), as if padded with zeros."""
    flat = as_input(points, np.float64).reshape(-1, image.ndim)
    interpolate = _bilinear if image.ndim == 2 else _trilinear
    return interpolate(as_input(image, np.float32), flat).reshape(points.shape[:-1])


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
    rows, columns = image.shape
    values = np.zeros(len(points), np.float32)
    for n in range(len(points)):
        y, x = points[n, 0], points[n, 1]
        if -1 < y < rows and -1 < x < columns:
            top, left = int(y + 1) - 1, int(x + 1) - 1
            for i in range(max(top, 0), min(top + 2, rows)):
                for j in range(max(left, 0), min(left + 2, columns)):
                    values[n] += image[i, j] * (1 - abs(y - i)) * (1 - abs(x - j))
    return values


def resample(image: Array, points: Array, step: Array, black: float) -> Array:
    """Read ``image - black`` at `points` (..., 2) that lie `step` (2,) pixels apart.

    Pixels are averaged first along any axis on which the points are sparser than they are.
    """
    factors = np.maximum(step, 1.0)
    shrunk = shrink(np.subtract(image, black, dtype=np.float32), factors)
    return sample(shrunk, (points + 0.5) / factors - 0.5)


def shrink(image: Array, factors: Array) -> Array:
    """Average a 2D image over blocks of `factors` (2,) pixels, which need not be whole numbers.

    Pixel ``i`` of the result is centred on ``(i + 0.5) * factor - 0.5`` in `image`, and a last
    block that the image does not fill counts its missing part as zero.
    """
    shrunk = as_input(image, np.float32)
    for factor in factors:
        shrunk = np.ascontiguousarray(_average_rows(shrunk, float(factor)).T)
    return shrunk


@kernel
def _average_rows(image: Array, factor: float) -> Array:
    rows, columns = image.shape
    averaged = np.zeros((int(np.ceil(rows / factor - 1e-6)), columns), np.float32)
    for i in range(len(averaged)):
        start, stop = i * factor, (i + 1) * factor
        for row in range(int(start), min(int(stop) + 1, rows)):
            share = np.float32((min(stop, row + 1) - max(start, row)) / factor)
            for j in range(columns):
                averaged[i, j] += share * image[row, j]
    return averaged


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
