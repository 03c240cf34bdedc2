"""Outlines that were drawn on only some slices."""

from collections.abc import Iterable, Iterator

import numpy as np
import scipy
from scipy import ndimage

from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.shapes.regions import box_of

_SQUARE = np.ones((1, 3, 3), bool)
_COMPLETE = 0.97  # share of a mask in one run of slices, at which the rest counts as strays
_SHORTEST_RUN = 3


def fill_between_slices(mask: Mask, strays: bool = False) -> Mask:
    """Fill the empty slices between drawn ones, along whichever axis has most of them.

    Drawn slices stay as drawn. A speck, or the trace of an outline in another direction, does not
    make a slice a drawn one. A mask that is complete but for an island is left as it is, unless
    the `strays` are to be joined to it too.
    """
    if not mask.any():
        return mask
    box = box_of(mask)
    stacks = [np.moveaxis(mask[box], axis, 0) for axis in range(3)]
    drawn = [np.flatnonzero(ndimage.binary_erosion(s, _SQUARE).any(axis=(1, 2))) for s in stacks]
    if not any(map(_count_gaps, drawn)):  # a thin structure may be drawn with a thin brush
        drawn = [_thinly_drawn(stack) for stack in stacks]
    axis = int(np.argmax([_count_gaps(indices) for indices in drawn]))
    if not _count_gaps(drawn[axis]) or (not strays and _is_complete(stacks[axis], drawn[axis])):
        return mask

    filled = mask.copy()
    known = drawn[axis]
    fill_slices(np.moveaxis(filled[box], axis, 0), known, np.arange(known[0], known[-1]))
    return filled


def fill_slices(slices: Mask, known: Array, wanted: Array) -> None:
    """Add, in place, to those of the `wanted` slices that lie between the `known` ones."""
    missing = np.setdiff1d(wanted, known)
    for index, outline in zip(missing, interpolate_slices(slices, known, missing), strict=True):
        slices[index] |= outline


def interpolate_slices(slices: Mask, known: Array, positions: Iterable[float]) -> Iterator[Mask]:
    """Yield the outline at each of `positions` between the `known` slices, none of which is empty.

    Where an outline lies and what shape it has are interpolated apart, so that one that moves
    sideways keeps its size. The shape is a signed distance about the outline's centre. Both follow
    monotone cubics, which keep to a gland's curve where straight lines would cut it short.
    """
    centres = np.array([np.argwhere(slices[index]).mean(axis=0) for index in known])
    shifts = np.rint(centres - centres[0]).astype(int)
    room = np.abs(shifts).max(axis=0) + 1
    centred = [
        np.roll(np.pad(slices[index], room[:, None]), -shift, axis=(0, 1))
        for index, shift in zip(known, shifts, strict=True)
    ]
    pchip = scipy.interpolate.PchipInterpolator
    distance_at = pchip(known, [signed_distance(outline) for outline in centred])
    shift_at = pchip(known, shifts)
    for position in positions:
        offset = room - np.rint(shift_at(position)).astype(int)
        window = tuple(map(slice, offset, offset + slices.shape[1:]))
        distances = distance_at(position)[window]
        yield distances <= max(distances.min(), 0)  # so that a thin structure never breaks


def signed_distance(mask: Mask) -> Array:
    """Return the distance in pixels to a mask's boundary, negative inside."""
    padded = np.pad(mask, 1)
    outside = ndimage.distance_transform_edt(~padded)
    inside = ndimage.distance_transform_edt(padded)
    return (outside - inside)[(slice(1, -1),) * mask.ndim]


def _count_gaps(indices: Array) -> int:
    return int(np.ptp(indices)) + 1 - len(indices) if len(indices) else 0


def _thinly_drawn(stack: Mask) -> Array:
    """Return the slices that have anything, unless some are solid, and the thin ones specks."""
    if ndimage.binary_erosion(stack, _SQUARE).any():
        return np.empty(0, int)
    is_used = np.asarray(stack.any(axis=(1, 2)))
    are_apart = not (is_used[1:] & is_used[:-1]).any()
    return np.flatnonzero(is_used) if are_apart else np.empty(0, int)


def _is_complete(stack: Mask, drawn: Array) -> bool:
    areas = np.zeros(len(stack), int)
    areas[drawn] = stack[drawn].sum(axis=(1, 2))
    runs, _ = ndimage.label(areas > 0)
    largest = np.bincount(runs, areas).argmax()
    in_run = areas[runs == largest]
    return len(in_run) >= _SHORTEST_RUN and in_run.sum() >= _COMPLETE * areas.sum()
