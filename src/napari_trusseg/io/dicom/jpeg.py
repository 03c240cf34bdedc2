"""JPEG, JPEG-LS and JPEG 2000 frames of a DICOM file.

Where the stream and the header disagree on colour or layout, the stream is right. Each decoder
returns grey values (rows, columns) or RGB (rows, columns, 3). Of YCbCr, only Y is kept.
"""

import struct
from dataclasses import dataclass

import imagecodecs
import numpy as np
from pydicom import Dataset

from napari_trusseg.io.limits import check_size
from napari_trusseg.numerics.arrays import Image

# Markers of JPEG (ITU-T T.81, annex B) and of JPEG-LS (T.87, annex C), after their byte 0xFF.
_JFIF = 0xE0
_ADOBE = 0xEE
_START_OF_SCAN = 0xDA
_STARTS_OF_FRAME = (0xC0, 0xC1, 0xC2, 0xC3, 0xF7)
_FILL_BYTE = 0xFF

# Markers of JPEG 2000 (T.800, annex A).
_START_AND_SIZE = b"\xff\x4f\xff\x51"
_CODING_STYLE = b"\xff\x52"

_END_OF_IMAGE = b"\xff\xd9"  # in all three
_PADDING = b"\x00\xff"
_LONGEST_TRAILER = 16  # bytes after the end of the image, besides padding

_YCBCR_HEADERS = ("YBR_FULL", "YBR_FULL_422", "YBR_PARTIAL_422", "YBR_PARTIAL_420")
_CLEARLY = 4.0  # how many times nearer to grey one reading must be, to overrule the header
_SAMPLE_STRIDE = 4  # pixels between those that are looked at for this


@dataclass(frozen=True)
class _Layout:
    """A stream's (rows, columns, components), and whether it decodes to YCbCr, if it says."""

    shape: tuple[int, int, int]
    is_ycbcr: bool | None


def decode_jpeg(frame: bytes, header: Dataset) -> Image:
    """Decode a frame of baseline, extended or lossless JPEG."""
    layout = _jpeg_layout(frame)
    _require_whole(frame, layout)
    space = "RGB" if layout.shape[2] == 3 else None  # the same on both sides converts nothing
    image = imagecodecs.jpeg8_decode(frame, colorspace=space, outcolorspace=space)
    return _interpreted(image, layout, header)


def decode_jpeg_ls(frame: bytes, header: Dataset) -> Image:
    """Decode a frame of JPEG-LS."""
    layout = _jpeg_layout(frame)
    _require_whole(frame, layout)
    image = imagecodecs.jpegls_decode(frame)
    if image.ndim == 3 and image.shape != layout.shape:  # it was stored one colour after another
        image = np.moveaxis(image, 0, -1)
    return _interpreted(image, layout, header)


def decode_jpeg_2000(frame: bytes, header: Dataset) -> Image:
    """Decode a frame of JPEG 2000."""
    layout = _jpeg_2000_layout(frame)
    _require_whole(frame, layout)
    return _interpreted(imagecodecs.jpeg2k_decode(frame), layout, header)


def _require_whole(frame: bytes, layout: _Layout) -> None:
    """Refuse a stream that is too large, or cut short, for which a decoder would make up pixels."""
    check_size(layout.shape)
    if _END_OF_IMAGE not in frame.rstrip(_PADDING)[-_LONGEST_TRAILER:]:
        raise EOFError


def _interpreted(image: Image, layout: _Layout, header: Dataset) -> Image:
    """Keep only the Y of YCbCr, and restore the sign of grey values that were stored without."""
    if image.ndim == 3:
        is_ycbcr = _looks_ycbcr(image, header) if layout.is_ycbcr is None else layout.is_ycbcr
        return image[..., 0] if is_ycbcr else image
    if header.PixelRepresentation and image.dtype.kind == "u":
        spare_bits = max(8 * image.itemsize - header.BitsStored, 0)
        return (image << spare_bits).view(f"i{image.itemsize}") >> spare_bits
    return image


def _jpeg_layout(frame: bytes) -> _Layout:
    segments = _segments_before_scan(frame)
    frame_header = next(segments[marker] for marker in _STARTS_OF_FRAME if marker in segments)
    rows, columns, components = struct.unpack_from(">HHB", frame_header, offset=1)
    component_names = frame_header[6::3]
    samplings = frame_header[7::3]

    is_ycbcr = None
    if len(set(samplings)) > 1:  # only colour differences are ever subsampled
        is_ycbcr = True
    elif segments.get(_ADOBE, b"").startswith(b"Adobe"):
        is_ycbcr = segments[_ADOBE][-1] == 1
    elif component_names.upper() == b"RGB":
        is_ycbcr = False
    elif segments.get(_JFIF, b"").startswith(b"JFIF"):
        is_ycbcr = True
    return _Layout((rows, columns, components), is_ycbcr)


def _segments_before_scan(frame: bytes) -> dict[int, bytes]:
    """Return the content of the first segment with each marker, in JPEG or JPEG-LS."""
    segments: dict[int, bytes] = {}
    start = 2  # after the start of the image
    while frame[start + 1] != _START_OF_SCAN:
        marker = frame[start + 1]
        if marker == _FILL_BYTE:
            start += 1
            continue
        (length,) = struct.unpack_from(">H", frame, offset=start + 2)
        segments.setdefault(marker, frame[start + 4 : start + 2 + length])
        start += 2 + length
    return segments


def _jpeg_2000_layout(frame: bytes) -> _Layout:
    """Read the segments SIZ and COD (T.800, A.5.1 and A.6.1)."""
    start = frame.index(_START_AND_SIZE) + len(_START_AND_SIZE)
    length, right, bottom, left, top, components = struct.unpack_from(">H2x4I16xH", frame, start)
    coding_style = frame.index(_CODING_STYLE, start + length)
    has_colour_transform = frame[coding_style + 8] == 1  # which the decoder undoes, to give RGB
    is_ycbcr = False if has_colour_transform else None
    return _Layout((bottom - top, right - left, components), is_ycbcr)


def _looks_ycbcr(image: Image, header: Dataset) -> bool:
    """Believe the header, unless the pixels clearly say otherwise. Most of a scan is grey."""
    sample = image[::_SAMPLE_STRIDE, ::_SAMPLE_STRIDE, :3].astype(np.float32)
    neutral = 2 ** (header.BitsStored - 1)
    colour_if_rgb = np.abs(sample[..., 1:] - sample[..., :1]).mean()
    colour_if_ycbcr = np.abs(sample[..., 1:] - neutral).mean()
    if header.PhotometricInterpretation in _YCBCR_HEADERS:
        return bool(colour_if_ycbcr <= _CLEARLY * colour_if_rgb)
    return bool(_CLEARLY * colour_if_ycbcr < colour_if_rgb)
