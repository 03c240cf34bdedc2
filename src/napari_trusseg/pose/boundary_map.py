"""Evidence for the boundary, in a frame or a volume."""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.sampling import Raster, sample

UNSEEN = -0.5
"""Log-odds outside the view: a gland may leave it, but seldom does."""


@dataclass(frozen=True, eq=False)
class BoundaryMap:
    """The log-odds that each sector's boundary passes through each place.

    Attributes
    ----------
    planes : (sector, ...) array
        Images whose first pixel lies at `corner` in the probe frame, with pixels of `step` mm.
    sector_of : (vertex,) array
    """

    planes: Array
    sector_of: Array
    corner: Array
    step: float

    @property
    def strongest(self) -> Raster:
        """The highest evidence of any sector."""
        return Raster(self.planes.max(axis=0), self.corner, self.step)

    def at(self, vertices: Array, points: Array) -> Array:
        """Read the evidence for each of `vertices` (n,) at its own `points` (n, ..., ndim)."""
        sectors, last = self.sector_of[vertices], np.array(self.planes.shape[1:]) - 1
        positions = np.clip((points - self.corner) / self.step, 0, last)
        values = np.empty(points.shape[:-1])
        for sector, plane in enumerate(self.planes):
            values[sectors == sector] = sample(plane, positions[sectors == sector])
        return values
