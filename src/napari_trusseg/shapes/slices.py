"""Outlines that were drawn on only some slices."""

import numpy as np
from scipy import ndimage
from scipy.interpolate import PchipInterpolator

from napari_trusseg.arrays import Array, Mask


def fill_between_slices(mask: Mask) -> Mask:
    """Fill the empty slices between drawn ones, along whichever axis has most of them.

    Each drawn slice becomes a signed distance, which is interpolated by a monotone cubic: that
    follows a gland's curve, where straight lines would cut it short. Drawn slices stay as drawn.
    """
    drawn = [np.flatnonzero(mask.any(axis=tuple({0, 1, 2} - {axis}))) for axis in range(3)]
    gaps = [int(np.ptp(indices)) + 1 - len(indices) if len(indices) else 0 for indices in drawn]
    if max(gaps) == 0:
        return mask
    axis = int(np.argmax(gaps))
    filled = mask.copy()
    (box,) = ndimage.find_objects(mask.astype(np.uint8))
    slices, known = np.moveaxis(filled[box], axis, 0), drawn[axis] - drawn[axis][0]
    between = PchipInterpolator(known, [_signed_distance(slices[index]) for index in known])
    for index in np.setdiff1d(np.arange(len(slices)), known):
        slices[index] = between(index) < 0
    return filled


def _signed_distance(mask: Mask) -> Array:
    """Return the distance to a mask's boundary, negative inside."""
    padded = np.pad(mask, 1)
    outside, inside = (ndimage.distance_transform_edt(m) for m in (~padded, padded))
    return (outside - inside)[(slice(1, -1),) * mask.ndim]
