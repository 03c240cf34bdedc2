"""MetaImage, with the sequences of PLUS, through SimpleITK."""

import errno
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from napari_trusseg.io.images.itk import name_for_itk, with_fields
from napari_trusseg.io.images.stored import StoredImage
from napari_trusseg.io.limits import check_size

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
    return with_fields(image, np.asarray(_Pixels(image)), fields)


class _Pixels:
    """Lends an image's pixels to an array, uncopied, and keeps the image for as long as that."""

    def __init__(self, image: sitk.Image) -> None:
        self._image = image
        self.__array_interface__ = sitk.GetArrayViewFromImage(image).__array_interface__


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
