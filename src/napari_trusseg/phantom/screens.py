"""Endless screens that show the simulated pictures, for the built-in networks to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from napari_trusseg.network.fitting import Errors
from napari_trusseg.network.pictures import WHITE, relit
from napari_trusseg.numerics.arrays import Array, Image, MmPoints
from napari_trusseg.numerics.sampling import blur, grid_points, resample, sample
from napari_trusseg.phantom.clutter import draw_clutter
from napari_trusseg.phantom.fans import Fan, Strip
from napari_trusseg.probe import sights
from napari_trusseg.shapes.alignment import plane_rotation

_AT_ONCE = 8  # screens in one draw
_OVERLAYS = 1500  # of each zoom
_CROP_ZOOM = 2.5  # of the refiner's pictures, against a whole screen
_CLUTTERED_SCREENS, _CLUTTERED_CROPS = 0.65, 0.3
_LIFTED_SHARE = 0.3  # of the pictures, whose black is grey
_WHOLE_SHARE = 0.35  # of the screens, which are seen whole and any way round
_TILTED_SHARE = 0.4  # of those. The others are turned by quarters.
_LINEAR_SHARES = (0.55, 0.15)  # the same two for a linear array, whose top is hard to tell
_CLOSE_SHARE = 0.12  # of the screens, which are seen close round the gland
_UPRIGHT_DEGREES = 7  # deviation of the tilt that is left once a screen is turned upright
_LOG_ASPECT = 0.07
_NEAR_PROBE_PIXELS = 12  # the range matters most within about this

_WEIGHTS = np.zeros(sights.OUTPUTS, np.float32)
_WEIGHTS[[sights.GLAND, sights.VIEW]] = 3, 0.7
_WEIGHTS[[sights.PRESENT, sights.SAGITTAL, sights.LINEAR]] = 0.5, 0.25, 0.15
_WEIGHTS[sights.AXIS], _WEIGHTS[sights.BEAM], _WEIGHTS[sights.RANGE] = 0.15, 0.15, 0.5


@cache
def _overlays(side: int, zoom: float) -> Image:
    rngs = (np.random.default_rng([side, number]) for number in range(_OVERLAYS))
    return np.array([draw_clutter(rng, side, zoom) for rng in rngs])


def screened_crops(pictures: Image, rng: np.random.Generator, ways: int) -> Image:
    """Draw over the refiner's pictures as a scanner might."""
    return _screened(pictures, rng, ways, _CROP_ZOOM, _CLUTTERED_CROPS)


def _screened(
    pictures: Image, rng: np.random.Generator, ways: int, zoom: float, share: float
) -> Image:
    """Lift the black of some pictures, and lay clutter over a `share` of them."""
    overlays = _overlays(pictures.shape[-1], zoom)
    for group in np.split(pictures, ways):
        white = group.max() * rng.uniform(0.8, 1.6) + 1e-3
        if rng.random() < _LIFTED_SHARE:
            only_in_view = rng.random() < 0.5
            group += white * rng.uniform(0, 0.15) * ((group > 0) if only_in_view else 1)
        if rng.random() < share:
            overlay = overlays[rng.integers(_OVERLAYS), :, :: rng.choice([-1, 1])]
            hidden, added = overlay[..., :: rng.choice([-1, 1])] / np.float32(WHITE)
            group *= 1 - hidden
            group += np.float32(white) * added
    return pictures


@dataclass(frozen=True, eq=False)
class Screens:
    """Draws the finder's training examples from records of `training_samples.FRAME`.

    Attributes
    ----------
    records : sequence of arrays
        A draw takes equally many from each.
    log_widest : float
        The logarithm of how many times as wide as its view a screen may be.
    presence : float
        A factor on the loss for whether there is a gland.
    """

    records: Sequence[Array]
    log_widest: float = 0.9
    presence: float = 1.0

    def __call__(self, rng: np.random.Generator) -> tuple[Array, Errors]:
        """Return the input for a few screens, and their loss."""
        each = _AT_ONCE // len(self.records)
        drawn = [own[n] for own in self.records for n in rng.integers(len(own), size=each)]
        shown = [_show(record, rng, self.log_widest) for record in drawn]
        pictures, truths, weights = map(np.array, zip(*shown, strict=True))
        weights[..., sights.PRESENT] *= self.presence
        pictures = relit(pictures, rng, strength=1, ways=_AT_ONCE)
        pictures = _screened(pictures, rng, _AT_ONCE, 1.0, _CLUTTERED_SCREENS)
        return sights.channels(pictures), sights.Lesson(truths, weights).errors


def _show(record: Array, rng: np.random.Generator, log_widest: float) -> tuple[Image, Array, Array]:
    """Put one view on a screen. Return the picture, and its truths and their weights."""
    centre, to_mm = _draw_placement(record, rng, log_widest)
    corner = centre - (sights.SIDE - 1) / 2 * to_mm.sum(axis=0)
    origin = (corner - record["corner"]) / record["pixel_mm"]
    picture = resample(record["overview"], origin, to_mm / record["pixel_mm"], (sights.SIDE,) * 2)

    points = corner + sights.PLACES @ to_mm
    fan = (Strip if record["is_linear"] else Fan)(*record["fan"])
    degrees, ranges = fan.polar(points)
    truths = np.empty((*ranges.shape, sights.OUTPUTS), np.float32)
    # The gland and the view are read at 2 x 2 points of each block, and then softened.
    finer = corner + _finer_places() @ to_mm
    low, high = record["screen"]
    on_screen = (finer >= low) & (finer <= high)
    in_view = fan.holds(*fan.polar(finer)) & on_screen[..., 0] & on_screen[..., 1]
    gland = sample(record["gland"], (finer - record["corner"]) / (2 * record["pixel_mm"]) - 0.25)
    soft = blur(np.array([gland / WHITE, in_view]), sigma=0.6)
    soft = (soft[:, ::2] + soft[:, 1::2]) / 2
    truths[..., sights.GLAND], truths[..., sights.VIEW] = (soft[..., ::2] + soft[..., 1::2]) / 2
    truths[..., sights.PRESENT] = record["presence"]
    truths[..., sights.SAGITTAL] = record["is_sagittal"]
    truths[..., sights.LINEAR] = record["is_linear"]

    to_pixels = np.linalg.inv(to_mm)
    beams = (fan.points(degrees, ranges + 1) - points) @ to_pixels
    pixels_per_mm = np.sqrt(beams[..., 0] ** 2 + beams[..., 1] ** 2)
    range_pixels = np.maximum(ranges, 0) * pixels_per_mm
    truths[..., sights.AXIS] = to_pixels[0] / np.linalg.norm(to_pixels[0])
    truths[..., sights.BEAM] = beams / pixels_per_mm[..., None]
    truths[..., sights.RANGE] = np.sqrt(range_pixels / sights.RANGE_UNIT)
    return picture, truths, _weights(record, truths, range_pixels)


@cache
def _finer_places() -> Array:
    step = sights.BLOCK // 2
    return step * grid_points((sights.SIDE // step,) * 2) + (step - 1) / 2


def _weights(record: Array, truths: Array, range_pixels: Array) -> Array:
    """Score the geometry only in view, and the gland only where there is one."""
    in_view = truths[..., sights.VIEW]
    in_view = in_view / max(in_view.mean(), 0.15) / 2  # so that a small view counts as a large one
    weights = in_view[..., None] * _WEIGHTS
    weights[..., sights.VIEW] = _WEIGHTS[sights.VIEW]
    weights[..., sights.GLAND] = _WEIGHTS[sights.GLAND] * record["presence"]
    weights[..., sights.PRESENT] *= record["presence"] != 0.5
    weights[..., sights.SAGITTAL] *= record["presence"]
    near_probe = 0.3 + 2 * np.exp(-range_pixels / _NEAR_PROBE_PIXELS)
    weights[..., sights.RANGE] *= near_probe
    return weights


def _draw_placement(
    record: Array, rng: np.random.Generator, log_widest: float
) -> tuple[MmPoints, Array]:
    """Return the point at a screen's centre, and the mm (2, 2) of a step down it and across it."""
    centre = record["screen"].mean(axis=0)
    extent = np.ptp(record["screen"], axis=0)
    choice = rng.random()
    degrees = rng.normal(0, _UPRIGHT_DEGREES) * rng.integers(2)
    whole, tilted = _LINEAR_SHARES if record["is_linear"] else (_WHOLE_SHARE, _TILTED_SHARE)
    if choice < whole:
        degrees = 90 * rng.integers(4) + (rng.random() < tilted) * rng.uniform(-45, 45)
        side_mm = extent.max() * np.exp(rng.triangular(-0.1, 0.1, log_widest))
    elif choice < whole + _CLOSE_SHARE and record["presence"] == 1:
        centre = record["centre"]
        side_mm = min(record["radius"] * rng.uniform(4, 7), extent.max() * 1.2)
        extent = np.full(2, 0.85 * side_mm)
    else:
        side_mm = extent.max() * np.exp(rng.triangular(-0.12, 0.04, 0.3))
    room = np.maximum(side_mm - extent, 0) / 2 + 0.03 * side_mm
    centre = centre + room * rng.triangular(-1, 0, 1, 2)
    scales = np.exp(rng.normal(0, _LOG_ASPECT) * np.array([0.5, -0.5])) * [1, rng.choice([-1, 1])]
    return centre, side_mm / sights.SIDE * plane_rotation(degrees) * scales
