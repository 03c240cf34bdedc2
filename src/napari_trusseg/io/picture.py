"""PNG, JPEG and TIFF. They carry no calibration: a print resolution is not one."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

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
        # Given a name, Pillow maps a raw TIFF into memory, and garbles one that is to be turned.
        with (
            warnings.catch_warnings(action="ignore"),
            path.open("rb") as file,
            Image.open(file) as picture,
        ):
            count = getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1
            check_size((count, picture.height, picture.width))
            pages = [convert(ImageOps.exif_transpose(p)) for p in _pages(picture, count, path)]
    except UnidentifiedImageError as error:
        raise TrussegError(
            "The file is truncated, damaged or not a picture, or a TIFF of over 32 bits a value. "
            "Copy or export it again."
        ) from error
    except Image.DecompressionBombError as error:
        raise TrussegError("The picture has far more pixels than the limit allows.") from error
    except PermissionError as error:
        raise TrussegError(f"Cannot read the file: {error.strerror}.") from error
    except (OSError, SyntaxError, ValueError, TypeError, EOFError, RuntimeError) as error:
        raise TrussegError(
            "The file is truncated, damaged or not a picture. Copy or export it again."
        ) from error
    if len({page.shape for page in pages}) > 1:
        raise TrussegError("The pages differ in size, so they are no stack.")
    return pages[0] if len(pages) == 1 else np.stack(pages)


def write_picture(path: Path, pixels: Array) -> None:
    """Write one grey or RGB picture."""
    Image.fromarray(pixels).save(path)


def _pages(picture: ImageFile.ImageFile, count: int, path: Path) -> Iterator[Image.Image]:
    """Yield all but thumbnails. Pillow cuts deep colour to 8 bits, and inverts no deep grey."""
    for number in range(count):
        picture.seek(number)
        tags = getattr(picture, "tag_v2", {})
        if number and tags.get(Tag.NewSubfileType, 0) & 1:
            continue
        deep = 16 in tags.get(Tag.BitsPerSample, ()) or any(
            ";16" in str(t[3]) for t in picture.tile
        )
        if deep and picture.mode in ("RGB", "RGBA"):
            values = _deep_grey(path, number, tags.get(Tag.PlanarConfiguration) == 2, bool(tags))
        elif tags.get(Tag.PhotometricInterpretation) == 0 and picture.mode.startswith("I;16"):
            values = ~_grey(picture)
        else:
            yield picture
            continue
        page = Image.fromarray(values)
        page.getexif()[Tag.Orientation] = picture.getexif().get(Tag.Orientation, 1)
        yield page


def _deep_grey(path: Path, number: int, planar: bool, tiff: bool) -> Array:
    """Convert a page of 16-bit colours, over black."""
    data = path.read_bytes()
    colours = imagecodecs.tiff_decode(data, index=number) if tiff else imagecodecs.png_decode(data)
    colours = np.moveaxis(colours, 0, -1) if planar else colours
    channels = colours.shape[-1]
    grey = colours[..., :3] @ LUMA if channels > 2 else colours[..., 0]
    return np.rint(grey if channels == 3 else grey * (colours[..., -1] / 65535)).astype(np.uint16)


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
