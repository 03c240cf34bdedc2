"""The grey values of DICOM images, whatever their encoding."""

from collections.abc import Iterator
from itertools import islice

import imagecodecs
import numpy as np
import pydicom
from pydicom import Dataset, uid
from pydicom.encaps import generate_frames
from pydicom.pixels import apply_color_lut, apply_modality_lut, iter_pixels

from napari_trusseg.arrays import Array
from napari_trusseg.errors import TrussegError
from napari_trusseg.io.dicom.planes import frames_in
from napari_trusseg.io.picture import LUMA

# pydicom would use GDCM where that is installed, and it ends the whole process on a damaged file.
_PLUGINS = {
    **dict.fromkeys(uid.UncompressedTransferSyntaxes, ""),
    **dict.fromkeys((uid.JPEGBaseline8Bit, uid.JPEG2000, uid.JPEG2000Lossless), "pillow"),
    **dict.fromkeys((uid.JPEGLSLossless, uid.JPEGLSNearLossless), "pyjpegls"),
    uid.RLELossless: "pydicom",
}
_OTHER_JPEG = (uid.JPEGLossless, uid.JPEGLosslessSV1, uid.JPEGExtended12Bit)


def stored_images(header: Dataset) -> Iterator[Array]:
    """Decode each image of the file that has this `header`. YBR comes as RGB, or as its Y."""
    syntax, count = header.file_meta.TransferSyntaxUID, frames_in(header)
    if syntax not in (*_PLUGINS, *_OTHER_JPEG):
        name = syntax.name if syntax.is_transfer_syntax else "a private encoding"
        raise TrussegError(f"The pixels are in {name}, which is not read. Export them raw.")
    dataset = pydicom.dcmread(header.filename, force=True)
    dataset.file_meta = header.file_meta
    if syntax in _OTHER_JPEG:
        frames = generate_frames(dataset.PixelData, number_of_frames=count)
        return (_decode_jpeg(frame, header) for frame in islice(frames, count))
    return islice(iter_pixels(dataset, decoding_plugin=_PLUGINS[syntax]), count)


def _decode_jpeg(frame: bytes, header: Dataset) -> Array:
    if b"\xff\xd9" not in frame[-16:]:  # the decoder would make up the rest
        raise EOFError
    shape, samples = (header.Rows, header.Columns), header.SamplesPerPixel
    image = np.zeros(shape + (samples,) * (samples > 1), f"u{header.BitsAllocated // 8}")
    space = "RGB" if samples > 1 else None  # the same on both sides converts nothing
    imagecodecs.jpeg8_decode(frame, colorspace=space, outcolorspace=space, out=image)
    if header.PixelRepresentation:
        spare = header.BitsAllocated - header.BitsStored
        return (image << spare).view(f"i{image.itemsize}") >> spare
    return image[..., 0] if header.PhotometricInterpretation.startswith("YBR") else image


def grey_images(header: Dataset) -> Iterator[Array]:
    """Yield each image as grey values that are brighter for a stronger echo."""
    colours = header.PhotometricInterpretation
    for image in stored_images(header):
        if colours == "PALETTE COLOR":
            image = apply_color_lut(image, header)
        if image.ndim == 3:
            yield np.rint(image[..., :3] @ LUMA).astype(image.dtype)
            continue
        image = image.astype(image.dtype.newbyteorder("="), copy=False)
        if (header.get("RescaleSlope") or 1, header.get("RescaleIntercept") or 0) != (1, 0):
            image = apply_modality_lut(image, header).astype(np.float32)
        if colours == "MONOCHROME1":
            image = 2**header.BitsStored - 1 - image if image.dtype.kind == "u" else -1 - image
        yield image
