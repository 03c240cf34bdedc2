"""NIfTI-1 and NIfTI-2, through nibabel."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from napari_trusseg.data.geometry import is_one
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.io.frames import PartwiseGzip
from napari_trusseg.io.images.stored import SAME_SPACING, Axis, StoredImage, unit_vectors, upright
from napari_trusseg.io.limits import check_size
from napari_trusseg.io.placing import written_grid
from napari_trusseg.io.stamp import Stamp
from napari_trusseg.numerics.arrays import Array, Image

# The standard fixes the order: three axes in space, time, and the parts of a vector.
_AXES = (*[Axis.SPACE] * 3, Axis.SEQUENCE, Axis.VECTOR, Axis.SEQUENCE, Axis.SEQUENCE)
_MM_IN = {1: 1e3, 3: 1e-3}  # by the low three bits of xyzt_units; any other is taken for mm
_RAS_TO_LPS = np.array([-1, -1, 1])
_NIFTI_2_HEADER_BYTES = 540
_GZIP_MAGIC = b"\x1f\x8b"


def read(path: Path) -> StoredImage:
    """Read a NIfTI file, which its sform places if it has one, and otherwise its qform."""
    with path.open("rb") as file:
        is_packed = file.read(2) == _GZIP_MAGIC
    with PartwiseGzip(path) if is_packed else path.open("rb") as stream:
        header = _header(stream)
        check_size(header.get_data_shape())
        values = _values(header, stream)
        stream.read(1)  # which makes gzip reach its checksum
    return _described(values, header)


def from_nibabel(image: Any) -> StoredImage:
    """Describe an image in memory by the header that saving it would write."""
    if not isinstance(image, nibabel.Nifti1Pair):  # of which all NIfTI images are subclasses
        raise TrussegError(
            f"A {type(image).__name__} is not read. Convert it with nibabel.Nifti1Image.from_image."
        )
    check_size(image.shape)
    header = type(image)(image.dataobj, image.affine, image.header).header
    return _described(np.array(image.dataobj), header)


def to_nifti(pixels: Image, scan: Scan) -> nibabel.Nifti1Image:
    """Put `pixels` on the grid of `scan`, at the spacing that its results use."""
    grid = written_grid(scan)
    sizes = grid.size
    if grid.time_as_fourth:
        columns, rows, frames = sizes
        sizes = (columns, rows, 1, frames)
    affine = grid.matrix()[:, [2, 1, 0, 3]]  # NIfTI's first index is the column
    affine[:3] *= _RAS_TO_LPS[:, None]
    image = nibabel.Nifti1Image(pixels.reshape(sizes[::-1]).T, affine, dtype=pixels.dtype)
    image.set_qform(affine, "scanner")
    image.set_sform(affine, "scanner")
    image.header.set_xyzt_units("mm")
    image.header["descrip"] = str(Stamp.of(scan))
    return image


def _described(values: Image, header: Any) -> StoredImage:
    """Describe voxels that are in the file's order of axes."""
    axes = _AXES[: values.ndim]
    if values.dtype.names:  # RGB or RGBA
        values = structured_to_unstructured(values.T)
        axes = (*axes[::-1], Axis.COLOUR)
    else:
        values = values.T
        axes = axes[::-1]
    image = StoredImage(
        values,
        axes,
        unit_mm=_MM_IN.get(int(header["xyzt_units"]) & 7, 1.0),
        comment=header["descrip"].item().decode("latin-1"),
        time_as_fourth=True,
    )
    return _placed(image, header)


def _header(stream: Any) -> Any:
    is_nifti_2 = nibabel.Nifti2Header.may_contain_header(stream.read(_NIFTI_2_HEADER_BYTES))
    stream.seek(0)
    header_type = nibabel.Nifti2Header if is_nifti_2 else nibabel.Nifti1Header
    header = header_type.from_fileobj(stream, check=False)  # a check turns a length of 0 into 1
    if not header["magic"].item().startswith(b"n+"):
        raise ValueError("no NIfTI")
    return header


def _values(header: Any, stream: Any) -> Image:
    """Read the voxels in the file's order of axes, with the header's scaling applied."""
    first_byte = max(int(header["vox_offset"]), header.single_vox_offset)
    values = nibabel.volumeutils.array_from_file(
        header.get_data_shape(), header.get_data_dtype(), stream, first_byte, mmap=False
    )
    slope, intercept = header.get_slope_inter()
    if values.dtype.names or (slope or 1, intercept or 0) == (1, 0):
        return values
    return values * np.float32(slope) + np.float32(intercept or 0)


def _placed(image: StoredImage, header: Any) -> StoredImage:
    """Add the spacing, the directions and the origin."""
    ndim = len(image.space_shape)
    pixdim = tuple(np.abs(header["pixdim"][ndim:0:-1]).tolist())
    if header["sform_code"] > 0:
        affine = header.get_sform()
    elif header["qform_code"] > 0:
        affine = _unit_qform(header)
    else:
        return replace(image, spacing=pixdim, directions=upright(ndim))

    spacing, directions = unit_vectors(affine[:3, :ndim].T[::-1] * _RAS_TO_LPS)
    image = replace(image, directions=directions, origin=affine[:3, 3] * _RAS_TO_LPS)
    if header["sform_code"] <= 0:
        return replace(image, spacing=pixdim)
    return _with_best_spacing(image, spacing, pixdim, has_qform=header["qform_code"] > 0)


def _with_best_spacing(
    image: StoredImage,
    spacing: tuple[float | None, ...],
    pixdim: tuple[float, ...],
    has_qform: bool,
) -> StoredImage:
    """Choose between the sform's `spacing` and the voxel size, and doubt it if they conflict."""
    in_use = np.greater(image.space_shape, 1)
    of_sform = np.array(spacing, float)[in_use]
    of_pixdim = np.array(pixdim)[in_use]
    is_pixdim_unset = all(length == 0 or is_one(length) for length in of_pixdim)
    if np.allclose(of_sform, of_pixdim, rtol=SAME_SPACING) or is_pixdim_unset:
        return replace(image, spacing=spacing)
    if all(map(is_one, of_sform)):  # as when a script sets the voxel size after an identity affine
        return replace(image, spacing=pixdim, doubt=_two_spacings("voxel size", "sform"))
    doubt = _two_spacings("sform", "qform") if has_qform else ""
    return replace(image, spacing=spacing, doubt=doubt)


def _unit_qform(header: Any) -> Array:
    """Return the qform for voxels of size 1. nibabel refuses it for the sizes of some files."""
    unit = header.copy()
    unit["pixdim"][:4] = (-1 if header["pixdim"][0] < 0 else 1, 1, 1, 1)
    return unit.get_qform()


def _two_spacings(used: str, other: str) -> str:
    return (
        f"The header's {used} and its {other} give different spacings, and the first was used. "
        "Confirm the spacing, or give the true one."
    )
