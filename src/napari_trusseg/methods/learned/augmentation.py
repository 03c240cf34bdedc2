"""Endless variations of a few outlined pictures, as other patients and scanners might give."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from napari_trusseg.methods.learned.pictures import WHITE, Window
from napari_trusseg.numerics.arrays import Array, Image, IndexPoints
from napari_trusseg.numerics.sampling import sample
from napari_trusseg.shapes.alignment import plane_rotation

_AT_ONCE = 4  # pictures in one draw

# The standard deviation of each change of shape, at a strength of 1.
_LOG_SIZE = 0.09
_LOG_PROPORTION = 0.05
_TILT_DEGREES = 5.0
_SHIFT_MM = 1.4
_BEND_MM = 2.5

# The same for each change of look.
_LOG_GAMMA = 0.37
_GREY_MAP = 0.08  # height of a wave that is added to the grey map
_LOG_SHADING = 0.3
_SHARPNESS = 0.7  # share of the finest detail that is added or taken away
_LOG_GRAIN = 0.06

_GREY_MAP_RADIANS = (4, 12)  # of that wave, from black to white
_BLACK = 1e-3  # darker pixels lie outside the view, and stay black
_KNOTS = 6  # each way, of the smooth fields that bend and shade a picture
_KNOT_SPREAD = 1.2  # twice the variance of a knot's Gaussian, in knots


@dataclass(frozen=True, eq=False)
class Augmenter:
    """Draws training examples.

    Attributes
    ----------
    window : Window
    pictures, truths : (n, side, side) arrays
    strength : float
        A factor on every change.
    """

    window: Window
    pictures: Image
    truths: Image
    strength: float

    def __call__(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return the input and the true answer for a few pictures, mirrored, warped and relit."""
        numbers = rng.integers(len(self.pictures), size=_AT_ONCE)
        images, answers = [], []
        for number, places in zip(numbers, self._warps(rng), strict=True):
            block_centres = (places[::2, ::2] + places[1::2, 1::2]) / 2
            images.append(sample(self.pictures[number], places))
            answers.append(sample(self.truths[number], block_centres))
        relit = self._relit(np.array(images), rng)
        return self.window.channels(relit), np.array(answers) / WHITE

    def _warps(self, rng: np.random.Generator) -> IndexPoints:
        """Return where to read each pixel (n, side, side, 2) of a picture."""

        def normal(deviation: float, *shape: int) -> Array:
            return rng.normal(0, self.strength * deviation, (_AT_ONCE, *shape))

        grid = self.window.grid
        scales = np.exp(normal(_LOG_SIZE, 1, 1) + normal(_LOG_PROPORTION, 1, 2))
        scales[..., 1] *= rng.choice([-1, 1], (_AT_ONCE, 1))
        places = grid.reshape(-1, 2) @ (plane_rotation(normal(_TILT_DEGREES)) * scales)
        places = places.reshape(_AT_ONCE, *grid.shape)
        for axis in range(2):
            shift = normal(_SHIFT_MM, 1, 1) - grid[0, 0, axis]
            places[..., axis] += self.strength * _BEND_MM * self._smooth_fields(rng) + shift
        places /= self.window.pixel_mm
        return places

    def _relit(self, images: Image, rng: np.random.Generator) -> Image:
        """Change each image's sharpness, grey map, gamma, grain and shading."""
        draws = self.strength * rng.standard_normal((4, _AT_ONCE, 1, 1), np.float32)
        sharpness, grey_map, gamma, grain = draws
        images = images / (images.max(axis=(1, 2), keepdims=True) + 1e-30)
        detail = images - ndimage.uniform_filter(images, 3, axes=(1, 2))
        images = np.maximum(images + np.maximum(_SHARPNESS * sharpness, -1) * detail, 0)
        images += _GREY_MAP * grey_map * np.sin(images * rng.uniform(*_GREY_MAP_RADIANS))

        side = self.window.side
        logarithm = np.exp(_LOG_GAMMA * gamma) * np.log(np.maximum(images, _BLACK))
        row, column = rng.integers(side, size=2)
        logarithm += _LOG_GRAIN * grain * self._grain[:, row : row + side, column : column + side]
        shading = self.strength * _LOG_SHADING * self._smooth_fields(rng)
        return np.exp(logarithm + shading) * (images > _BLACK)

    def _smooth_fields(self, rng: np.random.Generator) -> Image:
        """Return a smooth random image of deviation 1 for each picture."""
        knots = rng.standard_normal((_AT_ONCE, _KNOTS, _KNOTS), np.float32)
        return self._bumps @ knots @ self._bumps.T

    @cached_property
    def _bumps(self) -> Array:
        """The weight (side, knot) of each knot along a row."""
        places = np.linspace(0, _KNOTS - 1, self.window.side)
        bumps = np.exp(-((places[:, None] - np.arange(_KNOTS)) ** 2) / _KNOT_SPREAD)
        return (bumps / np.linalg.norm(bumps, axis=1, keepdims=True)).astype(np.float32)

    @cached_property
    def _grain(self) -> Image:
        """White noise to cut each draw's grain from, which is faster than drawing it anew."""
        side = 2 * self.window.side
        return np.random.default_rng(0).standard_normal((_AT_ONCE, side, side), np.float32)
