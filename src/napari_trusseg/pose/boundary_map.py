"""Evidence for the boundary, in a frame or a volume."""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.numerics.arrays import Array, Image, MmPoints
from napari_trusseg.numerics.sampling import Raster

UNSEEN = -0.5
"""The log-odds of a boundary outside the field of view. A gland may leave it, but seldom does."""


@dataclass(frozen=True, eq=False)
class BoundaryMap:
    """The log-odds that the boundary passes through each pixel, for each sector of the outline.

    Attributes
    ----------
    planes : (sector, ...) array
        One 2D or 3D image of log-odds for each sector.
    sector_of : (vertex,) array
        The sector that each vertex belongs to.
    corner : (ndim,) array
        Where the first pixel lies in the probe frame.
    step : float
        The size of a pixel in mm.
    """

    planes: Image
    sector_of: Array
    corner: MmPoints
    step: float

    @property
    def strongest(self) -> Raster:
        """The highest log-odds of any sector, at each pixel."""
        return Raster(self.planes.max(axis=0), self.corner, self.step)

    def at(self, vertices: Array, points: MmPoints) -> Array:
        """Return the log-odds (n, ...) at `points` (n, ..., ndim).

        `vertices` (n,) holds the index of the vertex that each row of points belongs to, which
        selects the sector. A point outside the map gets the value at the map's edge.
        """
        sectors = self.sector_of[vertices]
        log_odds = np.empty(points.shape[:-1])
        for sector, plane in enumerate(self.planes):
            in_sector = sectors == sector
            raster = Raster(plane, self.corner, self.step)
            log_odds[in_sector] = raster.at(points[in_sector], is_extended=True)
        return log_odds
