"""The 20 landmarks of Vafaie (3.2.1).

Each side of the gland has 11, named P1 to P11, and the two sides share P1 and P11. The odd ones
are the six points of Mahdavi et al., and the even ones lie halfway between them.
"""

import numpy as np

from napari_trusseg.numerics.arrays import Array, MmPoints

# Odd landmarks are at least this many vertices apart, which leaves room for the even ones.
_MIN_GAP = 2


def find_landmarks(vertices: MmPoints) -> Array:
    """Return the indices (20,) of the landmarks among corresponding `vertices` (n, 2)."""
    count = len(vertices)
    half = np.arange(count // 2 + 1)
    first_side = _landmarks_of_side(vertices[half])
    # The second side is read backwards and mirrored, so that it looks like the first.
    second_side = count - _landmarks_of_side(vertices[-half] * [1, -1])
    p10_to_p2 = second_side[-2:0:-1]
    return np.concatenate([first_side, p10_to_p2])


def _landmarks_of_side(side: MmPoints) -> Array:
    """Return the indices of P1 to P11 on a `side` (n, 2) that runs from posterior to anterior."""
    depth, lateral = side.T
    p1 = 0
    p11 = len(side) - 1
    # P7 is the most lateral vertex, and P3 is the most posterior one before it. The bounds leave
    # room for the other landmarks, even on a gland with no clear posterior corner.
    p7 = int(np.clip(np.argmax(lateral), 3 * _MIN_GAP, p11 - 2 * _MIN_GAP))
    p3 = _MIN_GAP + int(np.argmin(depth[_MIN_GAP : p7 - 2 * _MIN_GAP + 1]))
    p5 = _on_bisector(side, p3, p7)
    p9 = _on_bisector(side, p7, p11)
    odd_landmarks = np.array([p1, p3, p5, p7, p9, p11])
    return np.interp(np.arange(11) / 2, np.arange(6), odd_landmarks).astype(int)


def _on_bisector(side: MmPoints, start: int, end: int) -> int:
    """Return the index of the vertex nearest to the perpendicular bisector of two others."""
    midpoint = (side[start] + side[end]) / 2
    chord = side[end] - side[start]
    first = start + _MIN_GAP
    candidates = side[first : end - _MIN_GAP + 1]
    return first + int(np.argmin(np.abs((candidates - midpoint) @ chord)))
