"""The network's operations and their gradients.

Feature maps are float32 (image, row, column, channel), with a border of zeros one pixel wide.
Inside the border the number of rows must be even, and that of columns a multiple of `ROWS`. The
number of a filter's output channels must be a multiple of `LANES`. *Errors* are the gradient of
the loss with respect to a feature map, and have its shape.

Three neighbouring pixels of a row lie together in memory, with all their channels. One row of a
3 x 3 filter is therefore a matrix product over ``3 * inputs`` values. Two rows of the result take
four such products and not six, by Winograd's minimal filtering F(2, 3) down the columns.
"""

import numpy as np

from napari_trusseg.network.tile import multiply
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.jit import allocating_kernel, inlined, kernel

_CHUNK_PIXELS = 96  # pixels that are summed at a time, so that they stay in the fastest cache
_NO_FLOOR, _ZERO = np.float32(-np.inf), np.float32(0)

# Winograd's four products. Each line is one row of the input plus or minus another, counted from
# the upper row of the result, and it is multiplied by this blend of the filter's rows.
_LINES = ((0, 1, 1), (1, 0, -1), (-1, 1, -1), (2, 0, -1))
_FILTER_ROWS = np.array([[0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [1, 0, 0], [0, 0, 1]], np.float32)


class Convolution:
    """`filters` (3, 3, inputs, outputs) and their `bias` (outputs,), made ready to apply."""

    def __init__(self, filters: Array, bias: Array | float = 0) -> None:
        self._filters = (_FILTER_ROWS @ filters.reshape(3, -1)).reshape(4, *filters.shape[1:])
        self._starts = np.zeros((2, filters.shape[3]), np.float32)  # of the first two products
        self._starts[0] = bias

    def __call__(self, maps: Array, rectify: bool) -> Array:
        """Correlate `maps` with the filters, and add the bias. `rectify` then applies a ReLU."""
        count, rows, columns, inputs = maps.shape
        outputs = self._starts.shape[1]
        result = np.empty((count, rows, columns, outputs), np.float32)
        lines = np.empty((4, columns * inputs), np.float32)
        sums = np.empty((2, (columns - 2) * outputs), np.float32)
        flat_rows = maps.reshape(count, rows, -1)
        floor = _ZERO if rectify else _NO_FLOOR
        _convolve(flat_rows, self._filters, self._starts, floor, lines, sums, result)
        return result


@kernel
def _convolve(
    maps: Array,
    filters: Array,
    starts: Array,
    floor: np.float32,
    lines: Array,
    sums: Array,
    result: Array,
) -> None:
    """Fill `result`, two rows at a time. `maps` has flat rows, and `lines` and `sums` are room."""
    count, rows, columns, outputs = result.shape
    inputs = filters.shape[2]
    shape = (columns - 2, 3 * inputs, outputs)
    line_size, sum_size, filter_size = lines.shape[1], sums.shape[1], 3 * inputs * outputs
    for n in range(count):
        _clear_border(result, n)
        for i in range(1, rows - 1, 2):
            for number, (first, second, sign) in enumerate(_LINES):
                line, a, b = lines[number], maps[n, i + first], maps[n, i + second]
                for k in range(line_size):
                    line[k] = a[k] + np.float32(sign) * b[k]
            # Both rows of the result need the first two products: their sum, and their difference.
            for number in range(2):
                multiply(
                    (sums, number * sum_size, outputs),
                    (starts, number * outputs, 0),
                    (lines, (number * line_size,), inputs, 1),
                    (filters, number * filter_size, outputs),
                    shape,
                    _NO_FLOOR,
                )
            for k in range(sum_size):
                sums[0, k], sums[1, k] = sums[0, k] + sums[1, k], sums[0, k] - sums[1, k]
            for number in range(2):
                multiply(
                    (result, ((n * rows + i + number) * columns + 1) * outputs, outputs),
                    (sums, number * sum_size, outputs),
                    (lines, ((2 + number) * line_size,), inputs, 1),
                    (filters, (2 + number) * filter_size, outputs),
                    shape,
                    floor,
                )


@inlined
def _clear_border(maps: Array, n: int) -> None:
    _, rows, columns, channels = maps.shape
    for i in range(rows):
        step = 1 if i in (0, rows - 1) else columns - 1
        for j in range(0, columns, step):
            for k in range(channels):
                maps[n, i, j, k] = 0


@allocating_kernel
def filter_gradient(maps: Array, errors: Array) -> Array:
    """Return the gradient (3, 3, inputs, outputs) of the filters of a convolution.

    `maps` is the convolution's input, and `errors` belongs to its output.
    """
    count, rows, columns, inputs = maps.shape
    outputs = errors.shape[3]
    gradient = np.zeros((3, 3, inputs, outputs), np.float32)
    # All images are summed as one run of pixels. The borders add nothing, as their errors are zero.
    first_pixel = columns + 1
    end_pixel = (count * rows - 1) * columns - 1
    for pixel in range(first_pixel, end_pixel, _CHUNK_PIXELS):
        for filter_row in range(3):
            left_neighbour = pixel + (filter_row - 1) * columns - 1
            sums = (gradient, filter_row * 3 * inputs * outputs, outputs)
            multiply(
                sums,
                sums,
                (maps, (left_neighbour * inputs,), 1, inputs),  # read transposed
                (errors, pixel * outputs, outputs),
                (3 * inputs, min(_CHUNK_PIXELS, end_pixel - pixel), outputs),
                _NO_FLOOR,
            )
    return gradient


def mix(maps: Array, sources: Array, taps: Array) -> Array:
    """Carry features between images, pixel by pixel.

    Image `n` of the result is the sum of ``maps[sources[t, n]] @ taps[t]`` over the three taps `t`.
    `taps` is (3, channels, channels).
    """
    result = np.empty((sources.shape[1], *maps.shape[1:]), np.float32)
    _mix(maps, sources, taps, np.zeros(maps.shape[3], np.float32), result)
    return result


@kernel
def _mix(maps: Array, sources: Array, taps: Array, zeros: Array, result: Array) -> None:
    count, rows, columns, channels = result.shape
    image = rows * columns * channels
    for n in range(count):
        _clear_border(result, n)
        for i in range(1, rows - 1):
            row = (i * columns + 1) * channels
            blocks = (
                sources[0, n] * image + row,
                sources[1, n] * image + row,
                sources[2, n] * image + row,
            )
            multiply(
                (result, n * image + row, channels),
                (zeros, 0, 0),
                (maps, blocks, channels, 1),
                (taps, 0, channels),
                (columns - 2, channels, channels),
                _NO_FLOOR,
            )


@allocating_kernel
def keep_active(errors: Array, outputs: Array) -> tuple[Array, Array]:
    """Propagate `errors` back through the ReLU that gave `outputs`.

    Returns the errors, set to zero where the output is zero, and the bias's gradient (channels,).
    """
    count, rows, columns, channels = errors.shape
    kept = np.empty_like(errors)
    column_sums = np.zeros(columns * channels, np.float32)
    for n in range(count):
        for i in range(rows):
            kept_row = kept[n, i].ravel()
            error_row = errors[n, i].ravel()
            output_row = outputs[n, i].ravel()
            for k in range(len(column_sums)):
                # Multiplying by the condition keeps a branch out of the loop.
                kept_row[k] = error_row[k] * np.float32(output_row[k] > 0)
                column_sums[k] += kept_row[k]
    bias_gradient = column_sums.reshape(-1, channels).sum(axis=0)
    return kept, bias_gradient


def pool(maps: Array, gain: float) -> Array:
    """Halve the rows and columns. Each new pixel is the sum of 2 x 2 old ones, times `gain`."""
    count, rows, columns, channels = maps.shape
    pooled = np.zeros((count, rows // 2 + 1, columns // 2 + 1, channels), np.float32)
    _add_fine(maps, np.float32(gain), pooled)
    return pooled


@kernel
def _add_fine(fine: Array, gain: np.float32, coarse: Array) -> None:
    count, rows, columns, channels = fine.shape
    for n in range(count):
        for i in range(1, rows - 1):
            for j in range(1, columns - 1):
                source = fine[n, i, j]
                target = coarse[n, (i + 1) // 2, (j + 1) // 2]
                for k in range(channels):
                    target[k] += gain * source[k]


def add_enlarged(maps: Array, coarse: Array, gain: float) -> Array:
    """Return `maps`, with `gain` times each `coarse` pixel added to the 2 x 2 that it covers.

    This upsampling is the adjoint of `pool`, so each of the two gives the other's gradient.
    """
    result = maps.copy()
    _add_coarse(coarse, np.float32(gain), result)
    return result


@kernel
def _add_coarse(coarse: Array, gain: np.float32, fine: Array) -> None:
    count, rows, columns, channels = fine.shape
    for n in range(count):
        for i in range(1, rows - 1):
            for j in range(1, columns - 1):
                source = coarse[n, (i + 1) // 2, (j + 1) // 2]
                target = fine[n, i, j]
                for k in range(channels):
                    target[k] += gain * source[k]
