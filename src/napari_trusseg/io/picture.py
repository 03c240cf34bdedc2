"""PNG, JPEG and TIFF. They carry no calibration: a print resolution is not one."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, ImageSequence

from napari_trusseg.arrays import Array
from napari_trusseg.errors import TrussegError
from napari_trusseg.io.limits import check_size

SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff")
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
"""How colours count towards grey: ITU-R BT.601, as in Pillow."""


def read_picture(path: Path, labels: bool = False) -> Array:
    """Read grey values, turned as a viewer shows them, with the pages of a TIFF as slices.

    With `labels`, a palette's indices are kept, and distinct colours stay distinct.
    """
    convert = _labels if labels else _grey
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as picture:
            count = getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1
            check_size((count, picture.height, picture.width))
            pages = zip(range(count), ImageSequence.Iterator(picture), strict=False)
            pixels = np.stack([convert(ImageOps.exif_transpose(page)) for _, page in pages])
    except Image.DecompressionBombError as error:
        raise TrussegError("The picture has far more pixels than the limit allows.") from error
    except PermissionError as error:
        raise TrussegError(f"Cannot read the file: {error.strerror}.") from error
    except (OSError, SyntaxError, ValueError, TypeError, EOFError) as error:
        raise TrussegError(
            "The file is truncated, damaged or not a picture. Copy or export it again."
        ) from error
    return pixels[0] if count == 1 else pixels


def write_picture(path: Path, pixels: Array) -> None:
    """Write one grey or RGB picture."""
    Image.fromarray(pixels).save(path)


def _grey(page: Image.Image) -> Array:
    if page.mode in ("L", "F") or page.mode.startswith("I"):
        pixels = np.asarray(page)
        return pixels.astype(pixels.dtype.newbyteorder("="))
    return np.asarray(_over_black(page).convert("L"))


def _labels(page: Image.Image) -> Array:
    if len(page.getbands()) == 1 and page.mode != "P":
        return _grey(page)
    colours = np.asarray(_over_black(page))[..., :3].astype(np.int32)
    if page.mode == "P":
        indices = np.asarray(page)
        if not colours[indices == 0].any():  # otherwise index 0 is no background
            return indices
    if (colours == colours[..., :1]).all():
        return colours[..., 0]
    return colours @ [2**16, 2**8, 1]


def _over_black(page: Image.Image) -> Image.Image:
    return Image.alpha_composite(Image.new("RGBA", page.size, "black"), page.convert("RGBA"))
