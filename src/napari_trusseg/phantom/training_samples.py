"""Simulated pictures for the built-in network, imaged straight onto its grid."""

import numpy as np
from scipy import ndimage

from napari_trusseg.methods.learned.pictures import WHITE, WINDOW
from napari_trusseg.numerics.arrays import Image, Mask, MmPoints
from napari_trusseg.numerics.sampling import grid_points
from napari_trusseg.phantom.anatomy import END_FIRE_DEGREES
from napari_trusseg.phantom.sampler import Sampler
from napari_trusseg.phantom.study import Study

# A picture is imaged twice as finely as it is kept, and then averaged.
_FINE_SHAPE = (2 * WINDOW.side, 2 * WINDOW.side)
_FINE_MM = WINDOW.grid[0, 0] + WINDOW.pixel_mm * (grid_points(_FINE_SHAPE) / 2 - 0.25)

_DIFFICULTIES = (0.1, 2.5)  # drawn from this range and cut at 1, so most have the whole range
_UNCALIBRATED = 0.4  # share of pictures that are sized by their depth
_USUAL_DEPTH_MM = 60
_PROBE_ERROR_MM = 1  # deviation of where the probe is found
_REACHES = (0.65, 1.1, 2.4)  # of a slice from the middle, in the gland's half lengths
_REACH_SHARES = (0.4, 0.42, 0.18)
_FRAME_REACH = 0.75  # within which a user might take a slice as a single frame
_DECOYS = 0.04  # share of pictures that are no scan at all
_CUT_END_FIRE, _CUT_SIDE_FIRE = 0.7, 0.3  # share of pictures whose fan the screen cuts


def training_sample(seed: int) -> tuple[Image, Image, bool]:
    """Return an 8-bit picture, its truth, and whether a user might take it as a single frame.

    The others are a volume's slices near the gland's ends, and beyond them.
    """
    rng = np.random.default_rng(seed)
    study = Study.draw(Sampler(rng, min(rng.uniform(*_DIFFICULTIES), 1)))
    zoom = 1.0
    if rng.random() < _UNCALIBRATED:
        zoom = np.clip(study.fan.depth / _USUAL_DEPTH_MM * rng.uniform(0.8, 1.1), 0.6, 1.2)
    points = zoom * _FINE_MM + rng.normal(0, _PROBE_ERROR_MM, 2)
    along = rng.uniform(-1, 1, 1) * rng.choice(_REACHES, p=_REACH_SHARES)
    (pixels,), (gland,), in_view = study.slices(points, along * study.anatomy.gland.radii[0])

    is_decoy = rng.random() < _DECOYS
    if is_decoy:
        pixels = _decoy(rng)
        fills_screen = rng.random() < 0.5
        pixels = pixels * (in_view | fills_screen)
        gland = np.zeros_like(gland)
    is_end_fire = study.fan.opening > END_FIRE_DEGREES
    if rng.random() < (_CUT_END_FIRE if is_end_fire else _CUT_SIDE_FIRE):
        pixels = pixels * _screen(study, points, rng)

    is_frame = is_decoy or bool(abs(along[0]) < _FRAME_REACH)
    return np.rint(_halved(pixels)).astype(np.uint8), WINDOW.as_truth(_halved(gland)), is_frame


def _screen(study: Study, points: MmPoints, rng: np.random.Generator) -> Mask:
    """Return which points lie on a screen that cuts the fan, but not the gland."""
    _, centre_depth, centre_lateral = study.anatomy.centre
    _, half_height, half_width = study.anatomy.gland.radii
    far = max(study.fan.depth * rng.uniform(0.8, 1), centre_depth + half_height)
    near = -rng.uniform(4, 20)
    side = abs(centre_lateral) + half_width + rng.uniform(2, 40)
    depth, lateral = np.moveaxis(points, -1, 0)
    return (depth < far) & (depth > near) & (np.abs(lateral) < side)


def _decoy(rng: np.random.Generator) -> Image:
    """Return noise, clouds or patches with sharp edges."""
    for_clouds, grain = rng.normal(size=(2, *_FINE_SHAPE))
    cloud_sizes = np.exp(rng.uniform(-1, 2.5) + rng.normal(0, 0.4, 2))
    clouds = ndimage.gaussian_filter(for_clouds, cloud_sizes)
    clouds /= clouds.std()
    if rng.random() < 0.5:
        patches = np.round(clouds * rng.uniform(0.5, 2))
        clouds = np.sin(patches * rng.uniform(1, 5))
    grey = 0.5 + rng.uniform(0, 0.3) * clouds + rng.uniform(0, 0.2) * grain
    return (WHITE * grey.clip(0, 1)).astype(np.uint8)


def _halved(fine: Image) -> Image:
    return fine.reshape(WINDOW.side, 2, WINDOW.side, 2).mean(axis=(1, 3))
