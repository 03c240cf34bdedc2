"""The network's operations and their gradients.

Feature maps are float32 (image, row, column, channel), with a border of zeros one pixel wide.
The number of columns inside the border must be a multiple of `ROWS`, and the number of a filter's
output channels a multiple of `LANES`. *Errors* are the gradient of the loss with respect to a
feature map, and have its shape.

Three neighbouring pixels of a row lie together in memory, with all their channels. One row of a
3 x 3 filter is therefore a matrix product over ``3 * inputs`` values, which `add_tile` computes.
"""

import numpy as np

from napari_trusseg.network.tile import LANES, ROWS, add_tile
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.jit import kernel

_CHUNK_PIXELS = 96  # pixels that are summed at a time, so that they stay in the fastest cache


@kernel
def convolve(maps: Array, filters: Array, bias: Array, rectify: bool) -> Array:
    """Correlate `maps` with `filters` (3, 3, inputs, outputs), and add `bias` (outputs,).

    With `rectify`, negative values are then set to zero (ReLU).
    """
    count, rows, columns, inputs = maps.shape
    outputs = len(bias)
    floor = np.float32(0 if rectify else -np.inf)
    result = np.zeros((count, rows, columns, outputs), np.float32)
    row_bias = np.empty((columns - 2, outputs), np.float32)
    row_bias[:] = bias
    for n in range(count):
        for i in range(1, rows - 1):
            # Each tile holds `ROWS` pixels of this image row, and `LANES` output channels.
            for j in range(1, columns - 1, ROWS):
                pixel = (n * rows + i) * columns + j
                for channel in range(0, outputs, LANES):
                    for filter_row in range(3):
                        left_neighbour = pixel + (filter_row - 1) * columns - 1
                        add_tile(
                            (result, pixel * outputs + channel, outputs),
                            (maps, left_neighbour * inputs, inputs, 1),
                            (filters, filter_row * 3 * inputs * outputs + channel, outputs),
                            3 * inputs,
                        )
            flat_row = result[n, i].ravel()[outputs:]  # starts after the border pixel
            flat_bias = row_bias.ravel()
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
            # Each tile holds `ROWS` of this filter row's inputs, and `LANES` output channels.
            for k in range(0, 3 * inputs, ROWS):
                for channel in range(0, outputs, LANES):
                    add_tile(
                        (gradient, (filter_row * 3 * inputs + k) * outputs + channel, outputs),
                        (maps, left_neighbour * inputs + k, 1, inputs),  # read transposed
                        (errors, pixel * outputs + channel, outputs),
                        min(_CHUNK_PIXELS, end_pixel - pixel),
                    )
    return gradient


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
