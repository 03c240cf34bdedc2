"""The grey values of DICOM images, whatever their encoding."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
from pydicom import Dataset, dcmread, uid
from pydicom.dataelem import RawDataElement
from pydicom.encaps import generate_frames
from pydicom.pixels import (
    apply_color_lut,
    apply_modality_lut,
    as_pixel_options,
    get_decoder,
    unpack_bits,
)
from pydicom.pixels.utils import get_expected_length

from napari_trusseg.data.plane import number_in
from napari_trusseg.errors import TrussegError
from napari_trusseg.io.colour import to_grey
from napari_trusseg.io.dicom.files import DicomFile, frames_in, read_dataset
from napari_trusseg.io.dicom.jpeg import decode_jpeg, decode_jpeg_2000, decode_jpeg_ls
from napari_trusseg.io.images.video import grey_frames
from napari_trusseg.numerics.arrays import Image

# pydicom would use GDCM where that is installed, and it ends the whole process on a damaged file.
_PYDICOM_PLUGINS = {
    **dict.fromkeys(uid.UncompressedTransferSyntaxes, ""),
    uid.RLELossless: "pydicom",
}
_STREAM_DECODERS = {
    uid.JPEGBaseline8Bit: decode_jpeg,
    uid.JPEGExtended12Bit: decode_jpeg,
    uid.JPEGLossless: decode_jpeg,
    uid.JPEGLosslessSV1: decode_jpeg,
    uid.JPEGLSLossless: decode_jpeg_ls,
    uid.JPEGLSNearLossless: decode_jpeg_ls,
    uid.JPEG2000: decode_jpeg_2000,
    uid.JPEG2000Lossless: decode_jpeg_2000,
}
_SYNTAXES = (*_PYDICOM_PLUGINS, *_STREAM_DECODERS, *uid.MPEGTransferSyntaxes)
_DEFERRED_BYTES = 256  # a value that is longer is not read with its header


def stored_images(file: DicomFile, header: Dataset) -> Iterator[Image]:
    """Decode each image of the `file` that has this `header`. YBR comes as RGB, or as its Y."""
    syntax = header.file_meta.TransferSyntaxUID
    if syntax not in _SYNTAXES:
        name = syntax.name if syntax.is_transfer_syntax else "a private encoding"
        raise TrussegError(f"The pixels are in {name}, which is not read. Export them raw.")
    with _opening_pixels(file, header) as (pixel_data, vr):
        yield from islice(_decoded(pixel_data, vr, header), frames_in(header))


@contextmanager
def _opening_pixels(
    file: DicomFile, header: Dataset
) -> Iterator[tuple[bytes | BinaryIO, str | None]]:
    """Give the Pixel Data and its VR. A loop's stays on the disk, where it can be read in parts."""
    syntax = header.file_meta.TransferSyntaxUID
    is_loop = frames_in(header) > 1 and header.BitsAllocated > 1
    if is_loop and isinstance(file, Path) and not syntax.is_deflated:
        with file.open("rb") as stream:
            dataset = dcmread(stream, defer_size=_DEFERRED_BYTES, force=True)
            element = dataset.get_item("PixelData", keep_deferred=True)
            assert isinstance(element, RawDataElement)
            # pydicom explains or puts right a wrong length only if it has all the bytes.
            if syntax.is_compressed or element.length - get_expected_length(header) in (0, 1):
                stream.seek(element.value_tell)
                yield stream, element.VR
                return
    whole = read_dataset(file)["PixelData"]
    yield whole.value, whole.VR


def _decoded(pixel_data: bytes | BinaryIO, vr: str | None, header: Dataset) -> Iterator[Image]:
    syntax = header.file_meta.TransferSyntaxUID
    count = frames_in(header)
    if syntax in uid.MPEGTransferSyntaxes:  # one stream holds all the frames (PS3.5 8.2.5)
        return grey_frames(BytesIO(b"".join(generate_frames(pixel_data, number_of_frames=1))))
    if syntax in _STREAM_DECODERS:
        decode = _STREAM_DECODERS[syntax]
        frames = generate_frames(pixel_data, number_of_frames=count)
        return (decode(frame, header) for frame in frames)
    if header.BitsAllocated == 1 and not syntax.is_compressed:
        # A frame of single bits may start inside a byte, which pydicom 3.0 cannot iterate over.
        assert isinstance(pixel_data, bytes)
        bits = np.asarray(unpack_bits(pixel_data))[: count * header.Rows * header.Columns]
        return iter(bits.reshape(count, header.Rows, header.Columns))
    options = as_pixel_options(header, pixel_keyword="PixelData", pixel_vr=vr)
    plugin = _PYDICOM_PLUGINS[syntax]
    decoder = get_decoder(syntax)
    if syntax.is_compressed:
        images = decoder.iter_array(pixel_data, decoding_plugin=plugin, **options)
    else:  # pydicom 3.0's iterator forgets after the first frame that raw pixels are YBR 4:2:2
        images = (decoder.as_array(pixel_data, index=index, **options) for index in range(count))
    return (image for image, _ in images)


def grey_images(file: DicomFile, header: Dataset) -> Iterator[Image]:
    """Yield each image as grey values that are brighter for a stronger echo."""
    colours = header.PhotometricInterpretation
    for image in stored_images(file, header):
        if colours == "PALETTE COLOR" and image.ndim == 2:
            image = apply_color_lut(image, header)
        if image.ndim == 3:
            yield to_grey(image[..., :3])
            continue
        image = image.astype(image.dtype.newbyteorder("="), copy=False)
        image = _rescaled(image, header)
        yield _inverted(image, header) if colours == "MONOCHROME1" else image


def _rescaled(image: Image, header: Dataset) -> Image:
    """Apply the Modality LUT, which is a table or a straight line (PS3.3 C.11.1)."""
    if header.get("ModalityLUTSequence"):
        return apply_modality_lut(image, header).astype(np.float32)
    slope = number_in(header.get("RescaleSlope")) or 1.0
    intercept = number_in(header.get("RescaleIntercept"))
    if slope == 1 and intercept == 0:
        return image
    return (image.astype(np.float64) * slope + intercept).astype(np.float32)


def _inverted(image: Image, header: Dataset) -> Image:
    if image.dtype.kind != "u":
        return -1 - image
    bits = min(header.BitsStored, 8 * image.itemsize)  # a stream may have fewer than its header
    return 2**bits - 1 - image
