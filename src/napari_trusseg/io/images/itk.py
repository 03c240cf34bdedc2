"""SimpleITK's images, through which NIfTI and MetaImage are written."""

import locale
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from napari_trusseg.data.geometry import is_one
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.io.images.stored import (
    SAME_SPACING,
    Axis,
    StoredImage,
    require_mm_in,
    slicer_segments,
)
from napari_trusseg.io.limits import check_size
from napari_trusseg.io.placing import written_grid
from napari_trusseg.io.stamp import COMMENT_FIELD, Stamp
from napari_trusseg.numerics.arrays import Image
from napari_trusseg.sweeps.plus import tracking_in

_OTHER_FORMAT = (
    "SimpleITK read this image from DICOM or a picture, where it may take a frame time or a print "
    "resolution for a length. Read the file by its path, or give the spacing."
)
_TWO_SPACINGS = (
    "The NIfTI header's voxel size and its sform give different spacings. Read the file by its "
    "path, or give the spacing."
)


def from_itk(image: sitk.Image) -> StoredImage:
    """Describe an image in memory, with what SimpleITK has kept of any file's header."""
    check_size((*image.GetSize(), image.GetNumberOfComponentsPerPixel()))
    fields = {key: image.GetMetaData(key) for key in image.GetMetaDataKeys()}
    stored = with_fields(image, sitk.GetArrayFromImage(image), fields)
    has_spacing = not all(map(is_one, stored.spacing))
    doubt = _reading_doubt(fields) if has_spacing else ""
    return replace(stored, doubt=doubt, time_as_fourth=image.GetDimension() > 3)


def with_fields(image: sitk.Image, values: Image, fields: Mapping[str, str]) -> StoredImage:
    """Describe an image that has these `values`, and whose header has these `fields`."""
    ndim = image.GetDimension()
    space_ndim = min(ndim - 1 if _is_timed(fields) and ndim > 2 else ndim, 3)
    axes = (Axis.SEQUENCE,) * (ndim - space_ndim) + (Axis.SPACE,) * space_ndim
    if image.GetNumberOfComponentsPerPixel() > 1:
        axes += (Axis.VECTOR,)
    units = [fields.get(f"NRRD_units[{axis}]", "") for axis in range(space_ndim)]
    units.append(fields.get("DistanceUnits", "").strip("?"))

    directions = np.zeros((ndim, max(ndim, 3)))
    directions[:, :ndim] = np.reshape(image.GetDirection(), (ndim, ndim)).T
    return StoredImage(
        values,
        axes,
        spacing=image.GetSpacing()[:space_ndim][::-1],
        unit_mm=require_mm_in(filter(None, units)),
        directions=directions[:space_ndim, :3][::-1],
        origin=np.array([*image.GetOrigin(), 0][:3]),
        comment=fields.get(COMMENT_FIELD, ""),
        segments=slicer_segments(fields),
        tracking=tracking_in(fields),
    )


def _is_timed(fields: Mapping[str, str]) -> bool:
    """Tell whether the last axis is time. PLUS calls it a list in volumes too, so frames tell."""
    has_frames = any(field.startswith("Seq_Frame0001") for field in fields)
    is_named_time = fields.get("NRRD_kinds[2]") == "time" or fields.get("NRRD_labels[2]") == "time"
    return has_frames or is_named_time or fields.get("Kinds", "").endswith("time")


def _reading_doubt(fields: Mapping[str, str]) -> str:
    """Say why the spacing that SimpleITK took from a file may not be the one that we would."""
    if "nifti_type" in fields:
        return _TWO_SPACINGS if _has_two_spacings(fields) else ""
    was_read = "ITK_original_spacing" in fields
    is_in_mm = fields.get("ITK_InputFilterName") in ("NrrdImageIO", "MetaImageIO")
    return _OTHER_FORMAT if was_read and not is_in_mm else ""


def _has_two_spacings(fields: Mapping[str, str]) -> bool:
    if fields["sform_code"] == "0":
        return False
    sform = np.array([fields[f"srow_{row}"].split() for row in "xyz"], float)
    of_sform = np.linalg.norm(sform[:, :3], axis=0)
    of_pixdim = np.array([fields[f"pixdim[{axis}]"] for axis in (1, 2, 3)], float)
    in_use = [int(fields[f"dim[{axis}]"]) > 1 for axis in (1, 2, 3)]
    return not np.allclose(of_sform[in_use], of_pixdim[in_use], rtol=SAME_SPACING)


def to_itk(pixels: Image, scan: Scan, time_as_fourth: bool = False) -> sitk.Image:
    """Put `pixels` on the grid of `scan`, at the spacing that its results use."""
    grid = written_grid(scan)
    sizes = grid.size
    origin = np.array(grid.origin)
    directions = np.reshape(grid.direction, (len(sizes), -1))
    spacing = np.array(grid.spacing)
    if time_as_fourth and grid.time_as_fourth:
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
    return image


def write_itk(path: Path, pixels: Image, scan: Scan) -> None:
    """Write `pixels` on the grid of `scan`."""
    image = to_itk(pixels, scan, time_as_fourth=".nii" in path.suffixes)
    try:
        sitk.WriteImage(image, name_for_itk(path), useCompression=True)
    except RuntimeError as error:
        raise OSError("the disk may be full") from error


def name_for_itk(path: Path) -> str:
    """Return a name under which SimpleITK, which passes names on as UTF-8, finds the file."""
    try:
        name = str(path).encode().decode()
    except UnicodeError:  # on which SimpleITK would end the whole process
        raise TrussegError("The path has letters that are not UTF-8. Rename it.") from None
    if sys.platform == "win32" and not name.isascii():
        # The C library reads names in the locale's code page. LC_ALL would change numbers too.
        locale.setlocale(locale.LC_CTYPE, ".UTF-8")
    return name
