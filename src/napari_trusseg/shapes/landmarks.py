"""The 20 landmarks of Vafaie (3.2.1), which double the six points a side of Mahdavi et al."""

import numpy as np

from napari_trusseg.numerics.arrays import Array


def find_landmarks(vertices: Array) -> Array:
    """Return the indices (20,) of the landmarks among corresponding `vertices` (n, 2)."""
    count = len(vertices)
    half = np.arange(count // 2 + 1)
    first = _eleven_points(vertices[half])
    second = count - _eleven_points(vertices[-half] * [1, -1])
    return np.concatenate([first, second[-2:0:-1]])


def _eleven_points(side: Array) -> Array:
    """Index P1 to P11 on one side, which runs from mid-posterior to mid-anterior."""
    p1, p11 = 0, len(side) - 1
    # The bounds leave room for the points between, on a gland with no clear posterior corner.
    p7 = int(np.clip(np.argmax(side[:, 1]), 6, p11 - 4))
    p3 = 2 + int(np.argmin(side[2 : p7 - 3, 0]))
    six = np.array([p1, p3, _bisect(side, p3, p7), p7, _bisect(side, p7, p11), p11])
    return np.interp(np.arange(11) / 2, np.arange(6), six).astype(int)


def _bisect(side: Array, start: int, end: int) -> int:
    """Index the vertex on the perpendicular bisector of two others."""
    between = side[start + 2 : end - 1] - (side[start] + side[end]) / 2
    return start + 2 + int(np.argmin(np.abs(between @ (side[end] - side[start]))))
