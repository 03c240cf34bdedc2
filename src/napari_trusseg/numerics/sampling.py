"""Interpolating, shrinking and blurring images.

Points are array indices. Each public function is a plain wrapper around a numba kernel. The kernels
use unsigned indices where speed matters, because numba then omits its check for negative ones.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from napari_trusseg.numerics.arrays import Array, Image, IndexPoints, as_stack, read_only
from napari_trusseg.numerics.jit import as_input, as_pixels, inlined, kernel

_TRUNCATE_SIGMAS = 4  # where `blur` cuts off its Gaussian, which is SciPy's default
_BELOW_LAST_INDEX = 1.001  # taken from a size, it gives an index that still has a next voxel
_ONE = np.uint64(1)  # a plain 1 would make an unsigned index signed
_ROUNDING_TOLERANCE = 1e-6  # in blocks, so that a rounding error does not add an empty block


def sample(image: Image, points: IndexPoints) -> Array:
    """Interpolate a 2D or 3D image linearly at `points` (..., ndim), as if padded with zeros."""
    return Raster(image, np.zeros(image.ndim), 1.0).at(points)


@kernel
def _interpolate(
    volume: Image, corner: Array, step: float, is_extended: bool, points: Array, values: Array
) -> None:
    """Do `Raster.at`. A 2D image is a `volume` of one slice."""
    slices, rows, columns = volume.shape
    for n in range(len(points)):
        z = (points[n, 0] - corner[0]) / step if len(corner) == 3 else 0.0
        y = (points[n, -2] - corner[-2]) / step
        x = (points[n, -1] - corner[-1]) / step
        if is_extended:
            z = min(max(z, 0.0), slices - 1.0)
            y = min(max(y, 0.0), rows - 1.0)
            x = min(max(x, 0.0), columns - 1.0)
        total = 0.0
        if -1 < z < slices:
            behind = int(z + 1)
            if 0 < behind <= slices:  # adding 1 may have rounded up
                total += (behind - z) * between_pixels(volume[behind - 1], y, x)
            if behind < slices:
                total += (z + 1 - behind) * between_pixels(volume[behind], y, x)
        values[n] = total


@inlined
def between_pixels(image: Image, y: float, x: float) -> float:
    """Interpolate a 2D image at one point, as if padded with zeros. For use in kernels."""
    rows, columns = image.shape
    if not (-1 < y < rows and -1 < x < columns):
        return 0.0
    # `int` rounds towards zero, so adding 1 first makes it round down.
    top, left = int(y + 1) - 1, int(x + 1) - 1
    down, across = y - top, x - left
    upper = (1 - across) * _pixel(image, top, left) + across * _pixel(image, top, left + 1)
    lower = (1 - across) * _pixel(image, top + 1, left) + across * _pixel(image, top + 1, left + 1)
    return (1 - down) * upper + down * lower


@inlined
def _pixel(image: Image, row: int, column: int) -> float:
    # As an unsigned number, -1 lies beyond the last index too.
    i, j = np.uint64(row), np.uint64(column)
    if i < np.uint64(image.shape[0]) and j < np.uint64(image.shape[1]):
        return np.float64(image[i, j])
    return 0.0


def sample_lines(image: Image, starts: IndexPoints, directions: Array, distances: Array) -> Array:
    """Interpolate a 2D image along lines that leave `starts` (..., 2) in `directions` (..., 2).

    Returns (..., n) values, one for each of `distances` (n,). They are what `sample` would give,
    without the cost of listing the points.
    """
    shape = np.broadcast(starts, directions).shape[:-1]
    lines = np.empty((*shape, 4))
    lines[..., :2] = starts
    lines[..., 2:] = directions
    values = np.empty((*shape, len(distances)), np.float32)
    _bilinear_on_lines(
        as_input(image, np.float32)[None],
        lines.reshape(-1, 4),
        as_input(distances, np.float64),
        values.reshape(1, math.prod(shape), len(distances)),
    )
    return values


@kernel
def _bilinear_on_lines(images: Image, lines: Array, distances: Array, values: Array) -> None:
    for n in range(len(images)):
        image = images[n]
        for i in range(len(lines)):
            y, x = lines[i, 0], lines[i, 1]
            dy, dx = lines[i, 2], lines[i, 3]
            for j in range(len(distances)):
                distance = distances[j]
                values[n, i, j] = between_pixels(image, y + distance * dy, x + distance * dx)


def sample_patches(volume: Image, centres: IndexPoints, turns: Array, offsets: Array) -> Array:
    """Interpolate (n, m) values at `offsets` (m, 3) from each of `centres` (n, 3).

    Each patch is first rotated about axis 0, by the angle whose cosine and sine are its row of
    `turns` (n, 2). A point outside the volume takes the value at the nearest edge.
    """
    values = np.empty((len(centres), len(offsets)), np.float32)
    _trilinear_on_patches(
        as_input(volume, np.float32),
        as_input(centres, np.float64),
        as_input(turns, np.float64),
        as_input(offsets, np.float64),
        values,
    )
    return values


@kernel
def _trilinear_on_patches(
    volume: Image, centres: IndexPoints, turns: Array, offsets: Array, values: Array
) -> None:
    last_z = volume.shape[0] - _BELOW_LAST_INDEX
    last_y = volume.shape[1] - _BELOW_LAST_INDEX
    last_x = volume.shape[2] - _BELOW_LAST_INDEX
    for n in range(len(centres)):
        cos, sin = turns[n, 0], turns[n, 1]
        for m in range(len(offsets)):
            z = min(max(centres[n, 0] + offsets[m, 0], 0), last_z)
            y = min(max(centres[n, 1] + cos * offsets[m, 1] - sin * offsets[m, 2], 0), last_y)
            x = min(max(centres[n, 2] + sin * offsets[m, 1] + cos * offsets[m, 2], 0), last_x)
            k, i, j = np.uint32(z), np.uint32(y), np.uint32(x)
            dz, dy, dx = z - k, y - i, x - j
            # Interpolate along x on the four edges of the cell, then along y, then along z.
            edge00 = volume[k, i, j] * (1 - dx) + volume[k, i, j + _ONE] * dx
            edge01 = volume[k, i + _ONE, j] * (1 - dx) + volume[k, i + _ONE, j + _ONE] * dx
            edge10 = volume[k + _ONE, i, j] * (1 - dx) + volume[k + _ONE, i, j + _ONE] * dx
            edge11 = (
                volume[k + _ONE, i + _ONE, j] * (1 - dx) + volume[k + _ONE, i + _ONE, j + _ONE] * dx
            )
            front = edge00 * (1 - dy) + edge01 * dy
            back = edge10 * (1 - dy) + edge11 * dy
            values[n, m] = front * (1 - dz) + back * dz


def resample(
    image: Image, origin: IndexPoints, steps: Array, shape: tuple[int, ...], black: float = 0
) -> Image:
    """Read ``image - black`` on a grid of `shape`, whose pixel ``p`` is at ``origin + p @ steps``.

    `origin` is (2,) and `steps` is (2, 2). To avoid aliasing, the pixels are first averaged along
    any axis on which the grid is coarser than the image. A stack of images gives a stack.
    """
    rows, columns = shape[:2]
    # These few numbers are worked out in plain Python, which is several times as fast as NumPy.
    factors, needed = [], []
    lines = np.empty((rows, 4))
    row_numbers = np.arange(float(rows))
    for axis, (start, down, across) in enumerate(
        zip(origin.tolist(), *steps.tolist(), strict=True)
    ):
        factor = max(abs(down), abs(across), 1.0)
        # The same grid, in the indices of the shrunk image.
        start = (start + 0.5) / factor - 0.5
        down, across = down / factor, across / factor
        sides = (rows - 1) * down, (columns - 1) * across
        first = start + sum(min(side, 0) for side in sides)
        last = start + sum(max(side, 0) for side in sides)
        factors.append(factor)
        needed.append(slice(max(int(first), 0), max(int(last) + 2, 0)))
        lines[:, axis] = start + down * row_numbers
        lines[:, 2 + axis] = across
    shrunk = shrink(image, factors, black, needed)
    values = np.empty((*image.shape[:-2], rows, columns), np.float32)
    _bilinear_on_lines(as_stack(shrunk), lines, np.arange(float(columns)), as_stack(values))
    return values


def shrink(
    image: Image,
    factors: Iterable[float],
    black: float = 0,
    needed: Sequence[slice] = (slice(None), slice(None)),
) -> Image:
    """Average ``image - black`` over blocks of `factors` (2,) pixels, which need not be whole.

    Pixel ``i`` of the result is centred on ``(i + 0.5) * factor - 0.5`` in `image`. If the last
    block reaches beyond the image, its missing part counts as zero. Only the `needed` rows and
    columns of the result are computed, and the others are 0. A stack of images gives a stack.
    """
    height, width = map(float, factors)
    rows = math.ceil(image.shape[-2] / height - _ROUNDING_TOLERANCE)
    columns = math.ceil(image.shape[-1] / width - _ROUNDING_TOLERANCE)
    blocks = needed[0].indices(rows)[:2] + needed[1].indices(columns)[:2]
    line = np.zeros(image.shape[-1] + math.ceil(width) + 1, np.float32)
    averaged = np.zeros((*image.shape[:-2], rows, columns), np.float32)
    images = as_stack(as_pixels(image))
    _average_blocks(images, np.float32(black), height, width, blocks, line, as_stack(averaged))
    return averaged


@kernel
def _average_blocks(
    images: Image,
    black: np.float32,
    height: float,
    width: float,
    blocks: tuple[int, ...],
    line: Array,
    averaged: Image,
) -> None:
    """Weigh each pixel by how much of it lies in a block of `height` by `width` pixels."""
    count, rows, columns = images.shape
    first_i, end_i, first_j, end_j = blocks
    first_column = np.uint64(first_j * width)
    end_column = np.uint64(min(int(end_j * width) + 1, columns))
    for n in range(count):
        for i in range(first_i, end_i):
            # Average the image's rows in this row of blocks into one line.
            top = i * height
            bottom = (i + 1) * height
            for k in range(first_column, end_column):
                line[k] = 0
            for row in range(int(top), min(int(bottom) + 1, rows)):
                overlap = min(bottom, row + 1.0) - max(top, float(row))
                weight = np.float32(overlap / (height * width))
                for k in range(first_column, end_column):
                    line[k] += weight * (np.float32(images[n, row, k]) - black)
            # Walk along that line. A pixel that two blocks share is added whole to the second,
            # which gives the part that lies before their edge to the first.
            column = first_column
            before_edge = (first_j * width - column) * line[column]
            for j in range(first_j, end_j):
                total = -before_edge
                edge = (j + 1) * width
                while column + _ONE <= np.uint64(edge):
                    total += line[column]
                    column += _ONE
                before_edge = (edge - column) * line[column]
                averaged[n, i, j] = total + before_edge


def means_of_slices(volume: Image, numbers: Array, weights: Array) -> Image:
    """Average the slices `numbers` (k,) of a volume, once for each row of `weights` (n, k)."""
    is_used = weights.any(axis=0)
    numbers, weights = numbers[is_used], weights[:, is_used]
    if not (volume.flags.c_contiguous and volume.dtype in (np.uint8, np.float32)):
        volume = volume[numbers]  # so that only these are converted
        numbers = np.arange(len(numbers))
    means = np.zeros((len(weights), *volume.shape[1:]), np.float32)
    shares = as_input(weights / weights.sum(axis=1, keepdims=True), np.float32)
    _add_slices(as_pixels(volume), numbers, shares, means)
    return means


@kernel
def _add_slices(volume: Image, numbers: Array, shares: Array, totals: Image) -> None:
    for n in range(len(totals)):
        for i in range(totals.shape[1]):
            for k in range(len(numbers)):
                row, share = volume[numbers[k], i], shares[n, k]
                if share:
                    for j in range(len(row)):
                        totals[n, i, j] += share * np.float32(row[j])


def blur(images: Image, sigma: float) -> Image:
    """Apply a Gaussian to the last two axes, as SciPy does with ``mode="nearest"``, but faster."""
    radius = int(_TRUNCATE_SIGMAS * sigma + 0.5)
    offsets = np.arange(-radius, radius + 1)
    gaussian = np.exp(-(offsets**2) / (2 * sigma**2))
    weights = (gaussian / gaussian.sum()).astype(np.float32)
    planes = as_input(images, np.float32).reshape(-1, *images.shape[-2:])
    filtered = np.zeros(planes.shape, np.float32)
    line = np.empty(planes.shape[2] + 2 * radius, np.float32)
    _separable_filter(planes, weights, line, filtered)
    return filtered.reshape(images.shape)


@kernel
def _separable_filter(planes: Image, weights: Array, line: Array, filtered: Image) -> None:
    count, rows, columns = planes.shape
    radius = len(weights) // 2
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


def interpolation_matrix(places: Array, count: int) -> Array:
    """Return the matrix that interpolates `count` values linearly, at `places` (n,) among them."""
    return np.maximum(1 - np.abs(places[:, None] - np.arange(count)), 0).astype(np.float32)


@lru_cache
def gradient_matrix(count: int) -> Array:
    """Return what takes `count` values to their `np.gradient`, when it stands to their right."""
    return read_only(np.asarray(np.gradient(np.eye(count), axis=1)))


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

    def at(self, points: Array, is_extended: bool = False) -> Array:
        """Interpolate at `points` (..., ndim), in the coordinates of `corner`.

        Outside it is 0, or if it `is_extended` it has the value of the nearest edge.
        """
        values = np.empty(points.shape[:-1], np.float32)
        _interpolate(
            as_stack(as_input(self.pixels, np.float32)),
            as_input(self.corner, np.float64),
            float(self.step),
            is_extended,
            as_input(points, np.float64).reshape(-1, self.pixels.ndim),
            values.reshape(-1),
        )
        return values


def points_on_lines(starts: Array, directions: Array, distances: Array) -> Array:
    """Return points (n, k, ndim) at `distances` (k,) from `starts` in `directions` (n, ndim)."""
    # As a matrix product it is several times as fast as by broadcasting over so short an axis.
    weights = np.ones((len(distances), 2))
    weights[:, 1] = distances
    return weights @ np.concatenate([starts[:, None], directions[:, None]], axis=1)


def grid_points(shape: tuple[int, ...]) -> IndexPoints:
    """Return the index of every element of an array of `shape`, as (*shape, ndim) floats."""
    return np.moveaxis(np.indices(shape, dtype=np.float64), 0, -1)
