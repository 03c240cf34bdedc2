"""The gland's longest chords: from side to side, from front to back, and along the probe."""

from itertools import combinations_with_replacement

import numpy as np
from scipy import ndimage

from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.probe.geometry import Probe, across
from napari_trusseg.shapes.regions import box_of

_NEAR_LONGEST = 0.75  # share of the longest chord, above which others help to measure it
_FEWEST_LEVELS = 5  # of length among those, or between coarse slices they would show no curve


def place_calipers(mask: Mask, probe: Probe) -> dict[str, Array]:
    """Return the two ends (2, ndim) of the width, the height and a volume's length."""
    if not mask.any():
        return {}
    directions = {"width": across(probe.axis), "height": probe.axis}
    axes = {n: int(np.abs(probe.in_array(d, mask.ndim)).argmax()) for n, d in directions.items()}
    if mask.ndim == 3:
        axes["length"] = probe.slice_axis
    box = box_of(mask)
    corner = np.array([side.start for side in box])
    return {name: corner + _longest_chord(mask[box], axis) for name, axis in axes.items()}


def _longest_chord(mask: Mask, axis: int) -> Array:
    """Measure to within a part of a pixel, which matters most between a stepper's slices.

    Neighbouring chords are rounded to whole pixels differently, and on an ellipsoid their squares
    lie on a quadratic. Its peak may move the longest by up to a pixel.
    """
    lines = np.moveaxis(mask, axis, -1)
    first, stop = lines.argmax(axis=-1), lines.shape[-1] - lines[..., ::-1].argmax(axis=-1)
    chords = (stop - first) * lines.any(axis=-1)
    longest, smooth = chords.max(), ndimage.gaussian_filter(chords.astype(float), 2)
    best = np.unravel_index(np.argmax(smooth * (chords == longest)), chords.shape)

    places = np.argwhere(chords >= max(min(_NEAR_LONGEST * longest, longest - _FEWEST_LEVELS), 1))
    terms = np.vstack([np.ones(len(places)), (places - best).T])
    design = np.array([a * b for a, b in combinations_with_replacement(terms, 2)]).T
    squares = design @ np.linalg.lstsq(design, chords[tuple(places.T)] ** 2.0)[0]
    length = np.clip(np.sqrt(squares.max()), longest - 1, longest + 1)
    ends = (first[best] + stop[best] - 1) / 2 + np.array([-0.5, 0.5]) * length
    return np.insert(np.array([best, best], float), axis, ends, axis=1)
