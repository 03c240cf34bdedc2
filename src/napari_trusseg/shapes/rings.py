"""Marching squares for closed contours: what `skimage.measure.find_contours` gives, far faster."""

import numpy as np

from napari_trusseg.numerics.arrays import Image, IndexPoints, Mask
from napari_trusseg.numerics.jit import as_input, kernel


def zero_rings(level_set: Image) -> list[IndexPoints]:
    """Return the rings (n, 2) between positive and negative pixels, with no vertex repeated.

    The image's border must be negative. Positive pixels that touch at a corner are kept apart.
    """
    level_set = as_input(level_set, np.float64)
    inside = level_set > 0
    is_untraced = inside[:-1] != inside[1:]  # the edge below each pixel
    room = np.empty((2 * inside.size, 2))
    rings = []
    for edge in np.flatnonzero(is_untraced).tolist():
        row, column = divmod(edge, inside.shape[1])
        if is_untraced[row, column]:
            count, first = _walk(level_set, row, column, is_untraced, room)
            rings.append(np.vstack([room[first:count], room[:first]]))
    return rings


@kernel
def _walk(
    level_set: Image, row: int, column: int, is_untraced: Mask, ring: IndexPoints
) -> tuple[int, int]:
    """Fill `ring` from the edge below a pixel. Return its length, and the vertex to start it at."""
    # The walk stands on a positive pixel, and faces a negative one that lies `down` and `right`.
    down, right = 1, 0
    if level_set[row, column] < 0:
        row, down = row + 1, -1
    start = row, column, down, right
    count = first = last_square = 0
    while True:
        here = level_set[row, column]
        share = here / (here - level_set[row + down, column + right])
        ring[count, 0] = row + share * down
        ring[count, 1] = column + share * right
        count += 1
        if down:
            is_untraced[row + min(down, 0), column] = False

        next_row, next_column = row + right, column - down
        # Like scikit-image's, a ring starts where it leaves the last of its squares of four pixels.
        square = (row + next_row + down) * 2 * level_set.shape[1] + column + next_column + right
        if square > last_square:
            first, last_square = count, square
        if level_set[next_row, next_column] < 0:  # an outer corner
            down, right = right, -down
        elif level_set[next_row + down, next_column + right] < 0:  # a straight edge
            row, column = next_row, next_column
        else:
            row, column = next_row + down, next_column + right
            down, right = -right, down
        if (row, column, down, right) == start:
            return count, first
