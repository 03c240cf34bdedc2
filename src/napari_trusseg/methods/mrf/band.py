"""The band around a contour, to which labelling is confined (Vafaie, 5.4)."""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.numerics.jit import as_input, kernel
from napari_trusseg.probe.frame import CORNER_MM, PIXEL_MM, SHAPE, mask_of


@dataclass(frozen=True, eq=False)
class Band:
    """The pixels of the working grid near a contour.

    Attributes
    ----------
    sites : SHAPE mask
    positions, distances : (site,) arrays
        For each site, the nearest point of the contour as a fractional vertex, and the distance
        to it in mm, positive outside.
    """

    sites: Mask
    positions: Array
    distances: Array

    def image(self, values: Array) -> Array:
        """Spread `values` (site,) over the working grid, with 0 elsewhere."""
        image = np.zeros(SHAPE, values.dtype)
        image[self.sites] = values
        return image


def band_around(vertices: Array, reach: float) -> Band:
    """Find the pixels within `reach` mm of a contour."""
    positions, squares = np.zeros(SHAPE), np.full(SHAPE, np.inf)
    corners = as_input((vertices - CORNER_MM) / PIXEL_MM, np.float64)
    _project_on_edges(corners, reach / PIXEL_MM, positions, squares)
    sites = squares <= (reach / PIXEL_MM) ** 2
    signs = np.where(mask_of(vertices)[sites], -1, 1)
    return Band(sites, positions[sites], signs * np.sqrt(squares[sites]) * PIXEL_MM)


@kernel
def _project_on_edges(corners: Array, reach: float, positions: Array, squares: Array) -> None:
    rows, columns = squares.shape
    for n in range(len(corners)):
        following = (n + 1) % len(corners)
        y, x = corners[n, 0], corners[n, 1]
        dy, dx = corners[following, 0] - y, corners[following, 1] - x
        inverse, near = 1 / (dy * dy + dx * dx + 1e-12), reach + abs(dy) + abs(dx) + 1
        for i in range(max(int(y - near), 0), min(int(y + near), rows)):
            for j in range(max(int(x - near), 0), min(int(x + near), columns)):
                along = min(max(((i - y) * dy + (j - x) * dx) * inverse, 0.0), 1.0)
                square = (i - y - along * dy) ** 2 + (j - x - along * dx) ** 2
                if square < squares[i, j]:
                    squares[i, j], positions[i, j] = square, n + along
