"""The network's operations and their gradients.

Feature maps are float32 (image, row, column, channel), with a border of zeros one pixel wide.
The number of columns inside the border must be a multiple of `ROWS`, and the number of a filter's
output channels a multiple of `LANES`. *Errors* are the gradient of the loss with respect to a
feature map, and have its shape.

Three neighbouring pixels of a row lie together in memory, with all their channels. One row of a
3 x 3 filter is therefore a matrix product over ``3 * inputs`` values, which `add_tile` computes.
"""

from typing import Any

import numpy as np

from napari_trusseg.network.tile import HAS_WIDE_TILES, LANES, ROWS, add_tile, add_wide_tile
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.jit import inlined, kernel

_CHUNK_PIXELS = 96  # pixels that are summed at a time, so that they stay in the fastest cache


@inlined
def _add_tiles(out: Any, a: Any, b: Any, count: int, outputs: int) -> None:
    """Do `add_tile` for all of `outputs` columns."""
    done = 0
    while HAS_WIDE_TILES and done + 2 * LANES <= outputs:
        add_wide_tile((out[0], out[1] + done, out[2]), a, (b[0], b[1] + done, b[2]), count)
        done += 2 * LANES
    while done < outputs:
        add_tile((out[0], out[1] + done, out[2]), a, (b[0], b[1] + done, b[2]), count)
        done += LANES


@kernel
def convolve(maps: Array, filters: Array, bias: Array, rectify: bool) -> Array:
    """Correlate `maps` with `filters` (3, 3, inputs, outputs), and add `bias` (outputs,).

    With `rectify`, negative values are then set to zero (ReLU).
    """
    count, rows, columns, inputs = maps.shape
    outputs = len(bias)
    floor = np.float32(0 if rectify else -np.inf)
    result = np.zeros((count, rows, columns, outputs), np.float32)
    flat_bias = np.empty((columns - 2) * outputs, np.float32)
    for j in range(columns - 2):
        for channel in range(outputs):
            flat_bias[j * outputs + channel] = bias[channel]
    for n in range(count):
        for i in range(1, rows - 1):
            for j in range(1, columns - 1, ROWS):  # a tile holds `ROWS` pixels of this image row
                pixel = (n * rows + i) * columns + j
                for filter_row in range(3):
                    left_neighbour = pixel + (filter_row - 1) * columns - 1
                    _add_tiles(
                        (result, pixel * outputs, outputs),
                        (maps, left_neighbour * inputs, inputs, 1),
                        (filters, filter_row * 3 * inputs * outputs, outputs),
                        3 * inputs,
                        outputs,
                    )
            flat_row = result[n, i].ravel()[outputs:]  # starts after the border pixel
            for k in range(len(flat_bias)):
                flat_row[k] = max(flat_row[k] + flat_bias[k], floor)
    return result


@kernel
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
            for k in range(0, 3 * inputs, ROWS):  # a tile holds `ROWS` of this filter row's inputs
                _add_tiles(
                    (gradient, (filter_row * 3 * inputs + k) * outputs, outputs),
                    (maps, left_neighbour * inputs + k, 1, inputs),  # read transposed
                    (errors, pixel * outputs, outputs),
                    min(_CHUNK_PIXELS, end_pixel - pixel),
                    outputs,
                )
    return gradient


@kernel
def mix(maps: Array, sources: Array, targets: Array, taps: Array) -> Array:
    """Carry features between images, pixel by pixel.

    For each tap `t` and image `n`, this adds ``maps[sources[t, n]] @ taps[t]`` to image
    ``targets[t, n]`` of the result. `taps` is (tap, channels, channels).
    """
    count, rows, columns, channels = maps.shape
    result = np.zeros(maps.shape, np.float32)
    for n in range(count):
        for i in range(1, rows - 1):
            for tap in range(len(taps)):
                source_row = (sources[tap, n] * rows + i) * columns
                target_row = (targets[tap, n] * rows + i) * columns
                for j in range(1, columns - 1, ROWS):
                    _add_tiles(
                        (result, (target_row + j) * channels, channels),
                        (maps, (source_row + j) * channels, channels, 1),
                        (taps, tap * channels * channels, channels),
                        channels,
                        channels,
                    )
    return result


@kernel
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


@kernel
def pool(maps: Array, gain: float) -> Array:
    """Halve the rows and columns. Each new pixel is the sum of 2 x 2 old ones, times `gain`."""
    count, rows, columns, channels = maps.shape
    pooled = np.zeros((count, rows // 2 + 1, columns // 2 + 1, channels), np.float32)
    for n in range(count):
        for i in range(1, rows - 1):
            for j in range(1, columns - 1):
                source = maps[n, i, j]
                target = pooled[n, (i + 1) // 2, (j + 1) // 2]
                for k in range(channels):
                    target[k] += np.float32(gain) * source[k]
    return pooled


@kernel
def add_enlarged(maps: Array, coarse: Array, gain: float) -> Array:
    """Return `maps`, with `gain` times each `coarse` pixel added to the 2 x 2 that it covers.

    This upsampling is the adjoint of `pool`, so each of the two gives the other's gradient.
    """
    count, rows, columns, channels = maps.shape
    result = maps.copy()
    for n in range(count):
        for i in range(1, rows - 1):
            for j in range(1, columns - 1):
                source = coarse[n, (i + 1) // 2, (j + 1) // 2]
                target = result[n, i, j]
                for k in range(channels):
                    target[k] += np.float32(gain) * source[k]
    return result
