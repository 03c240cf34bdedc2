"""Telling a smoothed or JPEG mask of one region from a map of labels, and from a grey scan.

*White* is the value inside the region, and a *shade* is any value between that and 0.
"""

import numpy as np
from scipy import ndimage

from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Image, Mask
from napari_trusseg.shapes.regions import box_of

_DIMMEST_WHITE = 64  # a mask whose values all stay under this holds label numbers
_MOST_LABELS = 3  # a lossless mask with no more values than this, besides 0, is not smoothed
_NOISE = 0.1  # share of white; smaller differences are ignored

# A plateau is white over at least this share of the pixels that are brighter than half. Its level
# is a quantile of those pixels, since ringing overshoots it.
_PLATEAU_SHARE = 0.5
_PLATEAU_QUANTILE = 0.9

# Smoothing across a few thick slices leaves no plateau. White is then the largest value of 8 or
# 16 bits, if the peak reaches this share of it.
_FULL_SCALES = (255, 65535)
_LOWEST_PEAK = 0.8

# A line through a smooth region rises to its peak and falls, once. Lines that rise and fall more
# than this many times as far, on average, run through speckle.
_ROUGHEST = 1.5
_ENOUGH_VALUES = 2**20  # to tell that by; of a larger image, only some lines are followed

# Flat grey patches of this many pixels a side are a second region, if they make up this share of
# the white one.
_PATCH_PIXELS = 5
_SECOND_REGION_SHARE = 0.05


def white_of_smoothed(values: Image, present: list[float], is_lossy: bool) -> float | None:
    """Return the value inside a mask of one region with a soft edge, or None for any other image.

    `present` lists the distinct `values` other than 0, in rising order.
    """
    has_shades = len(present) > (1 if is_lossy else _MOST_LABELS)
    if not has_shades or present[-1] < _DIMMEST_WHITE:
        return None
    darkest = values.min()
    values = values[box_of(values != 0)]
    is_bright = values > present[-1] / 2
    white = _white_of_plateau(values[is_bright]) or _white_of_hill(values)
    if white is None or darkest > white / 2:  # a mask has a background
        return None

    is_ramp = _ramps_across_slices(values)
    if _shades_are_labels(values, white, is_ramp, is_lossy):
        return None
    second_region = _flat_grey(values, white) & ~is_ramp
    if second_region.sum() > _SECOND_REGION_SHARE * is_bright.sum():
        raise TrussegError(
            "The mask has several regions whose values were blurred, as JPEG does. Save it as PNG."
        )
    return white


def _white_of_plateau(bright_values: Image) -> float | None:
    white = float(np.quantile(bright_values, _PLATEAU_QUANTILE, method="higher"))
    has_plateau = np.mean(bright_values >= (1 - _NOISE) * white) >= _PLATEAU_SHARE
    return white if has_plateau else None


def _white_of_hill(values: Image) -> float | None:
    """Return the full scale, if the values rise smoothly to one peak that comes near it."""
    peak = values.max()
    scales = [scale for scale in _FULL_SCALES if _LOWEST_PEAK * scale <= peak <= scale]
    if not scales:
        return None
    stride = 1 + int(np.sqrt(values.size / _ENOUGH_VALUES))
    for axis in range(values.ndim):
        sparse = (slice(None, None, stride),) * (values.ndim - 1)
        lines = np.moveaxis(values, axis, -1)[sparse].astype(np.float32)
        rise_and_fall = np.abs(np.diff(lines, prepend=0, append=0)).sum()
        if rise_and_fall > _ROUGHEST * 2 * lines.max(axis=-1).sum():
            return None
    return float(scales[0])


def _ramps_across_slices(values: Image) -> Mask:
    """Mark the pixels whose value lies strictly between those in the slices on either side.

    Smoothing across thick slices gives such pixels one shade over a whole area of a slice.
    """
    if values.ndim < 3:
        return np.zeros(values.shape, bool)
    padded = np.pad(values, [(1, 1), (0, 0), (0, 0)])
    before = padded[:-2]
    after = padded[2:]
    return (np.minimum(before, after) < values) & (values < np.maximum(before, after))


def _shades_are_labels(values: Image, white: float, is_ramp: Mask, is_lossy: bool) -> bool:
    """Tell whether most shades cover areas, as labels do."""
    is_shade = (values > 0) & (values < (1 - _NOISE) * white)
    is_visible = is_shade & (values > _NOISE * white)
    # Dim values are noise in a lossy file, but may be the labels 1, 2 and 3 in any other.
    is_judged = is_visible if is_lossy or is_visible.any() else is_shade

    corner = values[..., :-1, :-1]
    is_solid = (corner == values[..., 1:, :-1]) & (corner == values[..., :-1, 1:])
    is_solid &= ~is_ramp[..., :-1, :-1]
    judged = is_solid[is_judged[..., :-1, :-1]]
    return bool(judged.size and judged.mean() > 0.5)


def _flat_grey(values: Image, white: float) -> Mask:
    """Mark the pixels that are about half white, and amid a flat patch of their slice."""
    patch = (1,) * (values.ndim - 2) + (_PATCH_PIXELS, _PATCH_PIXELS)
    is_flat = ndimage.morphological_gradient(values.astype(np.float32), patch) < _NOISE * white
    is_grey = (values > white / 4) & (values < 3 * white / 4)
    return is_flat & is_grey
