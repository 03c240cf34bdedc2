"""Writing NIfTI, NRRD and MetaImage, through SimpleITK."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.io.placing import upright_grid
from napari_trusseg.io.stamp import COMMENT_FIELD, Stamp
from napari_trusseg.numerics.arrays import Image


def write_itk(path: Path, pixels: Image, scan: Scan) -> None:
    """Write `pixels` on the grid of `scan`, at the spacing that its results use."""
    grid = scan.grid or upright_grid(pixels.shape)
    sizes = grid.size
    origin = np.array(grid.origin)
    directions = np.reshape(grid.direction, (len(sizes), -1))
    spacing = np.array(grid.spacing)
    used_axes = np.flatnonzero(np.greater(sizes, 1))
    # A loop has one axis more than it has lengths. That is its last in ITK's order.
    for axis, length in zip(used_axes, scan.geometry.lengths[::-1], strict=False):
        spacing[axis] = length.mm or 1

    if grid.time_as_fourth and scan.kind is Kind.CINE and ".nii" in path.suffixes:
        columns, rows, frames = sizes
        sizes = (columns, rows, 1, frames)
        origin = np.append(origin, 0)
        spacing = np.append(spacing, 1)
        directions = np.pad(directions, (0, 1)) + np.diag([0, 0, 0, 1])

    image = sitk.GetImageFromArray(pixels.reshape(sizes[::-1]), isVector=False)
    image.SetSpacing(spacing.tolist())
    image.SetOrigin(origin.tolist())
    image.SetDirection(directions.ravel().tolist())
    image.SetMetaData(COMMENT_FIELD, str(Stamp.of(scan)))
    try:
        sitk.WriteImage(image, name_for_itk(path), useCompression=True)
    except RuntimeError as error:
        raise OSError("the disk may be full") from error


def name_for_itk(path: Path) -> str:
    """Refuse a name in another encoding, on which SimpleITK would end the whole process."""
    try:
        return str(path).encode().decode()
    except UnicodeError:
        raise TrussegError("The path has letters that are not UTF-8. Rename it.") from None
