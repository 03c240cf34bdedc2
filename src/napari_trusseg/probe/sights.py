"""What the finder's network sees, and what it answers."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import expit

from napari_trusseg.network.fitting import Errors
from napari_trusseg.network.pictures import as_channels
from napari_trusseg.network.unet import Layout
from napari_trusseg.numerics.arrays import Array, Image, IndexPoints
from napari_trusseg.numerics.sampling import grid_points

SIDE = 96
"""The pixels each way of a picture that the finder sees."""

BLOCK = 4
"""It answers for blocks of so many pixels each way."""

PLACES: IndexPoints = BLOCK * grid_points((SIDE // BLOCK,) * 2) + (BLOCK - 1) / 2
"""The centres (rows, columns, 2) of those blocks."""

# The outputs at each place. The first five are log-odds.
GLAND = 0  # that the place is in the gland, if the picture shows one
VIEW = 1  # that it is in the field of view
PRESENT = 2  # that the picture shows a prostate
SAGITTAL = 3
LINEAR = 4  # that the array is straight
AXIS = slice(5, 7)  # the direction in which the probe faces, as (row, column)
BEAM = slice(7, 9)  # that of the beam through the place
RANGE = 9  # the root of the distance along that beam from the probe, in `RANGE_UNIT`

OUTPUTS = 10
ODDS = slice(0, 5)
RANGE_UNIT = 16.0  # pixels

LAYOUT = Layout(BLOCK**2 + 4, widths=(32, 64, 128), outputs=OUTPUTS)

_SQUARE_LOSS_WITHIN = 0.1  # of the truth. Beyond it a regression's loss is linear (Huber).


def channels(pictures: Image) -> Array:
    """Turn `pictures` (n, SIDE, SIDE), in which black is 0, into the network's input."""
    return as_channels(pictures, _place_channels())


@cache
def _place_channels() -> Array:
    offsets = 2 * PLACES / (SIDE - 1) - 1
    return np.dstack([offsets, np.linalg.norm(offsets, axis=-1) - 1]).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Lesson:
    """The `truths` (n, rows, columns, OUTPUTS) of some pictures, and the `weights` of each."""

    truths: Array
    weights: Array

    @property
    def errors(self) -> Errors:
        """The gradient of the loss: cross-entropy for the log-odds, and Huber's for the rest."""

        def of(outputs: Array) -> Array:
            errors = ((outputs - self.truths) / _SQUARE_LOSS_WITHIN).clip(-1, 1)
            errors[..., ODDS] = expit(outputs[..., ODDS]) - self.truths[..., ODDS]
            return errors * self.weights / errors[..., 0].size

        return of
