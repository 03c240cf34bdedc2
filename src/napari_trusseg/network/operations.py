"""The network's operations and their gradients.

Feature maps are float32 (image, row, column, channel), with a border of zeros one pixel wide.
Inside it, the columns are a multiple of `ROWS`, and a filter's outputs one of `LANES`.
"""

import numpy as np

from napari_trusseg.network.tile import LANES, ROWS, add_tile
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.jit import kernel


@kernel
def convolve(maps: Array, filters: Array, bias: Array, rectify: bool) -> Array:
    """Correlate with `filters` (3, 3, input, output), add `bias`, and perhaps cut off at zero."""
    count, rows, columns, inputs = maps.shape
    outputs, floor = len(bias), np.float32(0 if rectify else -np.inf)
    result = np.zeros((count, rows, columns, outputs), np.float32)
    biases = np.empty((columns - 2, outputs), np.float32)
    biases[:] = bias
    for n in range(count):
        for i in range(1, rows - 1):
            for j in range(1, columns - 1, ROWS):
                pixel = (n * rows + i) * columns + j
                for lane in range(0, outputs, LANES):
                    for tap in range(3):  # a filter's row meets three pixels that lie together
                        add_tile(
                            (result, pixel * outputs + lane, outputs),
                            (maps, (pixel + (tap - 1) * columns - 1) * inputs, inputs, 1),
                            (filters, tap * 3 * inputs * outputs + lane, outputs),
                            3 * inputs,
                        )
            line, added = result[n, i].ravel()[outputs:], biases.ravel()
            for k in range(len(added)):
                line[k] = max(line[k] + added[k], floor)
    return result


@kernel
def filter_gradient(maps: Array, errors: Array) -> Array:
    """Return the gradient of the filters that turned `maps` into outputs with these `errors`."""
    count, rows, columns, inputs = maps.shape
    outputs = errors.shape[3]
    gradient = np.zeros((3, 3, inputs, outputs), np.float32)
    end, stretch = (count * rows - 1) * columns - 1, 96  # the stretch stays in the fastest cache
    for pixel in range(columns + 1, end, stretch):
        for tap in range(3):
            for k in range(0, 3 * inputs, ROWS):
                for lane in range(0, outputs, LANES):
                    add_tile(
                        (gradient, (tap * 3 * inputs + k) * outputs + lane, outputs),
                        (maps, (pixel + (tap - 1) * columns - 1) * inputs + k, 1, inputs),
                        (errors, pixel * outputs + lane, outputs),
                        min(stretch, end - pixel),
                    )
    return gradient


@kernel
def keep_active(errors: Array, outputs: Array) -> tuple[Array, Array]:
    """Return `errors` where the rectified `outputs` are not zero, and the bias's gradient."""
    channels = errors.shape[3]
    kept = np.empty_like(errors)
    sums = np.zeros(errors.shape[2] * channels, np.float32)
    for n in range(len(errors)):
        for i in range(errors.shape[1]):
            line, error, output = kept[n, i].ravel(), errors[n, i].ravel(), outputs[n, i].ravel()
            for k in range(len(sums)):
                line[k] = error[k] * np.float32(output[k] > 0)
                sums[k] += line[k]
    return kept, sums.reshape(-1, channels).sum(axis=0)


@kernel
def pool(maps: Array, gain: float) -> Array:
    """Halve the size: each pixel is the sum of four, times `gain`."""
    count, rows, columns, channels = maps.shape
    pooled = np.zeros((count, rows // 2 + 1, columns // 2 + 1, channels), np.float32)
    for n in range(count):
        for i in range(1, rows - 1):
            for j in range(1, columns - 1):
                source, target = maps[n, i, j], pooled[n, (i + 1) // 2, (j + 1) // 2]
                for k in range(channels):
                    target[k] += np.float32(gain) * source[k]
    return pooled


@kernel
def add_enlarged(maps: Array, coarse: Array, gain: float) -> Array:
    """Add `gain` times each `coarse` pixel to the four that it covers: the adjoint of `pool`."""
    count, rows, columns, channels = maps.shape
    result = maps.copy()
    for n in range(count):
        for i in range(1, rows - 1):
            for j in range(1, columns - 1):
                source, target = coarse[n, (i + 1) // 2, (j + 1) // 2], result[n, i, j]
                for k in range(channels):
                    target[k] += np.float32(gain) * source[k]
    return result
