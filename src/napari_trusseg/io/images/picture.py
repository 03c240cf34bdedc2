"""PNG, JPEG and BMP. They carry no calibration: a print resolution is not one."""

from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image
from PIL.ExifTags import Base as Tag

from napari_trusseg.errors import TrussegError
from napari_trusseg.io.images.stored import Axis, StoredImage
from napari_trusseg.io.limits import TOO_LARGE, check_size
from napari_trusseg.numerics.arrays import Array

# Pillow's modes that need no conversion.
_PLAIN_MODES = ("1", "L", "LA", "P", "I", "I;16", "I;16B", "I;16L", "F", "RGB", "RGBA")
_AXES = (Axis.SPACE, Axis.SPACE, Axis.COLOUR)


def read(path: Path) -> StoredImage:
    """Read a picture, turned as a viewer shows it."""
    try:
        with Image.open(path) as picture:
            check_size((picture.height, picture.width))
            values = _values(picture, path)
            orientation = picture.getexif().get(Tag.Orientation, 1)
            return StoredImage(
                turned(np.atleast_3d(values), orientation, row_axis=0),
                _AXES,
                palette=_palette(picture) if picture.mode == "P" else None,
                is_lossy=picture.format in ("JPEG", "MPO"),
            )
    except Image.DecompressionBombError as error:
        raise TrussegError(TOO_LARGE) from error


def write_picture(path: Path, pixels: Array) -> None:
    """Write one grey or RGB picture."""
    Image.fromarray(pixels).save(path)


def turned(values: Array, orientation: int, row_axis: int) -> Array:
    """Apply an EXIF or TIFF `orientation`, from 1 to 8. The columns' axis follows the rows'."""
    column_axis = row_axis + 1
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(row_axis, column_axis)
    if orientation in (3, 4, 7, 8):
        values = np.flip(values, row_axis)
    if orientation in (2, 3, 6, 7):
        values = np.flip(values, column_axis)
    return values


def _values(picture: Image.Image, path: Path) -> Array:
    is_colour_png = picture.format == "PNG" and picture.mode.startswith("RGB")
    has_16_bits = any(";16" in str(tile.args) for tile in getattr(picture, "tile", []))
    if is_colour_png and has_16_bits:
        return imagecodecs.png_decode(path.read_bytes())  # Pillow would keep 8 bits of 16
    if picture.mode == "1":
        return np.asarray(picture.convert("L"))
    return np.asarray(picture if picture.mode in _PLAIN_MODES else picture.convert("RGB"))


def _palette(picture: Image.Image) -> Array:
    """Return the colour and opacity of each of the 256 indices."""
    swatch = picture.crop((0, 0, 256, 1))
    swatch.putdata(range(256))
    return np.asarray(swatch.convert("RGBA"))[0]
