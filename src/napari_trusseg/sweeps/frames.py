"""What both kinds of sweep share: frames at the voxels' size, and the volume that they fill."""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.data.geometry import shape_text
from napari_trusseg.data.scan import SMALLEST_SIDE, Grid
from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array, Image, Mask
from napari_trusseg.numerics.sampling import shrink
from napari_trusseg.numerics.threads import in_parallel

MOST_VOXELS = 2**28

_LINES_A_PART = 8  # of the volume, which one thread fills at a time
_ROUNDING = 1e-6  # of a voxel


@dataclass(frozen=True, eq=False)
class Frames:
    """A loop's frames, averaged down to about the size of a voxel, so that no detail aliases.

    Attributes
    ----------
    pixels : (frame, row, column) array of float32
        Black is 0.
    factors : (2,) array
        How many of the loop's rows and columns one of these pixels covers.
    black, white : float
        The loop's lowest value and its highest.
    dtype : dtype
        That of the volume.
    """

    pixels: Image
    factors: Array
    black: float
    white: float
    dtype: np.dtype[np.generic]

    @classmethod
    def of(cls, loop: Image, pixel_size: Array, voxel: float) -> "Frames":
        """Shrink the frames of a loop whose pixels have this height and width in mm."""
        factors = np.clip(voxel / pixel_size, 1, loop.shape[1:])
        rows, columns = (loop.shape[1:] / factors + _ROUNDING).astype(int)  # only whole blocks
        pixels = np.empty((len(loop), rows, columns), np.float32)
        black = float(loop.min())

        def shrink_frame(number: int) -> None:
            pixels[number] = shrink(loop[number], factors, black)[:rows, :columns]

        in_parallel(shrink_frame, range(len(loop)))
        dtype = loop.dtype if loop.dtype.kind in "ui" else np.dtype(np.float32)
        return cls(pixels, factors, black, float(loop.max()), dtype)

    def from_loop(self, indices: Array, axis: int) -> Array:
        """Convert the loop's rows, for `axis` 0, or its columns, for 1, to those of `pixels`."""
        return (indices + 0.5) / self.factors[axis] - 0.5

    def as_grey(self, values: Image) -> Image:
        """Put interpolated `values` back on the loop's scale of grey, in place."""
        values += self.black
        values.clip(self.black, self.white, out=values)
        return values if self.dtype.kind == "f" else np.rint(values, out=values)


@dataclass(frozen=True, eq=False)
class Filled:
    """A reconstruction.

    Attributes
    ----------
    voxels : (slice, row, column) array
    grid : Grid
    missed : array of bool
        Which voxels the sweep did not reach.
    widest_gap : float
        The mm between the centres of the two neighbouring frames that lie farthest apart.
    """

    voxels: Image
    grid: Grid
    missed: Mask
    widest_gap: float


def grid_around(corners: Array, axes: Array, voxel: float) -> Grid:
    """Return the grid that holds `corners` (n, 3). The rows of `axes` are its x, y and z."""
    along_axes = corners @ axes.T
    extent = np.ptp(along_axes, axis=0)
    sizes = np.floor(extent / voxel + _ROUNDING) + 1
    if sizes.min() < SMALLEST_SIDE or sizes.prod() > MOST_VOXELS:
        raise TrussegError(
            f"The sweep would span {shape_text(extent.round(1).tolist())} mm, but a volume has "
            f"{SMALLEST_SIDE} voxels a side or more, and {MOST_VOXELS:,} in all at most. Check "
            "the pixel size, and the angles or the poses."
        )
    return Grid(
        size=tuple(map(int, sizes)),
        spacing=(voxel,) * 3,
        origin=tuple((along_axes.min(axis=0) @ axes).tolist()),
        direction=tuple(axes.T.ravel().tolist()),
    )


def parts_of(count: int) -> list[slice]:
    """Divide `count` rows or slices into the parts that threads take."""
    starts = range(0, count, _LINES_A_PART)
    return [slice(start, min(start + _LINES_A_PART, count)) for start in starts]
