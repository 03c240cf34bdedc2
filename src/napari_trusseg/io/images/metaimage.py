"""MetaImage, with the sequences of PLUS, through SimpleITK."""

import errno
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from napari_trusseg.io.images.itk import name_for_itk
from napari_trusseg.io.images.stored import Axis, StoredImage, require_mm_in
from napari_trusseg.io.limits import check_size
from napari_trusseg.io.stamp import COMMENT_FIELD

_LAST_FIELD = "ElementDataFile"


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

    # PLUS calls the last axis a list in its volumes too, so only a second frame's fields tell.
    count = image.GetDimension()
    has_frames = any(field.startswith("Seq_Frame0001") for field in fields)
    is_timed = has_frames or fields.get("Kinds", "").endswith("time")
    in_space = min(count - 1 if is_timed and count > 2 else count, 3)
    axes = (Axis.SEQUENCE,) * (count - in_space) + (Axis.SPACE,) * in_space
    if image.GetNumberOfComponentsPerPixel() > 1:
        axes += (Axis.COLOUR,)

    directions = np.zeros((count, max(count, 3)))
    directions[:, :count] = np.reshape(image.GetDirection(), (count, count)).T
    return StoredImage(
        sitk.GetArrayFromImage(image),
        axes,
        spacing=image.GetSpacing()[:in_space][::-1],
        unit_mm=require_mm_in([fields.get("DistanceUnits", "").strip("?")]),
        directions=directions[:in_space, :3][::-1],
        origin=np.array([*image.GetOrigin(), 0][:3]),
        comment=fields.get(COMMENT_FIELD, ""),
    )


def _fields(path: Path) -> dict[str, str]:
    """Read the header's lines. SimpleITK passes on neither their unit nor their data file."""
    fields = {}
    with path.open(encoding="utf-8", errors="surrogateescape") as file:
        while _LAST_FIELD not in fields and (line := file.readline()):
            name, _, value = line.partition("=")
            fields[name.strip()] = value.strip()
    return fields


def _require_data_file(path: Path, name: str) -> None:
    names_one_file = name.upper() != "LOCAL" and not name.startswith("LIST") and "%" not in name
    if names_one_file and not (path.parent / name).exists():
        raise FileNotFoundError(errno.ENOENT, "", name)
