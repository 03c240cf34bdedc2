"""Regions of a mask, in any number of dimensions."""

import numpy as np
from scipy import ndimage

from napari_trusseg.numerics.arrays import Array, IndexPoints, Mask
from napari_trusseg.numerics.jit import kernel


def largest_region(mask: Mask) -> Mask:
    """Return the largest connected region of a mask. The mask must not be empty."""
    labels, _ = ndimage.label(mask)
    sizes = np.bincount(labels.ravel())[1:]  # Label 0 is the background.
    return labels == 1 + np.argmax(sizes)


def box_of(mask: Mask) -> tuple[slice, ...]:
    """Return the bounding box of a mask, as one slice for each axis. It must not be empty."""
    box: tuple[slice, ...] = ()
    for axis in range(mask.ndim):
        other_axes = tuple(other for other in range(mask.ndim) if other != axis)
        # The axes that are already done crop the mask, so that there is less to read.
        occupied = np.flatnonzero(mask[box].any(axis=other_axes))
        box += (slice(int(occupied[0]), int(occupied[-1]) + 1),)
    return box


def padded_box(mask: Mask, padding: int) -> tuple[slice, ...]:
    """Return `box_of` with `padding` more pixels on each side, as far as the array has them."""
    return tuple(
        slice(max(side.start - padding, 0), min(side.stop + padding, size))
        for side, size in zip(box_of(mask), mask.shape, strict=True)
    )


def boundary_points(mask: Mask) -> IndexPoints:
    """Return the points midway between pixels in and out. The array's own edge is no boundary."""
    half_steps = np.eye(mask.ndim) / 2
    faces = [np.argwhere(np.diff(mask, axis=axis)) + half_steps[axis] for axis in range(mask.ndim)]
    return np.vstack(faces)


def fill_lines(crossings: Mask, vertices: IndexPoints) -> None:
    """Turn the boundary `crossings` of a 2D or 3D outline into its mask, in place.

    Along the last axis, each marked pixel switches between outside and inside (the even-odd
    rule). Only the bounding box of the outline's `vertices` (n, ndim) is visited.
    """
    if len(vertices) == 0:
        return
    # A mark can lie one pixel after the last vertex, and the stop is exclusive.
    first = np.clip(vertices.min(axis=0), 0, crossings.shape).tolist()
    stop = np.clip(vertices.max(axis=0) + 2, 0, crossings.shape).tolist()
    if crossings.ndim == 2:  # The kernel takes a frame as a stack of one slice.
        crossings = crossings[None]
        first = [0, *first]
        stop = [1, *stop]
    _fill_between_marks(crossings, np.array(first, dtype=np.int64), np.array(stop, dtype=np.int64))


@kernel
def _fill_between_marks(marks: Mask, first: Array, stop: Array) -> None:
    """Apply the even-odd rule to each row of a stack, in the box from `first` to `stop` (3,)."""
    for plane in range(first[0], stop[0]):
        for row in range(first[1], stop[1]):
            line = marks[plane, row, first[2] : stop[2]]
            inside = False
            for column in range(len(line)):
                inside ^= line[column]
                line[column] = inside
