"""Regions of a mask, in any number of dimensions."""

from functools import cache

import numpy as np
from scipy import ndimage

from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array, IndexPoints, Mask
from napari_trusseg.numerics.jit import kernel

_FARTHEST_INDEX = 2.0**52


def largest_region(mask: Mask, weights: Array | None = None) -> Mask:
    """Return the connected region of a mask whose pixels weigh most. By default all weigh 1.

    The mask must not be empty.
    """
    labels = np.empty(mask.shape, np.int32)
    if ndimage.label(mask, _neighbours(mask.ndim), labels) == 1:
        return mask.astype(bool)
    sizes = np.bincount(labels.ravel(), None if weights is None else weights.ravel())
    return labels == 1 + np.argmax(sizes[1:])  # Label 0 is the background.


@cache
def _neighbours(ndim: int) -> Mask:
    return ndimage.generate_binary_structure(ndim, connectivity=1)


def grown(mask: Mask, reach: int = 1) -> Mask:
    """Dilate a 2D mask by a square, `reach` pixels each way. SciPy takes several times as long."""
    # Each pass dilates by one pixel along the first axis, and then swaps the axes.
    for _ in range(2 * reach):
        dilated = mask.copy(order="K")
        dilated[1:] |= mask[:-1]
        dilated[:-1] |= mask[1:]
        mask = dilated.T
    return mask


def pixels_of(mask: Mask) -> Array:
    """Return the indices (n, ndim) of a mask's pixels, as `np.argwhere` does more slowly."""
    return np.array(np.unravel_index(np.flatnonzero(mask), mask.shape)).T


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


def require_finite(vertices: IndexPoints) -> None:
    """Refuse vertices that the kernels, which check no index, could not turn into whole numbers."""
    if not np.abs(vertices).max(initial=0) < _FARTHEST_INDEX:
        raise TrussegError("The outline has a vertex that is not a finite array index.")


def fill_lines(crossings: Mask, vertices: IndexPoints) -> None:
    """Turn the boundary `crossings` of a 2D or 3D outline into its mask, in place.

    Along the first axis, each marked pixel switches between outside and inside (the even-odd
    rule), so whole rows are done at once. Only the box of the `vertices` (n, ndim) is visited.
    """
    if len(vertices) == 0:
        return
    # A mark can lie one pixel after the last vertex, and the stop is exclusive.
    first = np.maximum(vertices.min(axis=0), 0).astype(np.int64).tolist()
    stop = np.minimum(vertices.max(axis=0) + 2, crossings.shape).astype(np.int64).tolist()
    if crossings.ndim == 2:  # The kernel takes each row of a frame as a slice.
        crossings = crossings[:, None]
        first.insert(1, 0)
        stop.insert(1, 1)
    _fill_between_marks(crossings.view(np.uint8), tuple(first), tuple(stop))


@kernel
def _fill_between_marks(marks: Array, first: tuple[int, ...], stop: tuple[int, ...]) -> None:
    """Apply the even-odd rule from slice to slice, in the box from `first` to `stop` (3,)."""
    columns = range(np.uint64(first[2]), np.uint64(max(stop[2], 0)))
    for plane in range(first[0] + 1, stop[0]):
        for row in range(first[1], stop[1]):
            before, line = marks[plane - 1, row], marks[plane, row]
            for column in columns:
                line[column] ^= before[column]
