"""The gland's longest chords: from side to side, from front to back, and along the probe."""

from itertools import combinations_with_replacement

import numpy as np
from scipy import ndimage

from napari_trusseg.numerics.arrays import Array, IndexPoints, Mask
from napari_trusseg.numerics.sampling import grid_points, sample
from napari_trusseg.probe.geometry import Probe, ScanPlane, across, basis_of
from napari_trusseg.probe.view import View
from napari_trusseg.shapes.regions import box_of

# The fit uses the chords that are at least this share as long as the longest.
_NEAR_LONGEST_SHARE = 0.75
# It also uses those that are up to this many pixels shorter. Between coarse slices, the share alone
# would leave too few different lengths to show a curve.
_NEAR_LONGEST_PIXELS = 5
# Where a scan cuts the gland off flat, over this share of those chords are the longest, and the fit
# misses them by more than rounding explains. It is then not used.
_FLAT_SHARE = 0.4
_ROUNDING_PIXELS = 0.7
_TIE_BREAK_SIGMA_PIXELS = 2  # of the neighbourhood that decides between equally long chords


def place_calipers(mask: Mask, view: View, aspect: Array) -> dict[str, IndexPoints]:
    """Return the two ends (2, ndim) of the "width", the "height" and the "length".

    A transverse frame has no length, and a sagittal one no width.
    """
    if not mask.any():
        return {}
    probe = view.probe
    across_probe = "length" if view.plane is ScanPlane.SAGITTAL else "width"
    if probe.tilt and mask.ndim == 2:
        return dict(zip(("height", across_probe), _tilted_chords(mask, probe, aspect), strict=True))
    axes = {
        across_probe: _array_axis(across(probe.axis), probe, mask.ndim),
        "height": _array_axis(probe.axis, probe, mask.ndim),
    }
    if mask.ndim == 3:
        axes["length"] = probe.slice_axis
    box = box_of(mask)
    corner = np.array([side.start for side in box])
    return {name: corner + _longest_chord(mask[box], axis) for name, axis in axes.items()}


def _tilted_chords(mask: Mask, probe: Probe, aspect: Array) -> list[IndexPoints]:
    """Return a frame's longest chords along the probe's axis and across it."""
    steps = basis_of(probe.axis) / aspect
    turned = np.argwhere(mask) @ np.linalg.inv(steps)
    origin = (turned.min(axis=0) - 1) @ steps
    shape = tuple(np.ptp(turned, axis=0).astype(int) + 3)
    upright = sample(mask, origin + grid_points(shape) @ steps)
    return [origin + _longest_chord(upright >= upright.max() / 2, n) @ steps for n in range(2)]


def _array_axis(direction: Array, probe: Probe, ndim: int) -> int:
    """Return the array axis along which a `direction` (2,) in a transverse slice runs."""
    return int(np.abs(probe.in_array(direction, ndim)).argmax())


def _longest_chord(mask: Mask, axis: int) -> IndexPoints:
    """Return the two ends (2, ndim) of the longest chord along `axis`."""
    lines = np.moveaxis(mask, axis, -1)
    count = lines.shape[-1]
    places = np.arange(1, count + 1, dtype=np.min_scalar_type(count))  # argmax is far slower
    starts = count - (lines * places[::-1]).max(axis=-1).astype(int)
    stops = (lines * places).max(axis=-1).astype(int)
    lengths = np.maximum(stops - starts, 0)

    # Of several equally long chords, take the one whose neighbours are longest.
    smoothed = ndimage.gaussian_filter(lengths.astype(float), _TIE_BREAK_SIGMA_PIXELS)
    scores = np.where(lengths == lengths.max(), smoothed, 0)
    best = np.unravel_index(scores.argmax(), lengths.shape)

    middle = (starts[best] + stops[best] - 1) / 2
    ends = middle + np.array([-0.5, 0.5]) * _subpixel_length(lengths, np.array(best))
    return np.insert(np.array([best, best], float), axis, ends, axis=1)


def _subpixel_length(lengths: Array, best: Array) -> float:
    """Refine the length of the longest chord, at index `best` of `lengths`, by up to one pixel.

    That matters most between the widely spaced slices of a stepper. Each chord is rounded to whole
    pixels, but the errors of neighbouring chords differ. In an ellipsoid the squared length is a
    quadratic function of the chord's position, so the peak of a fitted quadratic averages them out.
    """
    longest = lengths.max()
    shortest_used = max(min(_NEAR_LONGEST_SHARE * longest, longest - _NEAR_LONGEST_PIXELS), 1)
    is_used = lengths >= shortest_used
    offsets = np.argwhere(is_used) - best

    # The products of pairs from (1, x, y) are all the terms of a quadratic in x and y.
    linear_terms = np.vstack([np.ones(len(offsets)), offsets.T])
    design = np.array([a * b for a, b in combinations_with_replacement(linear_terms, 2)]).T
    coefficients = np.linalg.lstsq(design, lengths[is_used] ** 2.0)[0]
    fitted = np.sqrt((design @ coefficients).clip(min=0))
    is_cut_flat = (lengths == longest).sum() > _FLAT_SHARE * is_used.sum()
    if is_cut_flat and np.std(fitted - lengths[is_used]) > _ROUNDING_PIXELS:
        return float(longest)
    return np.clip(fitted.max(), longest - 1, longest + 1)
