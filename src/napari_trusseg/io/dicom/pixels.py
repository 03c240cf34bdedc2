"""The grey values of DICOM images, whatever their encoding."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from pydicom import Dataset, uid
from pydicom.encaps import generate_frames
from pydicom.pixels import apply_color_lut, apply_modality_lut, iter_pixels, unpack_bits

from napari_trusseg.errors import TrussegError
from napari_trusseg.io.colour import to_grey
from napari_trusseg.io.dicom.files import DicomFile, frames_in, read_dataset
from napari_trusseg.io.dicom.jpeg import decode_jpeg
from napari_trusseg.numerics.arrays import Array

# pydicom would use GDCM where that is installed, and it ends the whole process on a damaged file.
_PLUGINS = {
    **dict.fromkeys(uid.UncompressedTransferSyntaxes, ""),
    **dict.fromkeys((uid.JPEG2000, uid.JPEG2000Lossless), "pillow"),
    **dict.fromkeys((uid.JPEGLSLossless, uid.JPEGLSNearLossless), "pyjpegls"),
    uid.RLELossless: "pydicom",
}
_JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1)


def stored_images(file: DicomFile, header: Dataset) -> Iterator[Array]:
    """Decode each image of the `file` that has this `header`. YBR comes as RGB, or as its Y."""
    syntax = header.file_meta.TransferSyntaxUID
    if syntax not in (*_PLUGINS, *_JPEG):
        name = syntax.name if syntax.is_transfer_syntax else "a private encoding"
        raise TrussegError(f"The pixels are in {name}, which is not read. Export them raw.")
    dataset = read_dataset(file)
    dataset.file_meta = header.file_meta
    count = frames_in(header)
    if syntax in _JPEG:
        frames = generate_frames(dataset.PixelData, number_of_frames=count)
        return (decode_jpeg(frame, header) for frame in islice(frames, count))
    if header.BitsAllocated == 1 and not syntax.is_compressed:
        # A frame of single bits may start inside a byte, which pydicom 3.0 cannot iterate over.
        bits = np.asarray(unpack_bits(dataset.PixelData))[: count * header.Rows * header.Columns]
        return iter(bits.reshape(count, header.Rows, header.Columns))
    return islice(iter_pixels(dataset, decoding_plugin=_PLUGINS[syntax]), count)


def grey_images(file: DicomFile, header: Dataset) -> Iterator[Array]:
    """Yield each image as grey values that are brighter for a stronger echo."""
    colours = header.PhotometricInterpretation
    rescaling = header.get("RescaleSlope") or 1, header.get("RescaleIntercept") or 0
    for image in stored_images(file, header):
        if colours == "PALETTE COLOR":
            image = apply_color_lut(image, header)
        if image.ndim == 3:
            yield to_grey(image[..., :3])
            continue
        image = image.astype(image.dtype.newbyteorder("="), copy=False)
        if header.get("ModalityLUTSequence") or rescaling != (1, 0):
            image = apply_modality_lut(image, header).astype(np.float32)
        if colours == "MONOCHROME1":
            image = 2**header.BitsStored - 1 - image if image.dtype.kind == "u" else -1 - image
        yield image
