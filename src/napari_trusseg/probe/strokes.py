"""Rubbing out the thin bright strokes that a scanner draws over a scan: text, rings and grids.

Only the networks' pictures lose them. Shrunk, such strokes would look like bright tissue.
"""

import numpy as np

from napari_trusseg.numerics.arrays import Image
from napari_trusseg.numerics.jit import as_pixels, kernel

_SIDE_A_REACH = 170  # pixels of the screen's shorter side, for each that a stroke may be thick
_LEAST_REACH = 2  # on a coarser image, thin echoes cannot be told from strokes
_CONTRAST = 0.33  # share of the range of grey, by which a stroke outshines both of its sides
_ON_BLACK = 0.25  # share of that contrast that is enough on black. It grows with the ground's grey.


def without_strokes(pixels: Image) -> Image:
    """Return a frame with each stroke replaced by what lies beside it."""
    reach = min(pixels.shape) // _SIDE_A_REACH
    if reach < _LEAST_REACH:
        return pixels
    black = float(pixels.min())
    contrast = _CONTRAST * (float(pixels.max()) - black)
    pixels = as_pixels(pixels)
    rubbed = pixels.copy()
    _rub_out(pixels, reach, np.float32(black), np.float32(contrast), rubbed)
    return rubbed


@kernel
def _rub_out(
    pixels: Image, reach: int, black: np.float32, contrast: np.float32, rubbed: Image
) -> None:
    rows, columns = pixels.shape
    # The three pixels of each row lie at these offsets. Unsigned, they let the loop be vectorised.
    middle, right = np.uint64(reach), np.uint64(2 * reach)
    for i in range(reach, rows - reach):
        above, row, below, result = pixels[i - reach], pixels[i], pixels[i + reach], rubbed[i]
        for j in range(np.uint64(columns - 2 * reach)):
            # Each way through the pixel, take the brighter side. The darkest is its ground.
            straight = min(max(row[j], row[j + right]), max(above[j + middle], below[j + middle]))
            slanted = min(max(above[j], below[j + right]), max(above[j + right], below[j]))
            ground = min(straight, slanted)
            grey = row[j + middle]
            least = min(np.float32(_ON_BLACK) * contrast + np.float32(ground) - black, contrast)
            result[j + middle] = ground if np.float32(grey) > np.float32(ground) + least else grey
