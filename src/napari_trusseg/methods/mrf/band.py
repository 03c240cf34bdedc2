"""The band of pixels around a contour, to which the MRF labelling is confined.

Vafaie (2012) labels the whole image. Section 5.4 proposes, as future work, to save time by
labelling only the pixels in the search windows. Here the labelled region is a continuous band
instead, so that one labelling serves all iterations, although the windows move.
"""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.numerics.arrays import Array, Image, IndexPoints, Mask, MmPoints
from napari_trusseg.numerics.jit import as_input, kernel
from napari_trusseg.probe.frame import CORNER_MM, PIXEL_MM, SHAPE, mask_of


@dataclass(frozen=True, eq=False)
class Band:
    """The pixels of the working grid that lie near a contour.

    Attributes
    ----------
    sites : SHAPE mask
        The pixels of the band. As in the thesis, a pixel that gets a label is called a site.
    positions : (site,) array
        Where the contour is nearest to each site, as a fractional vertex number. For example,
        2.5 is half way from vertex 2 to vertex 3.
    distances : (site,) array
        The distance from each site to the contour in mm, positive outside.
    """

    sites: Mask
    positions: Array
    distances: Array

    def image(self, values: Array) -> Image:
        """Return an image of the working grid with `values` (site,) in the band and 0 elsewhere."""
        image = np.zeros(SHAPE, values.dtype)
        image[self.sites] = values
        return image


def band_around(vertices: MmPoints, reach: float) -> Band:
    """Find the pixels within `reach` mm of the contour through `vertices` (n, 2)."""
    polygon = as_input((vertices - CORNER_MM) / PIXEL_MM, np.float64)
    reach_pixels = reach / PIXEL_MM
    positions = np.zeros(SHAPE)
    squared_distances = np.full(SHAPE, np.inf)
    _project_on_edges(polygon, reach_pixels, positions, squared_distances)

    sites = squared_distances <= reach_pixels**2
    signs = np.where(mask_of(vertices)[sites], -1, 1)
    distances = signs * np.sqrt(squared_distances[sites]) * PIXEL_MM
    return Band(sites, positions[sites], distances)


@kernel
def _project_on_edges(
    polygon: IndexPoints, reach: float, positions: Image, squared_distances: Image
) -> None:
    """Find the nearest point of `polygon` (n, 2) for each pixel within `reach` pixels of it.

    The results are written into `positions` and `squared_distances`.
    """
    rows, columns = squared_distances.shape
    for vertex in range(len(polygon)):
        # The edge runs from (y, x) to (y + dy, x + dx).
        following = (vertex + 1) % len(polygon)
        y = polygon[vertex, 0]
        x = polygon[vertex, 1]
        dy = polygon[following, 0] - y
        dx = polygon[following, 1] - x
        inverse_squared_length = 1 / (dy * dy + dx * dx + 1e-12)
        half_box = reach + abs(dy) + abs(dx) + 1
        for i in range(max(int(y - half_box), 0), min(int(y + half_box), rows)):
            for j in range(max(int(x - half_box), 0), min(int(x + half_box), columns)):
                projection = ((i - y) * dy + (j - x) * dx) * inverse_squared_length
                along = min(max(projection, 0.0), 1.0)
                squared_distance = (i - y - along * dy) ** 2 + (j - x - along * dx) ** 2
                if squared_distance < squared_distances[i, j]:
                    squared_distances[i, j] = squared_distance
                    positions[i, j] = vertex + along
