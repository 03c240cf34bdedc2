"""Endless variations of a few outlined pictures."""

import numpy as np
from scipy import ndimage

from napari_trusseg.methods.learned.pictures import PICTURE_MM, SIDE, network_input
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.sampling import sample
from napari_trusseg.shapes.alignment import plane_rotation

_AT_ONCE = 4
# The deviation of each change:
_SIZE, _PROPORTION, _TILT_DEGREES, _SHIFT_MM, _BEND_MM = 0.09, 0.05, 5.0, 1.4, 2.5
_GAMMA, _GREY_MAP, _SHADING, _SHARPNESS, _GRAIN = 0.37, 0.08, 0.3, 0.7, 0.06

_KNOTS = 6
_BUMPS = np.exp(-((np.linspace(0, _KNOTS - 1, SIDE)[:, None] - np.arange(_KNOTS)) ** 2) / 1.2)
_BUMPS = (_BUMPS / np.linalg.norm(_BUMPS, axis=1, keepdims=True)).astype(np.float32)
_NOISE = np.random.default_rng(0).standard_normal((_AT_ONCE, 2 * SIDE, 2 * SIDE), np.float32)


def draw_examples(
    pictures: Array, truths: Array, strength: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return the input and the true answer for a few of `pictures`, mirrored, warped and relit."""
    chosen = list(
        zip(rng.integers(len(pictures), size=_AT_ONCE), _warps(strength, rng), strict=True)
    )
    images = np.array([sample(pictures[number], places) for number, places in chosen])
    answers = [sample(truths[n], (at[::2, ::2] + at[1::2, 1::2]) / 2) for n, at in chosen]
    return network_input(_relit(images, strength, rng)), np.array(answers) / 255


def _smooth_noise(rng: np.random.Generator, *shape: int) -> Array:
    return _BUMPS @ rng.standard_normal((*shape, _KNOTS, _KNOTS), np.float32) @ _BUMPS.T


def _warps(strength: float, rng: np.random.Generator) -> Array:
    """Return where to read each pixel (n, SIDE, SIDE, 2) of a picture."""

    def normal(deviation: float, *shape: int) -> Array:
        return rng.normal(0, strength * deviation, (_AT_ONCE, *shape))

    scales = np.exp(normal(_SIZE, 1, 1) + normal(_PROPORTION, 1, 2))
    scales[..., 1] *= rng.choice([-1, 1], (_AT_ONCE, 1))
    places = PICTURE_MM.reshape(-1, 2) @ (plane_rotation(normal(_TILT_DEGREES)) * scales)
    places = places.reshape(_AT_ONCE, SIDE, SIDE, 2)
    for axis in range(2):
        shift = normal(_SHIFT_MM, 1, 1) - PICTURE_MM[0, 0, axis]
        places[..., axis] += strength * _BEND_MM * _smooth_noise(rng, _AT_ONCE) + shift
    return places


def _relit(images: Array, strength: float, rng: np.random.Generator) -> Array:
    """Change each image's sharpness, grey map, shading and grain, as another scanner might."""
    sharpness, grey_map, gamma, grain = strength * rng.standard_normal(
        (4, _AT_ONCE, 1, 1), np.float32
    )
    images = images / (images.max(axis=(1, 2), keepdims=True) + 1e-30)
    detail = images - ndimage.uniform_filter(images, 3, axes=(1, 2))
    images = np.maximum(images + np.maximum(_SHARPNESS * sharpness, -1) * detail, 0)
    images += _GREY_MAP * grey_map * np.sin(images * rng.uniform(4, 12))
    logarithm = np.exp(_GAMMA * gamma) * np.log(np.maximum(images, 1e-3))
    row, column = rng.integers(SIDE, size=2)
    logarithm += _GRAIN * grain * _NOISE[:, row : row + SIDE, column : column + SIDE]
    return np.exp(logarithm + strength * _SHADING * _smooth_noise(rng, _AT_ONCE)) * (images > 1e-3)
