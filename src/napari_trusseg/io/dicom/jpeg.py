"""JPEG frames of a DICOM file. Where the stream and the header disagree, the stream is right."""

import struct
from dataclasses import dataclass

import imagecodecs
import numpy as np
from pydicom import Dataset

from napari_trusseg.io.limits import check_size
from napari_trusseg.numerics.arrays import Array

_JFIF, _ADOBE, _START_OF_SCAN = 0xE0, 0xEE, 0xDA
_STARTS_OF_FRAME = (0xC0, 0xC1, 0xC2, 0xC3)
_END_OF_IMAGE = b"\xff\xd9"
_CLEARLY = 4.0  # how many times nearer to grey one reading must be, to overrule the header


@dataclass(frozen=True)
class _Layout:
    """A stream's `shape`, and whether it is `ycbcr`, which is None if no marker says."""

    shape: tuple[int, int, int]
    ycbcr: bool | None


def decode_jpeg(frame: bytes, header: Dataset) -> Array:
    """Return a frame as grey values or as RGB. Of YCbCr, only the brightness is kept."""
    if _END_OF_IMAGE not in frame.rstrip(b"\0")[-16:]:  # the decoder would make up the rest
        raise EOFError
    layout = _layout_of(frame)
    check_size(layout.shape)
    space = "RGB" if layout.shape[2] == 3 else None  # the same on both sides converts nothing
    image = imagecodecs.jpeg8_decode(frame, colorspace=space, outcolorspace=space)
    if image.ndim == 3:
        is_ycbcr = _looks_ycbcr(image, header) if layout.ycbcr is None else layout.ycbcr
        return image[..., 0] if is_ycbcr else image
    if header.PixelRepresentation:
        spare = 8 * image.itemsize - header.BitsStored
        return (image << spare).view(f"i{image.itemsize}") >> spare
    return image


def _layout_of(frame: bytes) -> _Layout:
    """Read the markers before the first scan (ITU-T T.81, annex B)."""
    segments: dict[int, bytes] = {}
    start = 2
    while (marker := frame[start + 1]) != _START_OF_SCAN:
        if marker == 0xFF:  # a fill byte
            start += 1
            continue
        (length,) = struct.unpack_from(">H", frame, start + 2)
        segments.setdefault(marker, frame[start + 4 : start + 2 + length])
        start += 2 + length

    described = next(segments[marker] for marker in _STARTS_OF_FRAME if marker in segments)
    rows, columns, count = struct.unpack_from(">HHB", described, 1)
    names, samplings = described[6::3], described[7::3]
    ycbcr = None
    if len(set(samplings)) > 1:  # only colour differences are ever subsampled
        ycbcr = True
    elif segments.get(_ADOBE, b"").startswith(b"Adobe"):
        ycbcr = segments[_ADOBE][-1] == 1
    elif names.upper() == b"RGB":
        ycbcr = False
    elif segments.get(_JFIF, b"").startswith(b"JFIF"):
        ycbcr = True
    return _Layout((rows, columns, count), ycbcr)


def _looks_ycbcr(image: Array, header: Dataset) -> bool:
    """Believe the header, unless the pixels clearly say otherwise. Most of a scan is grey."""
    sample = image[::4, ::4].astype(np.float32)
    neutral = 2 ** (header.BitsStored - 1)
    colour_if_rgb = np.abs(sample[..., 1:] - sample[..., :1]).mean()
    colour_if_ycbcr = np.abs(sample[..., 1:] - neutral).mean()
    if header.PhotometricInterpretation.startswith("YBR"):
        return bool(colour_if_ycbcr <= _CLEARLY * colour_if_rgb)
    return bool(_CLEARLY * colour_if_ycbcr < colour_if_rgb)
