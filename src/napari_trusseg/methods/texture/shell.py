"""The shell of voxels around a surface. Features and SVMs are evaluated nowhere else."""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.numerics.jit import as_input, kernel
from napari_trusseg.numerics.sampling import Raster
from napari_trusseg.probe.volume import ProbeVolume
from napari_trusseg.shapes.surface import Surface

_BETWEEN_VERTICES_MM = 3.0  # farthest that a point of the surface lies from a vertex


@dataclass(frozen=True, eq=False)
class Shell:
    """The `sites` of a grid at `corner` with voxels of `step` mm, and each one's nearest vertex."""

    sites: Mask
    corner: Array
    step: float
    nearest: Array

    @property
    def points(self) -> Array:
        """The position (site, 3) of each site."""
        return self.corner + self.step * np.argwhere(self.sites)

    def raster(self, values: Array) -> Raster:
        """Spread `values` (site,) over the grid, with 0 elsewhere."""
        voxels = np.zeros(self.sites.shape, np.float32)
        voxels[self.sites] = values
        return Raster(voxels, self.corner, self.step)


def shell_around(volume: ProbeVolume, vertices: Array, reach: float, step: float) -> Shell:
    """Find the voxels within `reach` mm of a surface, in the slices that the scan has."""
    finest = volume.pyramid[0]
    far = finest.corner + finest.step * np.array(finest.pixels.shape)
    low = np.clip(vertices.min(axis=0) - reach, [-volume.reach, *finest.corner[1:]], far)
    high = np.minimum(vertices.max(axis=0) + reach, [volume.reach, *far[1:]])
    corner = np.ceil(low / step) * step
    nearest = np.full(np.maximum((high - corner) // step + 1, 1).astype(int), -1, np.int64)
    centres, normals = (
        as_input(a, np.float64) for a in ((vertices - corner) / step, Surface(vertices).normals)
    )
    _claim_voxels(
        centres, normals, reach / step, np.hypot(reach, _BETWEEN_VERTICES_MM) / step, nearest
    )
    return Shell(nearest >= 0, corner, step, nearest[nearest >= 0])


@kernel
def _claim_voxels(
    centres: Array, normals: Array, reach: float, radius: float, nearest: Array
) -> None:
    """Give each voxel to its nearest vertex, unless it is beyond `reach` of that tangent plane."""
    slices, rows, columns = nearest.shape
    squares = np.full(nearest.shape, radius * radius)
    for n in range(len(centres)):
        z, y, x = centres[n, 0], centres[n, 1], centres[n, 2]
        for k in range(max(int(z - radius), 0), min(int(z + radius) + 1, slices)):
            for i in range(max(int(y - radius), 0), min(int(y + radius) + 1, rows)):
                for j in range(max(int(x - radius), 0), min(int(x + radius) + 1, columns)):
                    square = (k - z) ** 2 + (i - y) ** 2 + (j - x) ** 2
                    if square < squares[k, i, j]:
                        height = (
                            (k - z) * normals[n, 0]
                            + (i - y) * normals[n, 1]
                            + (j - x) * normals[n, 2]
                        )
                        squares[k, i, j], nearest[k, i, j] = (
                            square,
                            n if abs(height) <= reach else -1,
                        )
