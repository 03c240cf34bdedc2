"""Outlines that were drawn on only some slices."""

import numpy as np
import scipy
from scipy import ndimage

from napari_trusseg.arrays import Array, Mask

_SQUARE = np.ones((1, 3, 3), bool)


def fill_between_slices(mask: Mask) -> Mask:
    """Fill the empty slices between drawn ones, along whichever axis has most of them.

    Each drawn slice becomes a signed distance, which is interpolated by a monotone cubic: that
    follows a gland's curve, where straight lines would cut it short. Drawn slices stay as drawn.
    A speck, or the trace of an outline in another direction, does not make a slice a drawn one.
    """
    boxes = ndimage.find_objects(mask.astype(np.uint8))
    filled = mask.copy()
    choices = [np.moveaxis(filled[box], axis, 0) for box in boxes for axis in range(3)]
    drawn = [np.flatnonzero(ndimage.binary_erosion(c, _SQUARE).any(axis=(1, 2))) for c in choices]
    gaps = [int(np.ptp(indices)) + 1 - len(indices) if len(indices) else 0 for indices in drawn]
    if not any(gaps):
        return mask
    slices, known = choices[np.argmax(gaps)], drawn[np.argmax(gaps)]
    between = scipy.interpolate.PchipInterpolator(
        known, [_signed_distance(slices[index]) for index in known]
    )
    for index in np.setdiff1d(np.arange(known[0], known[-1]), known):
        slices[index] |= between(index) < 0
    return filled


def _signed_distance(mask: Mask) -> Array:
    """Return the distance to a mask's boundary, negative inside."""
    padded = np.pad(mask, 1)
    outside, inside = (ndimage.distance_transform_edt(m) for m in (~padded, padded))
    return (outside - inside)[(slice(1, -1),) * mask.ndim]
