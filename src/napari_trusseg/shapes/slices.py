"""Filling in a mask that was drawn on only some of its slices."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import scipy
from scipy import ndimage

from napari_trusseg.numerics.arrays import Array, Image, Mask
from napari_trusseg.shapes.regions import box_of

# A slice is solid if it holds a square of this many pixels. Specks and thin lines do not.
_SOLID_SQUARE = np.ones((1, 3, 3), dtype=bool)
# A mask is complete if one run of consecutive slices has at least this many slices and this share
# of its voxels. What lies outside the run then counts as stray islands.
_COMPLETE_RUN_SLICES = 3
_COMPLETE_RUN_SHARE = 0.97


def fill_between_slices(mask: Mask, strays: bool = False) -> Mask:
    """Fill the empty slices between drawn ones, along the axis that has the most of them.

    Drawn slices do not change. A slice does not count as drawn if it only holds a speck, or the
    trace of an outline that was drawn along another axis. A mask that is complete apart from a
    stray island is returned unchanged, unless `strays` asks to join such islands to it.
    """
    if not mask.any():
        return mask
    box = box_of(mask)
    stacks = [np.moveaxis(mask[box], axis, 0) for axis in range(3)]
    drawn_by_axis = [_solid_slices(stack) for stack in stacks]
    if not any(_count_gaps(drawn) for drawn in drawn_by_axis):
        # A thin structure may have been drawn with a thin brush.
        drawn_by_axis = [_thinly_drawn_slices(stack) for stack in stacks]

    axis = int(np.argmax([_count_gaps(drawn) for drawn in drawn_by_axis]))
    drawn = drawn_by_axis[axis]
    if _count_gaps(drawn) == 0:
        return mask
    if not strays and _is_complete(stacks[axis], drawn):
        return mask

    filled = mask.copy()
    slices = np.moveaxis(filled[box], axis, 0)
    fill_slices(slices, known=drawn, wanted=np.arange(drawn[0], drawn[-1]))
    return filled


def fill_between_drawn(slices: Mask, drawn: Mapping[int, Mask]) -> None:
    """Add, in place, the `drawn` outlines at their indices, and interpolate between them."""
    known = np.array(sorted(index for index, outline in drawn.items() if outline.any()))
    if len(known) == 0:
        return
    box = box_of(np.any([drawn[index] for index in known], axis=0))
    filled = np.zeros_like(slices[:, *box])
    filled[known] = [drawn[index][box] for index in known]
    if len(known) > 1:
        fill_slices(filled, known, wanted=np.arange(known[0], known[-1]))
    slices[:, *box] |= filled


def fill_slices(slices: Mask, known: Array, wanted: Array) -> None:
    """Add, in place, an interpolated outline to each `wanted` slice that is not a `known` one.

    Both are indices along the first axis of `slices`. The wanted lie between the known ones.
    """
    missing = np.setdiff1d(wanted, known)
    outlines = interpolate_slices(slices, known, missing)
    for index, outline in zip(missing, outlines, strict=True):
        slices[index] |= outline


def interpolate_slices(slices: Mask, known: Array, positions: Iterable[float]) -> Iterator[Mask]:
    """Yield the mask at each of `positions` between the `known` slices, which must not be empty.

    The centre and the shape of the outline are interpolated separately, so that an outline that
    moves sideways keeps its size. The shape is a signed distance map about the centre. Both follow
    monotone cubics (PCHIP), because straight lines would cut inside the curved gland.
    """
    centres = np.array([np.argwhere(slices[index]).mean(axis=0) for index in known])
    shifts = np.rint(centres - centres[0]).astype(int)
    padding = np.abs(shifts).max(axis=0) + 1
    distance_maps = []
    for index, shift in zip(known, shifts, strict=True):
        padded = np.pad(slices[index], padding[:, None])
        centred = np.roll(padded, -shift, axis=(0, 1))
        distance_maps.append(signed_distance(centred))
    distance_map_at = scipy.interpolate.PchipInterpolator(known, distance_maps)
    shift_at = scipy.interpolate.PchipInterpolator(known, shifts)

    rows, columns = slices.shape[1:]
    for position in positions:
        top, left = padding - np.rint(shift_at(position)).astype(int)
        distances = distance_map_at(position)[top : top + rows, left : left + columns]
        # At least one pixel stays inside, so that a thin structure is never interrupted.
        yield distances <= max(distances.min(), 0)


def signed_distance(mask: Mask) -> Image:
    """Return the distance in pixels to a mask's boundary, which is negative inside the mask."""
    padded = np.pad(mask, pad_width=1)
    outside = ndimage.distance_transform_edt(~padded)
    inside = ndimage.distance_transform_edt(padded)
    without_padding = (slice(1, -1),) * mask.ndim
    return (outside - inside)[without_padding]


def _count_gaps(indices: Array) -> int:
    """Count the slices that are missing between the first and the last of `indices`."""
    if len(indices) == 0:
        return 0
    return int(np.ptp(indices)) + 1 - len(indices)


def _solid_slices(stack: Mask) -> Array:
    """Return the indices of the slices that hold more than specks and thin lines."""
    eroded = ndimage.binary_erosion(stack, structure=_SOLID_SQUARE)
    return np.flatnonzero(eroded.any(axis=(1, 2)))


def _thinly_drawn_slices(stack: Mask) -> Array:
    """Return the indices of the slices that are not empty, if they look drawn with a thin brush.

    That is so if no slice is solid and no two of them are adjacent. Otherwise there are none.
    """
    if len(_solid_slices(stack)) > 0:
        return np.empty(0, dtype=int)
    occupied = np.flatnonzero(stack.any(axis=(1, 2)))
    if (np.diff(occupied) == 1).any():
        return np.empty(0, dtype=int)
    return occupied


def _is_complete(stack: Mask, drawn: Array) -> bool:
    """Tell whether one run of consecutive `drawn` slices holds nearly all of the mask."""
    areas = np.zeros(len(stack), dtype=int)
    areas[drawn] = stack[drawn].sum(axis=(1, 2))
    run_of_slice, _ = ndimage.label(areas > 0)
    largest_run = np.bincount(run_of_slice, weights=areas).argmax()
    run_areas = areas[run_of_slice == largest_run]
    return (
        len(run_areas) >= _COMPLETE_RUN_SLICES
        and run_areas.sum() >= _COMPLETE_RUN_SHARE * areas.sum()
    )
