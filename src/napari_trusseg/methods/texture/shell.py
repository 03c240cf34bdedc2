"""The shell of voxels around a surface, to which the features and the SVMs are confined.

In Zhan and Shen (2003), section 2.2, each subsurface's SVM classifies the voxels near that
subsurface, but the paper does not define "near". Here a voxel is in the shell if it lies within a
given distance of the surface, and it belongs to the patch of its nearest vertex.
"""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.numerics.arrays import Array, IndexPoints, Mask, MmPoints
from napari_trusseg.numerics.jit import allocating_kernel, as_input
from napari_trusseg.numerics.sampling import Raster
from napari_trusseg.probe.volume import ProbeVolume
from napari_trusseg.shapes.surface import Surface

_BETWEEN_VERTICES_MM = 3.0  # the farthest that a point of the surface lies from a vertex
_NO_VERTEX = -1  # in place of the nearest vertex, for a voxel outside the shell


@dataclass(frozen=True, eq=False)
class Shell:
    """The voxels near a surface, on a grid of their own.

    Attributes
    ----------
    sites : 3D mask
        The voxels of the grid that are in the shell.
    corner : (3,) array
        The position of the grid's first voxel.
    step : float
        The size of a voxel in mm.
    nearest : (site,) array
        The vertex that is nearest to each site.
    """

    sites: Mask
    corner: MmPoints
    step: float
    nearest: Array

    @property
    def points(self) -> MmPoints:
        """The position (site, 3) of each site."""
        return self.corner + self.step * np.argwhere(self.sites)

    def raster(self, values: Array) -> Raster:
        """Return an image of the grid with `values` (site,) in the shell and 0 elsewhere."""
        voxels = np.zeros(self.sites.shape, np.float32)
        voxels[self.sites] = values
        return Raster(voxels, self.corner, self.step)


def shell_around(volume: ProbeVolume, vertices: MmPoints, reach: float, step: float) -> Shell:
    """Find the voxels of `step` mm that lie in the scan and within `reach` mm of a surface."""
    low, high = _bounding_box(volume, vertices, reach)
    corner = np.ceil(low / step) * step
    shape = np.maximum((high - corner) // step + 1, 1).astype(int)

    vertex_voxels = as_input((vertices - corner) / step, np.float64)
    normals = as_input(Surface(vertices).normals, np.float64)
    radius = np.hypot(reach, _BETWEEN_VERTICES_MM)  # no voxel of the shell is farther from a vertex
    nearest = np.full(shape, _NO_VERTEX, np.int64)
    _find_nearest_vertices(vertex_voxels, normals, reach / step, radius / step, nearest)

    sites = nearest != _NO_VERTEX
    return Shell(sites, corner, step, nearest[sites])


def _bounding_box(
    volume: ProbeVolume, vertices: MmPoints, reach: float
) -> tuple[MmPoints, MmPoints]:
    """Return the low and high corners (3,) of the box around the shell, cut to the scan."""
    finest = volume.pyramid[0]
    grid_end = finest.corner + finest.step * np.array(finest.pixels.shape)
    # Along the probe, the working grid goes on beyond the slices that the scan has.
    scan_start = [-volume.reach, *finest.corner[1:]]
    scan_end = [volume.reach, *grid_end[1:]]
    low = np.clip(vertices.min(axis=0) - reach, scan_start, grid_end)
    high = np.minimum(vertices.max(axis=0) + reach, scan_end)
    return low, high


@allocating_kernel
def _find_nearest_vertices(
    vertices: IndexPoints, normals: Array, reach: float, radius: float, nearest: Array
) -> None:
    """Write into `nearest` the nearest vertex of each voxel that has one within `radius` voxels.

    A voxel that lies more than `reach` voxels from that vertex's tangent plane gets no vertex.
    """
    slices, rows, columns = nearest.shape
    squared_distances = np.full(nearest.shape, radius * radius)
    for n in range(len(vertices)):
        z = vertices[n, 0]
        y = vertices[n, 1]
        x = vertices[n, 2]
        for k in range(max(int(z - radius), 0), min(int(z + radius) + 1, slices)):
            for i in range(max(int(y - radius), 0), min(int(y + radius) + 1, rows)):
                for j in range(max(int(x - radius), 0), min(int(x + radius) + 1, columns)):
                    squared_distance = (k - z) ** 2 + (i - y) ** 2 + (j - x) ** 2
                    if squared_distance < squared_distances[k, i, j]:
                        along_normal = (
                            (k - z) * normals[n, 0]
                            + (i - y) * normals[n, 1]
                            + (j - x) * normals[n, 2]
                        )
                        squared_distances[k, i, j] = squared_distance
                        nearest[k, i, j] = n if abs(along_normal) <= reach else _NO_VERTEX
