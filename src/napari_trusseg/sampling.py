"""Reading an image between its pixels, and shrinking it without aliasing."""

import numpy as np

from napari_trusseg.arrays import Array
from napari_trusseg.jit import as_input, kernel


def sample(image: Array, points: Array) -> Array:
    """Interpolate a 2D image bilinearly at `points` (..., 2), as if it were padded with zeros."""
    flat = as_input(points, np.float64).reshape(-1, 2)
    return _bilinear(as_input(image, np.float32), flat).reshape(points.shape[:-1])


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


def grid_points(shape: tuple[int, ...]) -> Array:
    """Return the index of every element of an array of `shape`, as (*shape, ndim) floats."""
    return np.moveaxis(np.indices(shape, dtype=np.float64), 0, -1)
