"""TIFF, through tifffile. Only ImageJ's and OME's metadata calibrate it."""

import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC

from napari_trusseg.data.geometry import is_one
from napari_trusseg.errors import TrussegError
from napari_trusseg.io.images.picture import turned
from napari_trusseg.io.images.stored import Axis, StoredImage, mm_in
from napari_trusseg.io.limits import check_size
from napari_trusseg.numerics.arrays import Array, Image

Lengths = dict[str, float | None]
"""The length of each axis that has one, by tifffile's letter for the axis."""

_AXES = {"T": Axis.SEQUENCE, "S": Axis.COLOUR, "C": Axis.COLOUR}  # any other letter is space
_LAST_UNSWAPPED_ORIENTATION = 4  # the higher values of the Orientation tag swap rows and columns
_SIGNED_OFFSET = 32768  # ImageJ adds this to signed 16-bit values, and calibrates it away
_SAME_LENGTH = 1e-3  # relative difference that storing a resolution as a fraction explains

_COPIED_STEP = (
    "The step between slices equals the pixel width, which ImageJ copies into it when a scale is "
    "set. Confirm the step, or give the true one."
)
_TIMED_STEP = (
    "The file gives both a step between slices and a frame rate, so it may be a cine loop. Confirm "
    "the step, or say that it is a loop."
)


def read(path: Path) -> StoredImage:
    """Read the pages of a TIFF, but for thumbnails. Those of no stated meaning are slices."""
    with tifffile.TiffFile(path) as tiff:
        values, letters = _pixels(tiff)
        page = tiff.pages.first
        lengths, unit_mm = _calibration(tiff)
        step_doubt = _doubt_of_step(tiff, lengths)
        if _has_frame_rate(tiff) and not lengths.get("Z") and "T" not in letters:
            letters = re.sub("[^YXCS]", "T", letters, count=1)  # ImageJ calls any stack slices

        orientation = int(page.tags.valueof("Orientation", 1))
        if orientation > _LAST_UNSWAPPED_ORIENTATION:
            lengths |= {"X": lengths.get("Y"), "Y": lengths.get("X")}
        values = turned(values, orientation, row_axis=letters.index("Y"))
        if _is_signed_in_imagej(tiff):
            values = (values.astype(np.int32) - _SIGNED_OFFSET).astype(np.int16)
        if page.photometric == PHOTOMETRIC.SEPARATED and page.samplesperpixel >= 4:
            values = _rgb_of_cmyk(values, colour_axis=letters.index("S"))
        if "C" in letters:
            values, letters = _without_channels(values, letters)

        axes = tuple(_AXES.get(letter, Axis.SPACE) for letter in letters)
        if axes.count(Axis.SPACE) > 3:
            raise TrussegError(f"An image of shape {values.shape} is no frame and no volume.")
        image = StoredImage(
            values,
            axes,
            spacing=tuple(lengths.get(letter) for letter in letters if letter not in _AXES),
            unit_mm=unit_mm,
            step_doubt=step_doubt,
            is_inverted=page.photometric == PHOTOMETRIC.MINISWHITE,
            is_lossy=page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG),
        )
        if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
            return replace(image, values=values.astype(np.uint16), palette=_palette(page.colormap))
        return image


def _pixels(tiff: tifffile.TiffFile) -> tuple[Image, str]:
    """Return the values, and tifffile's letter for each of their axes."""
    parts = [part for part in tiff.series if not part.keyframe.is_reduced] or tiff.series[:1]
    if len({part.shape for part in parts}) > 1:
        raise TrussegError("The pages differ in size, so they are no stack.")
    check_size((len(parts), *parts[0].shape))
    if _is_cut_short(tiff, sum(part.size for part in parts)):
        raise EOFError
    if len(parts) == 1:
        return parts[0].asarray(), parts[0].axes
    return np.stack([part.asarray() for part in parts]), f"I{parts[0].axes}"


def _is_cut_short(tiff: tifffile.TiffFile, values_found: int) -> bool:
    """Tell whether pages are missing at the end. tifffile would take the rest for the whole."""
    if tiff.is_imagej:
        announced = (tiff.imagej_metadata or {}).get("images", 1)
        return bool(announced * tiff.pages.first.size > values_found)
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    return any(tiff.filehandle.read(tiff.tiff.offsetsize))  # the last page points to no next


def _has_frame_rate(tiff: tifffile.TiffFile) -> bool:
    described = tiff.imagej_metadata or {}
    return bool(described.get("finterval") or described.get("fps"))


def _doubt_of_step(tiff: tifffile.TiffFile, lengths: Lengths) -> str:
    step = lengths.get("Z")
    if not step:
        return ""
    if _has_frame_rate(tiff):
        return _TIMED_STEP
    is_copied = math.isclose(step, lengths.get("X") or 0, rel_tol=_SAME_LENGTH)
    return _COPIED_STEP if is_copied else ""


def _is_signed_in_imagej(tiff: tifffile.TiffFile) -> bool:
    """Tell whether ImageJ's calibration is the straight line that restores signed values."""
    described = tiff.imagej_metadata or {}
    line = (described.get("cf"), described.get("c0"), described.get("c1"))
    return line == (0, -_SIGNED_OFFSET, 1) and tiff.pages.first.dtype == np.uint16


def _rgb_of_cmyk(values: Image, colour_axis: int) -> Image:
    full = np.iinfo(values.dtype).max if values.dtype.kind == "u" else 1
    light = 1 - values / np.float32(full)  # the share that each ink lets through
    rgb = full * light.take([0, 1, 2], colour_axis) * light.take([3], colour_axis)
    return rgb if values.dtype.kind == "f" else np.rint(rgb).astype(values.dtype)


def _without_channels(values: Image, letters: str) -> tuple[Image, str]:
    """Keep one of channels that are all alike, and take three others for red, green and blue."""
    channels = np.moveaxis(values, letters.index("C"), 0)
    if (channels == channels[0]).all():
        return channels[0], letters.replace("C", "")
    if len(channels) == 3 and "S" not in letters:
        return values, letters
    raise TrussegError(
        f"The image has {len(channels)} channels that differ. Save the one with the echo alone. "
        "If they are slices, say so in ImageJ's Image > Properties."
    )


def _calibration(tiff: tifffile.TiffFile) -> tuple[Lengths, float]:
    """Return the lengths that OME's or ImageJ's metadata give, and the mm in their unit."""
    if tiff.is_ome:
        return _ome_calibration(tiff.ome_metadata or ""), 1.0
    described = tiff.imagej_metadata or {}
    unit = str(described.get("unit", ""))
    unit_mm = mm_in([unit]) if unit else None  # inches are what ImageJ makes of a print resolution
    if unit_mm is None:
        return {}, 1.0
    columns_per_unit, rows_per_unit = tiff.pages.first.resolution
    stated = {
        "X": 1 / (columns_per_unit or 1),
        "Y": 1 / (rows_per_unit or 1),
        "Z": described.get("spacing"),
    }
    lengths: Lengths = {}
    for letter, length in stated.items():
        own_unit_mm = mm_in([str(described.get(f"{letter.lower()}unit", unit))])
        if length and own_unit_mm:
            lengths[letter] = length * own_unit_mm / unit_mm
    return lengths, unit_mm


def _ome_calibration(xml: str) -> Lengths:
    image = tifffile.xml2dict(xml)["OME"]["Image"]
    pixels = (image[0] if isinstance(image, list) else image)["Pixels"]
    lengths: Lengths = {}
    for letter in "XYZ":
        length = pixels.get(f"PhysicalSize{letter}")
        unit_mm = mm_in([pixels.get(f"PhysicalSize{letter}Unit", "µm")])
        if length and unit_mm and not is_one(length):
            lengths[letter] = length * unit_mm
    return lengths


def _palette(colormap: Array) -> Array:
    """Convert TIFF's (3, n) table of 16-bit colours, which some programs fill with 8 bits."""
    colours = colormap.T >> 8 if colormap.max() > 255 else colormap.T
    return colours.astype(np.uint8)
