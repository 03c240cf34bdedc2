"""Simulated pictures for the built-in network, imaged straight onto its grid."""

import numpy as np
from scipy import ndimage

from napari_trusseg.methods.learned.pictures import PICTURE_MM, SIDE, as_truth
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.sampling import grid_points
from napari_trusseg.phantom.anatomy import END_FIRE_DEGREES
from napari_trusseg.phantom.sampler import Sampler
from napari_trusseg.phantom.study import Study

_FINE_MM = PICTURE_MM[0, 0] - 0.25 + grid_points((2 * SIDE, 2 * SIDE)) / 2
_DECOYS = 0.04  # share of pictures that are no scan at all


def training_sample(seed: int) -> tuple[Array, Array, bool]:
    """Return an 8-bit picture, its truth, and whether a user might take it as a single frame.

    The others are a volume's slices near the gland's ends, and beyond them.
    """
    rng = np.random.default_rng(seed)
    study = Study.draw(Sampler(rng, min(rng.uniform(0.1, 2.5), 1)))
    fan, radii, centre = study.fan, study.anatomy.gland.radii, study.anatomy.centre
    # An uncalibrated scan is sized by its depth, and a probe may be found a little off.
    zoom = np.clip(fan.depth / 60 * rng.uniform(0.8, 1.1), 0.6, 1.2) if rng.random() < 0.4 else 1
    points = zoom * _FINE_MM + rng.normal(0, 1, 2)
    along = rng.uniform(-1, 1, 1) * rng.choice([0.65, 1.1, 2.4], p=[0.4, 0.42, 0.18])
    (pixels,), (gland,), in_view = study.slices(points, along * radii[0])
    if is_decoy := rng.random() < _DECOYS:
        pixels, gland = _decoy(rng) * (in_view | (rng.random() < 0.5)), np.zeros_like(gland)
    if rng.random() < (0.7 if fan.opening > END_FIRE_DEGREES else 0.3):  # the screen cuts the fan
        pixels *= points[..., 0] < max(fan.depth * rng.uniform(0.8, 1), centre[1] + radii[1])
        pixels *= points[..., 0] > -rng.uniform(4, 20)
        pixels *= np.abs(points[..., 1]) < abs(centre[2]) + radii[2] + rng.uniform(2, 40)
    pixels, gland = (a.reshape(SIDE, 2, SIDE, 2).mean(axis=(1, 3)) for a in (pixels, gland))
    return np.rint(pixels).astype(np.uint8), as_truth(gland), is_decoy or bool(abs(along[0]) < 0.75)


def _decoy(rng: np.random.Generator) -> Array:
    """Return noise, clouds or patches with sharp edges."""
    white = rng.normal(size=(2, 2 * SIDE, 2 * SIDE))
    clouds = ndimage.gaussian_filter(white[0], np.exp(rng.uniform(-1, 2.5) + rng.normal(0, 0.4, 2)))
    clouds /= clouds.std()
    if rng.random() < 0.5:
        clouds = np.sin(np.round(clouds * rng.uniform(0.5, 2)) * rng.uniform(1, 5))
    grey = 0.5 + rng.uniform(0, 0.3) * clouds + rng.uniform(0, 0.2) * white[1]
    return (255 * grey.clip(0, 1)).astype(np.uint8)
