"""One look of the finder: a square of the scan, and the network's answer for it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from napari_trusseg.numerics.arrays import Array, Image, IndexPoints, Mask
from napari_trusseg.numerics.sampling import resample
from napari_trusseg.probe import sights
from napari_trusseg.probe.geometry import across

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
        basis = np.stack([axis, across(axis)])
        turned = (points * aspect) @ basis.T
        middle = (turned.min(axis=0) + turned.max(axis=0)) / 2
        side = _ROOM * np.ptp(turned, axis=0).max()
        return cls(middle @ basis / aspect, axis, float(side), aspect)

    @property
    def basis(self) -> Array:
        """The directions (2, 2) in the frame of the picture's two axes."""
        return np.stack([self.axis, across(self.axis)])

    @property
    def pixel(self) -> float:
        """The size of the picture's pixels, in the frame's pixel heights."""
        return self.side / sights.SIDE

    @property
    def steps(self) -> Array:
        """The change (2, 2) in the frame's indices for a step down the picture and across it."""
        return self.pixel * self.basis / self.aspect

    def widened(self, factor: float) -> "Square":
        """Return the square that is `factor` times as wide."""
        return replace(self, side=factor * self.side)

    def to_scan(self, points: Array) -> IndexPoints:
        """Convert the picture's indices (..., 2) to the frame's."""
        return self.centre + (points - _MIDDLE) @ self.steps

    def from_scan(self, points: IndexPoints) -> Array:
        """Undo `to_scan`."""
        return (points - self.centre) @ np.linalg.inv(self.steps) + _MIDDLE

    def picture(self, pixels: Image, black: float) -> Image:
        """Read a frame's `pixels` in the square."""
        shape = (sights.SIDE, sights.SIDE)
        return resample(pixels, self.to_scan(np.zeros(2)), self.steps, shape, black)


@dataclass(frozen=True, eq=False)
class Look:
    """The `outputs` (slice, rows, columns, output) for the same `square` of some slices."""

    square: Square
    outputs: Array

    @property
    def in_view(self) -> Array:
        """The probability (rows, columns) that each place is in the field of view."""
        return expit(self.outputs[..., sights.VIEW]).mean(axis=0)

    @property
    def gland(self) -> Array:
        """That (slice, rows, columns) of its being in the gland, if the slice shows one."""
        return expit(self.outputs[..., sights.GLAND])

    def mean(self, output: int | slice, weights: Array) -> Array:
        """Average an output over the places of each slice, with `weights` (rows, columns)."""
        return np.tensordot(weights / weights.sum(), self.outputs[..., output], ((0, 1), (1, 2)))

    def places_of(self, points: IndexPoints) -> Array:
        """Convert the frame's indices (..., 2) to those of the outputs' rows and columns."""
        return (self.square.from_scan(points) - sights.PLACES[0, 0]) / sights.BLOCK

    def read(
        self, values: Array | Mask, origin: IndexPoints, steps: Array, shape: tuple[int, ...]
    ) -> Image:
        """Interpolate `values` (rows, columns) on a grid of the frame, as `resample` takes one."""
        to_places = np.linalg.inv(self.square.steps) / sights.BLOCK
        return resample(values, self.places_of(origin), steps @ to_places, shape)


def turned_pictures(pictures: Image, turns: Sequence[tuple[int, bool]]) -> Image:
    """Stack `pictures` (n, side, side) after each of `turns`: some quarter turns, and a mirror."""
    stacks = []
    for quarters, is_mirrored in turns:
        turned = np.rot90(pictures, quarters, (1, 2))
        stacks.append(turned[..., ::-1] if is_mirrored else turned)
    return np.vstack(stacks)


def turned_back(outputs: Array, turns: Sequence[tuple[int, bool]]) -> Array:
    """Return the mean of the outputs for `turned_pictures`, as if none had been turned."""
    total = np.zeros_like(outputs[: len(outputs) // len(turns)])
    for answer, (quarters, is_mirrored) in zip(np.split(outputs, len(turns)), turns, strict=True):
        back = np.linalg.matrix_power(np.array([[0, -1], [1, 0]]), quarters)
        if is_mirrored:
            answer = answer[:, :, ::-1]
            back = np.diag([1, -1]) @ back
        answer = np.rot90(answer, -quarters, (1, 2)).copy()
        for vector in (sights.AXIS, sights.BEAM):
            answer[..., vector] = answer[..., vector] @ back
        total += answer
    return total / len(turns)
