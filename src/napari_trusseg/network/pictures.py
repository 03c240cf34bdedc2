"""Grey pictures as a network's input, and random changes to their look."""

from functools import cache

import numpy as np

from napari_trusseg.numerics.arrays import Array, Image
from napari_trusseg.numerics.jit import as_input, kernel
from napari_trusseg.numerics.sampling import blur

WHITE = 255
"""The brightest pixel of a picture to learn from, and a probability of 1 in its truth."""

# These centre and scale the channels to about -1 to 1. Trained weights depend on them.
_GREY_GAIN, _GREY_OFFSET = 3, 1.5
_DARKEST = 0.05  # added before the logarithm

# The standard deviation of each change of look, at a strength of 1.
_LOG_GAMMA = 0.37
_GREY_MAP = 0.08  # height of a wave that is added to the grey map
_LOG_SHADING = 0.3
_SHARPNESS = 0.7  # share of the finest detail that is added or taken away
_LOG_GRAIN = 0.06

_DETAIL_PIXELS = 0.8  # the sigma of the blur that takes the finest detail away
_GREY_MAP_RADIANS = (4, 12)  # of that wave, from black to white
_BLACK = 1e-3  # darker pixels lie outside the view, and stay black
_KNOTS = 6  # each way, of a smooth field
_KNOT_SPREAD = 1.2  # twice the variance of a knot's Gaussian, in knots


def as_channels(pictures: Image, places: Array) -> Array:
    """Fold square blocks of `pictures` (n, side, side), in which black is 0, into channels.

    `places` (rows, columns, k) says where each block lies. A block's channels are its pixels, the
    logarithm of their mean, and those. The pictures' gain does not matter.
    """
    rows, columns, extra = places.shape
    assert pictures.shape[1] == pictures.shape[2]  # or the kernel would overrun them
    in_block = (pictures.shape[1] // rows) ** 2
    channels = np.empty((len(pictures), rows, columns, in_block + 1 + extra), np.float32)
    means = np.empty(channels.shape[:3], np.float32)
    _fold(as_input(pictures, np.float32), as_input(places, np.float32), channels, means)
    channels[..., in_block] = np.log(np.maximum(means, 0) + _DARKEST) + 1
    return channels


@kernel
def _fold(pictures: Image, places: Array, channels: Array, means: Array) -> None:
    """Fill all `channels` but the logarithm's, which NumPy takes faster of the blocks' `means`."""
    count, side, _ = pictures.shape
    rows, columns, extra = places.shape
    block = side // rows
    for n in range(count):
        # The gain is a measure of the bright parts, which the black around the fan does not sway.
        squares, fourth_powers = 1e-60, 1e-120
        for i in range(side):
            for j in range(side):
                square = np.float64(pictures[n, i, j]) * pictures[n, i, j]
                squares += square
                fourth_powers += square * square
        scale = np.float32(np.sqrt(squares / fourth_powers))
        for i in range(rows):
            for j in range(columns):
                place = channels[n, i, j]
                total = np.float32(0)
                for k in range(block):
                    for m in range(block):
                        grey = scale * pictures[n, block * i + k, block * j + m]
                        place[block * k + m] = _GREY_GAIN * grey - _GREY_OFFSET
                        total += grey
                means[n, i, j] = total / np.float32(block * block)
                for k in range(extra):
                    place[block * block + 1 + k] = places[i, j, k]


def relit(pictures: Image, rng: np.random.Generator, strength: float, ways: int) -> Image:
    """Change the sharpness, grey map, gamma, grain and shading of `pictures` (n, side, side).

    They change in so many `ways`: 1, or one for each. White is then about 1.
    """
    count, side, _ = pictures.shape
    draws = np.float32(strength) * rng.standard_normal((4, ways, 1, 1), np.float32)
    sharpness, grey_map, gamma, grain = draws
    brightest = pictures.reshape(ways, -1).max(axis=1)[:, None, None]
    pictures = pictures / (brightest + np.float32(1e-30))
    detail = pictures - blur(pictures, _DETAIL_PIXELS)
    pictures = np.maximum(pictures + np.maximum(_SHARPNESS * sharpness, -1) * detail, 0)
    pictures += _GREY_MAP * grey_map * np.sin(pictures * rng.uniform(*_GREY_MAP_RADIANS))

    logarithm = np.exp(_LOG_GAMMA * gamma) * np.log(np.maximum(pictures, _BLACK))
    start = rng.integers(side**2)
    noise = _white_noise((count + 1) * side**2)[start : start + pictures.size]
    logarithm += _LOG_GRAIN * grain * noise.reshape(pictures.shape)
    logarithm += np.float32(strength * _LOG_SHADING) * smooth_fields(rng, ways, side)
    return np.exp(logarithm) * (pictures > _BLACK)


def smooth_fields(rng: np.random.Generator, count: int, side: int) -> Image:
    """Return smooth random images (count, side, side) of deviation 1."""
    knots = rng.standard_normal((count, _KNOTS, _KNOTS), np.float32)
    return _bumps(side) @ knots @ _bumps(side).T


@cache
def _bumps(side: int) -> Array:
    """Return the weight (side, knot) of each knot along a row."""
    places = np.linspace(0, _KNOTS - 1, side)
    bumps = np.exp(-((places[:, None] - np.arange(_KNOTS)) ** 2) / _KNOT_SPREAD)
    return (bumps / np.linalg.norm(bumps, axis=1, keepdims=True)).astype(np.float32)


@cache
def _white_noise(size: int) -> Array:
    """Return noise to cut each draw's grain from, which is faster than drawing it anew."""
    return np.random.default_rng(0).standard_normal(size, np.float32)
