"""The frames of a DICOM Segmentation of a cine loop, which name their images and have no place.

The standard allows that (PS3.3 A.51.5), but highdicom writes only one image that way.
"""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np
from pydicom import Dataset
from pydicom.tag import Tag

from napari_trusseg.data.plane import Plane
from napari_trusseg.exporting.dicom.identity import item
from napari_trusseg.exporting.dicom.referenced import reference_to
from napari_trusseg.exporting.dicom.seg_pixels import set_pixels
from napari_trusseg.numerics.arrays import Mask


def spread_over(segmentation: Dataset, masks: Sequence[Mask], planes: Sequence[Plane]) -> None:
    """Give the segmentation of one image the `masks` (image, row, column) of all the `planes`."""
    template = segmentation.PerFrameFunctionalGroupsSequence[0]
    is_shown = np.array([mask.any(axis=(1, 2)) for mask in masks])  # (segment, image)
    times = np.cumsum(is_shown.any(axis=0)).tolist()  # an index starts at 1, and leaves no gaps
    shown = np.argwhere(is_shown).tolist()
    frames = [
        _frame_of(template, segment + 1, times[number], planes[number]) for segment, number in shown
    ]
    segmentation.SharedFunctionalGroupsSequence[0].pop("SegmentIdentificationSequence", None)
    segmentation.PerFrameFunctionalGroupsSequence = frames
    segmentation.NumberOfFrames = len(frames)
    set_pixels(segmentation, masks, shown)

    organisation = segmentation.DimensionOrganizationSequence[0].DimensionOrganizationUID
    segmentation.DimensionIndexSequence = [
        item(
            DimensionOrganizationUID=organisation,
            DimensionIndexPointer=Tag(index),
            FunctionalGroupPointer=Tag(group),
        )
        for index, group in (
            ("ReferencedSegmentNumber", "SegmentIdentificationSequence"),
            ("TemporalPositionIndex", "FrameContentSequence"),
        )
    ]

    files = {plane.header.SOPInstanceUID: reference_to(plane) for plane in planes}
    for reference in files.values():
        reference.pop("ReferencedFrameNumber", None)
    segmentation.SourceImageSequence = list(files.values())
    segmentation.ReferencedSeriesSequence[0].ReferencedInstanceSequence = list(files.values())


def _frame_of(template: Dataset, segment: int, time: int, plane: Plane) -> Dataset:
    frame = deepcopy(template)
    frame.DerivationImageSequence[0].SourceImageSequence[0].update(reference_to(plane))
    frame.SegmentIdentificationSequence = [item(ReferencedSegmentNumber=segment)]
    content = item(TemporalPositionIndex=time, DimensionIndexValues=[segment, time])
    frame.FrameContentSequence = [content]
    return frame
