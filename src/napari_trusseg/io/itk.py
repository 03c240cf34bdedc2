"""NIfTI, NRRD and MetaImage, through SimpleITK."""

import gzip
import math
import re
import shutil
import tempfile
import zlib
from itertools import takewhile
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from napari_trusseg.arrays import Array
from napari_trusseg.errors import TrussegError
from napari_trusseg.io.files import suffix_of
from napari_trusseg.io.limits import check_size
from napari_trusseg.io.picture import LUMA
from napari_trusseg.scan import Grid

_READERS = {".nii": "Nifti", ".nii.gz": "Nifti", ".nrrd": "Nrrd", ".mha": "Meta", ".mhd": "Meta"}
SUFFIXES = tuple(_READERS)
WRITTEN = SUFFIXES[:-1]  # an .mhd is two files, which cannot be put in place at once

_MM_IN = {"m": 1e3, "cm": 10.0, "mm": 1.0, "millimeter": 1.0, "um": 1e-3, "micron": 1e-3}


def read_itk(path: Path) -> tuple[Array, Grid]:
    """Read grey values without any axes of length 1, and the grid with them."""
    reader = sitk.ImageFileReader()
    reader.SetFileName(_name_of(path))
    reader.SetImageIO(f"{_READERS[suffix_of(path)]}ImageIO")
    try:
        reader.ReadImageInformation()
        check_size((*reader.GetSize(), reader.GetNumberOfComponents()))
        if reader.HasMetaDataKey("vox_offset"):
            _require_whole_nifti(path, reader)
        image = _execute(reader, path)
    except (RuntimeError, EOFError, OSError, zlib.error) as error:
        raise TrussegError(
            "The file is truncated, damaged or not what its extension says. Copy or export it "
            "again."
        ) from error

    pixels = sitk.GetArrayFromImage(image)
    if (channels := image.GetNumberOfComponentsPerPixel()) in (3, 4):
        pixels = pixels[..., :3] @ LUMA
    elif channels != 1:
        raise TrussegError(f"The image has {channels} values a pixel. Export it as grey or RGB.")
    axes = np.reshape(image.GetDirection(), (image.GetDimension(),) * 2)
    if not np.allclose(axes.T @ axes, np.eye(len(axes)), atol=0.01):
        raise TrussegError("The header's axes are sheared. Resample the image onto a square grid.")
    mm = _nrrd_unit(path) if path.suffix.lower() == ".nrrd" else 1.0
    spacing, origin = (tuple(mm * x for x in v) for v in (image.GetSpacing(), image.GetOrigin()))
    grid = Grid(image.GetSize(), spacing, origin, image.GetDirection())
    return pixels.squeeze(), grid


def spacing_of(grid: Grid) -> tuple[float, ...] | None:
    """Return the spacing in array order, or None if the header holds the default of 1 mm.

    Converters write exactly 1 where they know nothing, and no scanner's pixels are that size.
    """
    spacing = [step for size, step in zip(grid.size, grid.spacing, strict=True) if size > 1]
    # NIfTI stores single precision, and 0.8 should not come back as 0.800000012.
    return None if set(spacing) == {1.0} else tuple(float(f"{s:.7g}") for s in spacing[::-1])


def write_itk(
    path: Path, pixels: Array, spacing: tuple[float, ...] | None, grid: Grid | None
) -> None:
    """Write `pixels` on `grid`, if there is one. A `spacing` in array order replaces the grid's."""
    image = sitk.GetImageFromArray(pixels.reshape(grid.size[::-1]) if grid else pixels, False)
    if grid:
        image.SetSpacing(grid.spacing)
        image.SetOrigin(grid.origin)
        image.SetDirection(grid.direction)
    if spacing and (grid is None or spacing != spacing_of(grid)):
        steps = np.array(image.GetSpacing())
        steps[np.array(image.GetSize()) > 1] = spacing[::-1]
        image.SetSpacing(steps.tolist())
    try:
        sitk.WriteImage(image, _name_of(path), useCompression=True)
    except RuntimeError as error:
        raise OSError("the disk may be full") from error


def _name_of(path: Path) -> str:
    """Refuse a name in another encoding, on which SimpleITK would end the whole process."""
    try:
        return str(path).encode().decode()
    except UnicodeError:
        raise TrussegError("The path has letters that are not UTF-8. Rename it.") from None


def _execute(reader: sitk.ImageFileReader, path: Path) -> sitk.Image:
    """Read the pixels. Given ``a.nii.gz``, ITK would take those of an ``a.nii`` beside it."""
    if suffix_of(path) != ".nii.gz" or not path.with_suffix("").exists():
        return reader.Execute()
    with tempfile.TemporaryDirectory() as alone:
        reader.SetFileName(shutil.copy(path, alone))
        return reader.Execute()


def _nrrd_unit(path: Path) -> float:
    """Return the mm in a NRRD's unit. ITK converts a NIfTI's unit, but ignores this one."""
    with path.open(encoding="latin-1") as file:
        header = "".join(takewhile(str.strip, file))
    fields = re.findall(r"^(?:space ?)?units: (.*)", header, re.MULTILINE)
    units = set(re.findall(r'"([^"\s]+)"', " ".join(fields).lower())) - {"pixel", "pixels"}
    sizes = {_MM_IN.get(unit.removesuffix("s"), 0.0) for unit in units} or {1.0}
    if len(sizes) > 1 or 0 in sizes:
        raise TrussegError(
            f"The header's units ({', '.join(sorted(units))}) are unclear. Export it in mm."
        )
    return sizes.pop()


def _require_whole_nifti(path: Path, reader: sitk.ImageFileReader) -> None:
    """ITK reads a NIfTI file that ends early without complaint, so its length is checked here."""
    bits = math.prod(reader.GetSize()) * int(reader.GetMetaData("bitpix"))
    end = int(float(reader.GetMetaData("vox_offset"))) + bits // 8
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as stream:
        stream.seek(end - 1)
        if not stream.read(2):  # the second byte makes gzip reach the end, and check its CRC
            raise EOFError
