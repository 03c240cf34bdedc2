"""The pixels of a DICOM Segmentation, which are put in after highdicom has made all else.

Given several masks, highdicom sums them in 64 bits. So it gets a ticket in place of each slice: one
row of pixels, whose bits number that slice. The tickets then tell the order of its frames.
"""

from collections.abc import Sequence

import numpy as np
from pydicom import Dataset

from napari_trusseg.numerics.arrays import Mask

TICKET_SHAPE = (1, 32)
"""The rows and the columns of a ticket."""

_TICKET = np.dtype("<u4")


def tickets_for(masks: Sequence[Mask]) -> Mask:
    """Return tickets (image, row, column, segment) for `masks`. An empty slice's is empty too."""
    is_shown = np.array([mask.any(axis=(1, 2)) for mask in masks])  # (segment, image)
    numbers = is_shown * np.arange(1, is_shown.size + 1).reshape(is_shown.shape)
    bits = np.unpackbits(numbers.astype(_TICKET).view(np.uint8), bitorder="little")
    return np.moveaxis(bits.view(bool).reshape(*is_shown.shape, *TICKET_SHAPE), 0, -1)


def redeem_tickets(segmentation: Dataset, masks: Sequence[Mask]) -> None:
    """Replace each frame's ticket with its slice of the `masks` (image, row, column)."""
    numbers = np.frombuffer(segmentation.PixelData, _TICKET)
    segments, images = np.divmod(numbers - 1, len(masks[0]))
    set_pixels(segmentation, masks, np.column_stack([segments, images]).tolist())


def set_pixels(segmentation: Dataset, masks: Sequence[Mask], frames: list[list[int]]) -> None:
    """Store the slices of `masks` that the `frames` name, each by its segment and its image."""
    segmentation.Rows, segmentation.Columns = masks[0].shape[1:]
    packed = []
    # Frames follow one another bit by bit (PS3.5 8.1.1), and any eight of them fill whole bytes.
    for first in range(0, len(frames), 8):
        pixels = [masks[segment][image] for segment, image in frames[first : first + 8]]
        packed.append(np.packbits(pixels, bitorder="little").tobytes())
    segmentation.PixelData = b"".join(packed)
    overlap = any(
        np.sum(slices, axis=0, dtype=np.uint8).max() > 1 for slices in zip(*masks, strict=True)
    )
    segmentation.SegmentsOverlap = "YES" if overlap else "NO"
