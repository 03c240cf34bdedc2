"""One look of the finder: a square of the scan, and the network's answer for it."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from scipy.special import expit

from napari_trusseg.numerics.arrays import Array, Image, IndexPoints, Mask
from napari_trusseg.numerics.sampling import resample
from napari_trusseg.probe import sights
from napari_trusseg.probe.geometry import basis_of

Turn = tuple[int, bool]
"""So many quarter turns, and then perhaps a mirror."""

_MIDDLE = (sights.SIDE - 1) / 2
_ROOM = 1.05  # of a square's side, over that of what it must hold


@dataclass(frozen=True, eq=False)
class Square:
    """A square of a frame.

    Attributes
    ----------
    centre : (2,) array
        In the frame's indices.
    axis : (2,) array
        The unit vector down the square's picture.
    side : float
        In the frame's pixel heights.
    aspect : (2,) array
        That of the frame's pixels.
    """

    centre: IndexPoints
    axis: Array
    side: float
    aspect: Array

    @classmethod
    def holding(cls, points: IndexPoints, axis: Array, aspect: Array) -> "Square":
        """Return the square that just holds `points` (n, 2)."""
        basis = basis_of(axis)
        turned = (basis * aspect) @ points.T
        lowest, highest = turned.min(axis=1), turned.max(axis=1)
        side = _ROOM * max(highest - lowest)
        return cls((lowest + highest) / 2 @ basis / aspect, axis, float(side), aspect)

    @property
    def basis(self) -> Array:
        """The directions (2, 2) in the frame of the picture's two axes."""
        return basis_of(self.axis)

    @property
    def pixel(self) -> float:
        """The size of the picture's pixels, in the frame's pixel heights."""
        return self.side / sights.SIDE

    @cached_property
    def steps(self) -> Array:
        """The change (2, 2) in the frame's indices for a step down the picture and across it."""
        return self.pixel * self.basis / self.aspect

    @cached_property
    def steps_back(self) -> Array:
        """The inverse (2, 2) of `steps`."""
        return (self.basis * self.aspect).T / self.pixel

    def widened(self, factor: float) -> "Square":
        """Return the square that is `factor` times as wide."""
        return replace(self, side=factor * self.side)

    def to_scan(self, points: Array) -> IndexPoints:
        """Convert the picture's indices (..., 2) to the frame's."""
        return self.centre + (points - _MIDDLE) @ self.steps

    def from_scan(self, points: IndexPoints) -> Array:
        """Undo `to_scan`."""
        return (points - self.centre) @ self.steps_back + _MIDDLE

    def picture(self, pixels: Image, black: float) -> Image:
        """Read a frame's `pixels` in the square."""
        shape = (sights.SIDE, sights.SIDE)
        return resample(pixels, self.to_scan(np.zeros(2)), self.steps, shape, black)


@dataclass(frozen=True, eq=False)
class Look:
    """The `outputs` (slice, rows, columns, output) for the same `square` of some slices."""

    square: Square
    outputs: Array

    @cached_property
    def in_view(self) -> Array:
        """The probability (rows, columns) that each place is in the field of view."""
        return expit(self.outputs[..., sights.VIEW]).mean(axis=0)

    @property
    def gland(self) -> Array:
        """That (slice, rows, columns) of its being in the gland, if the slice shows one."""
        return expit(self.outputs[..., sights.GLAND])

    def mean(self, output: int | slice, weights: Array) -> Array:
        """Average an output over the places of each slice, with `weights` (rows, columns)."""
        by_place = self.outputs.reshape(len(self.outputs), weights.size, -1)
        return (weights.ravel() @ by_place)[:, output] / weights.sum()

    def places_of(self, points: IndexPoints) -> Array:
        """Convert the frame's indices (..., 2) to those of the outputs' rows and columns."""
        return (self.square.from_scan(points) - sights.PLACES[0, 0]) / sights.BLOCK

    def read(
        self, values: Array | Mask, origin: IndexPoints, steps: Array, shape: tuple[int, ...]
    ) -> Image:
        """Interpolate `values` (rows, columns) on a grid of the frame, as `resample` takes one."""
        to_places = self.square.steps_back / sights.BLOCK
        return resample(values, self.places_of(origin), steps @ to_places, shape)


def turned_pictures(pictures: Image, turn: Turn) -> Image:
    """Return `pictures` (n, side, side, ...) after a `turn`."""
    quarters, is_mirrored = turn
    for _ in range(quarters):
        pictures = pictures.swapaxes(1, 2)[:, ::-1]
    return pictures[:, :, ::-1] if is_mirrored else pictures


def turned_back(outputs: Array, turn: Turn) -> Array:
    """Return the outputs (n, rows, columns, output) for `turned_pictures`, as if not turned."""
    places, vectors_back = _undoing(turn)
    by_place = outputs.reshape(len(outputs), len(places), -1)
    return (by_place.take(places, axis=1) @ vectors_back).reshape(outputs.shape)


@cache
def _undoing(turn: Turn) -> tuple[Array, Array]:
    """Return where a turn takes each place, and the matrix that turns its outputs' vectors back."""
    quarters, is_mirrored = turn
    numbers = np.arange(len(sights.PLACES) ** 2).reshape(1, *sights.PLACES.shape[:2])
    back = np.linalg.matrix_power(np.array([[0, -1], [1, 0]]), quarters)
    if is_mirrored:
        back = np.diag([1, -1]) @ back
    matrix = np.eye(sights.OUTPUTS, dtype=np.float32)
    for vector in (sights.AXIS, sights.BEAM):
        matrix[vector, vector] = back
    return np.argsort(turned_pictures(numbers, turn), axis=None), matrix
