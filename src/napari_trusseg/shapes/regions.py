"""Regions of a mask, in any number of dimensions."""

import numpy as np
from scipy import ndimage

from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.numerics.jit import kernel


def largest_region(mask: Mask) -> Mask:
    """Return the largest connected part of a mask that is not empty."""
    regions, _ = ndimage.label(mask)
    return regions == 1 + np.argmax(np.bincount(regions.ravel())[1:])


def box_of(mask: Mask) -> tuple[slice, ...]:
    """Return the smallest box round a mask that is not empty."""
    box: tuple[slice, ...] = ()
    for axis in range(mask.ndim):
        used = np.flatnonzero(mask[box].any(axis=tuple(np.delete(range(mask.ndim), axis))))
        box += (slice(int(used[0]), int(used[-1]) + 1),)
    return box


def fill_lines(crossings: Mask, vertices: Array) -> None:
    """Fill, in place, between pairs of marks along the last axis. They lie among `vertices`."""
    if len(vertices):
        low, high = np.clip([vertices.min(axis=0), vertices.max(axis=0) + 2], 0, crossings.shape)
        lead = [0] * (3 - crossings.ndim)
        first, stop = (
            np.array([*np.add(lead, n), *ends], np.int64) for n, ends in ((0, low), (1, high))
        )
        _fill_between_marks(crossings.reshape(-1, *crossings.shape[-2:]), first, stop)


@kernel
def _fill_between_marks(marks: Mask, first: Array, stop: Array) -> None:
    for k in range(first[0], stop[0]):
        for i in range(first[1], stop[1]):
            line, inside = marks[k, i, first[2] : stop[2]], False
            for j in range(len(line)):
                inside ^= line[j]
                line[j] = inside
