"""The frames of a DICOM Segmentation, which are put in after highdicom has made all else.

highdicom would sum several masks in 64 bits, and check each frame's every value. It also refuses
several frames that have no place, as a loop's are, though the standard allows them (PS3.3 A.51.5).
"""

from collections.abc import Sequence

import numpy as np
from pydicom import Dataset
from pydicom.tag import Tag
from pydicom.valuerep import format_number_as_ds

from napari_trusseg.data.plane import Plane
from napari_trusseg.exporting.dicom.encoding import like, unchecked_item
from napari_trusseg.exporting.dicom.identity import item
from napari_trusseg.exporting.dicom.referenced import reference_to
from napari_trusseg.numerics.arrays import Mask

# What frames are indexed by: an element, and the functional group that holds it.
_BY_SEGMENT = "ReferencedSegmentNumber", "SegmentIdentificationSequence"
_BY_PLACE = "ImagePositionPatient", "PlanePositionSequence"
_BY_TIME = "TemporalPositionIndex", "FrameContentSequence"


def spread_over(
    segmentation: Dataset, masks: Sequence[Mask], planes: Sequence[Plane], are_placed: bool
) -> None:
    """Give the segmentation of one image the `masks` (image, row, column) of all the `planes`.

    Those are in their order in space if they `are_placed`, or else in time.
    """
    is_shown = np.array([mask.any(axis=(1, 2)) for mask in masks])  # (segment, image)
    indices = np.cumsum(is_shown.any(axis=0)).tolist()  # an index starts at 1, and leaves no gaps
    shown = np.argwhere(is_shown).tolist()

    (derivation,) = segmentation.PerFrameFunctionalGroupsSequence[0].DerivationImageSequence
    segments = [unchecked_item(ReferencedSegmentNumber=n + 1) for n in range(len(masks))]
    frames = []
    for segment, number in shown:
        content = unchecked_item(DimensionIndexValues=[segment + 1, indices[number]])
        frame = unchecked_item(
            DerivationImageSequence=[_derived_from(planes[number], derivation)],
            FrameContentSequence=[content],
            SegmentIdentificationSequence=[segments[segment]],
        )
        if are_placed:
            frame.update(unchecked_item(PlanePositionSequence=[_position_of(planes[number])]))
        else:
            content.TemporalPositionIndex = indices[number]
        frames.append(frame)
    segmentation.PerFrameFunctionalGroupsSequence = frames
    segmentation.NumberOfFrames = len(frames)

    _index_by(segmentation, [_BY_SEGMENT, _BY_PLACE if are_placed else _BY_TIME])
    _refer_to(segmentation, planes)
    _set_pixels(segmentation, masks, shown)


def _derived_from(plane: Plane, template: Dataset) -> Dataset:
    """Make an item like the `template`, which names another image."""
    source = like(template.SourceImageSequence[0])
    source.update(reference_to(plane))
    derivation = like(template)
    derivation.update(unchecked_item(SourceImageSequence=[source]))
    return derivation


def _position_of(plane: Plane) -> Dataset:
    position = plane.get("PlanePositionSequence", "ImagePositionPatient")
    return unchecked_item(ImagePositionPatient=[format_number_as_ds(float(mm)) for mm in position])


def _index_by(segmentation: Dataset, dimensions: Sequence[tuple[str, str]]) -> None:
    organisation = segmentation.DimensionOrganizationSequence[0].DimensionOrganizationUID
    segmentation.DimensionIndexSequence = [
        item(
            DimensionOrganizationUID=organisation,
            DimensionIndexPointer=Tag(index),
            FunctionalGroupPointer=Tag(group),
        )
        for index, group in dimensions
    ]
    segmentation.pop("DimensionOrganizationType", None)  # as empty slices are left out
    for _, group in dimensions:
        segmentation.SharedFunctionalGroupsSequence[0].pop(group, None)


def _refer_to(segmentation: Dataset, planes: Sequence[Plane]) -> None:
    """List the files of the images, each once."""
    one_of_each = {plane.header.SOPInstanceUID: plane for plane in planes}
    references = [reference_to(plane) for plane in one_of_each.values()]
    for reference in references:
        reference.pop("ReferencedFrameNumber", None)
    segmentation.SourceImageSequence = references
    segmentation.ReferencedSeriesSequence[0].ReferencedInstanceSequence = references


def _set_pixels(segmentation: Dataset, masks: Sequence[Mask], frames: list[list[int]]) -> None:
    """Store the slices of `masks` that the `frames` name, each by its segment and its image."""
    packed = []
    # Frames follow one another bit by bit (PS3.5 8.1.1), and any eight of them fill whole bytes.
    for first in range(0, len(frames), 8):
        pixels = [masks[segment][image] for segment, image in frames[first : first + 8]]
        packed.append(np.packbits(pixels, bitorder="little").tobytes())
    segmentation.PixelData = b"".join(packed)
    overlap = len(masks) > 1 and any(
        np.sum(slices, axis=0, dtype=np.uint8).max() > 1 for slices in zip(*masks, strict=True)
    )
    segmentation.SegmentsOverlap = "YES" if overlap else "NO"
