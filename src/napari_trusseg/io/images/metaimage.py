"""MetaImage, with the sequences of PLUS, through SimpleITK."""

import errno
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from napari_trusseg.io.images.itk import name_for_itk
from napari_trusseg.io.images.stored import Axis, StoredImage, require_mm_in, slicer_segments
from napari_trusseg.io.limits import check_size
from napari_trusseg.io.stamp import COMMENT_FIELD

_LAST_FIELD = "ElementDataFile"  # the format ends the header with it


def read(path: Path) -> StoredImage:
    """Read a MetaImage file, or a header that names the file of its pixels."""
    fields = _fields(path)
    _require_data_file(path, fields[_LAST_FIELD])
    reader = sitk.ImageFileReader()
    reader.SetFileName(name_for_itk(path))
    reader.SetImageIO("MetaImageIO")
    reader.ReadImageInformation()
    check_size((*reader.GetSize(), reader.GetNumberOfComponents()))
    image = reader.Execute()

    ndim = image.GetDimension()
    space_ndim = min(ndim - 1 if _is_timed(fields) and ndim > 2 else ndim, 3)
    axes = (Axis.SEQUENCE,) * (ndim - space_ndim) + (Axis.SPACE,) * space_ndim
    if image.GetNumberOfComponentsPerPixel() > 1:
        axes += (Axis.VECTOR,)

    directions = np.zeros((ndim, max(ndim, 3)))
    directions[:, :ndim] = np.reshape(image.GetDirection(), (ndim, ndim)).T
    return StoredImage(
        sitk.GetArrayFromImage(image),
        axes,
        spacing=image.GetSpacing()[:space_ndim][::-1],
        unit_mm=require_mm_in([fields.get("DistanceUnits", "").strip("?")]),
        directions=directions[:space_ndim, :3][::-1],
        origin=np.array([*image.GetOrigin(), 0][:3]),
        comment=fields.get(COMMENT_FIELD, ""),
        segments=slicer_segments(fields),
    )


def _is_timed(fields: dict[str, str]) -> bool:
    """Tell whether the last axis is time.

    PLUS calls that axis a list in its volumes too, so only the fields of a second frame tell.
    """
    has_frames = any(field.startswith("Seq_Frame0001") for field in fields)
    return has_frames or fields.get("Kinds", "").endswith("time")


def _fields(path: Path) -> dict[str, str]:
    """Read the header's lines. SimpleITK passes on neither their unit nor their data file."""
    fields = {}
    with path.open(encoding="utf-8", errors="surrogateescape") as file:
        for line in file:
            name, _, value = line.partition("=")
            fields[name.strip()] = value.strip()
            if _LAST_FIELD in fields:
                break
    return fields


def _require_data_file(path: Path, name: str) -> None:
    names_one_file = name.upper() != "LOCAL" and not name.startswith("LIST") and "%" not in name
    if names_one_file and not (path.parent / name).exists():
        raise FileNotFoundError(errno.ENOENT, "", name)
