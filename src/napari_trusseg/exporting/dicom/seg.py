"""Writing a DICOM Segmentation (PS3.3 A.51), through highdicom."""

from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydicom import Dataset
from pydicom.uid import UltrasoundImageStorage, generate_uid

from napari_trusseg import __version__
from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.exporting.dicom.encoding import like, write_dataset
from napari_trusseg.exporting.dicom.identity import decimals, flags_of, item
from napari_trusseg.exporting.dicom.loop_seg import spread_over
from napari_trusseg.exporting.dicom.referenced import Referenced
from napari_trusseg.exporting.dicom.seg_pixels import TICKET_SHAPE, redeem_tickets, tickets_for
from napari_trusseg.io.dicom.derived import MAKER
from napari_trusseg.io.dicom.files import frames_in
from napari_trusseg.numerics.arrays import Mask
from napari_trusseg.results.details import GLAND
from napari_trusseg.results.findings import Findings
from napari_trusseg.results.provenance import NOTICE
from napari_trusseg.shapes.regions import box_of

_ANATOMY = "91723000", "SCT", "Anatomical Structure"
_TYPES = {
    GLAND.casefold(): ("41216001", "SCT", "Prostate"),
    "urethra": ("13648007", "SCT", "Urethra"),
    "rectum": ("34402009", "SCT", "Rectum"),
    "bladder": ("89837001", "SCT", "Bladder"),
}
_TISSUE = "85756007", "SCT", "Tissue"
_ALGORITHM = "123110", "DCM", "Artificial Intelligence"
_OF_STACKS = (
    "NumberOfFrames",
    "FrameOfReferenceUID",
    "SharedFunctionalGroupsSequence",
    "PerFrameFunctionalGroupsSequence",
)


def write_seg(path: Path, findings: Findings, images: Referenced) -> None:
    """Write every structure as a binary segment on `images`."""
    import highdicom as hd  # which takes half a second

    algorithm = hd.AlgorithmIdentificationSequence(
        MAKER, hd.sr.CodedConcept(*_ALGORITHM), __version__
    )
    structures = findings.structures
    descriptions = [
        hd.seg.SegmentDescription(
            number,
            name,
            hd.sr.CodedConcept(*_ANATOMY),
            hd.sr.CodedConcept(*_type_of(name, findings)),
            findings.made_by(name),
            None if findings.made_by(name) == "MANUAL" else algorithm,
        )
        for number, name in enumerate(structures, 1)
    ]
    arranged = [images.arrange(mask) for mask in structures.values()]
    is_in_time = _is_in_time(findings.result.scan, images)
    if is_in_time:  # highdicom makes all but the frames, from one image that stands in for them
        sources = [_stand_in(findings, images)]
        masks = np.ones((1, *arranged[0].shape[1:], len(arranged)), bool)
    else:
        images, arranged = _without_empty_ends(images, arranged)
        sources = _sources(findings, images)
        masks = _in_files_order(tickets_for(arranged), sources, images)
        for source in sources:
            source.add_new("Rows", "US", TICKET_SHAPE[0])
            source.add_new("Columns", "US", TICKET_SHAPE[1])
    segmentation = hd.seg.Segmentation(
        sources,
        masks,
        "BINARY",
        descriptions,
        series_instance_uid=generate_uid(None),
        series_number=9002,
        sop_instance_uid=generate_uid(None),
        instance_number=1,
        manufacturer=MAKER,
        manufacturer_model_name=MAKER,
        software_versions=__version__,
        device_serial_number="0",
        content_label="TRUS_RESEARCH",
        series_description=NOTICE,
        specific_character_set="ISO_IR 192",
    )
    if is_in_time:
        spread_over(segmentation, arranged, images.planes)
    else:
        redeem_tickets(segmentation, arranged)
    for element in segmentation.iterall():
        if element.keyword == "ReferencedSOPClassUID":
            element.value = images.planes[0].header.SOPClassUID
    segmentation.update(images.study)
    segmentation.update(flags_of(findings.result.scan).group_dataset(0x0028))
    segmentation.pop("BurnedInAnnotation", None)  # a segmentation has no pixel of the scan
    segmentation.ImageComments = findings.provenance
    segmentation.ContentCreatorName = ""
    if is_in_time or not images.planes[0].in_patient:
        segmentation.PatientOrientation = ""
    write_dataset(path, segmentation)


def _type_of(name: str, findings: Findings) -> tuple[str, str, str]:
    is_gland = name == findings.details.gland_name
    return _TYPES.get((GLAND if is_gland else name).casefold(), _TISSUE)


def _is_in_time(scan: Scan, images: Referenced) -> bool:
    """Tell whether the images are a loop's frames, or one that was taken out of a loop's file."""
    is_taken_out = scan.grid is None and frames_in(images.planes[0].header) > 1
    return scan.kind is Kind.CINE or is_taken_out


def _without_empty_ends(images: Referenced, masks: list[Mask]) -> tuple[Referenced, list[Mask]]:
    """Leave out the derived images before and after all structures, which no frame refers to."""
    if not images.derived:
        return images, masks
    (shown,) = box_of(np.any([mask.any(axis=(1, 2)) for mask in masks], axis=0))
    return replace(images, planes=images.planes[shown]), [mask[shown] for mask in masks]


def _stand_in(findings: Findings, images: Referenced) -> Dataset:
    """Make the header of a plain frame, with no place, from that of a loop's first."""
    (header,) = _sources(findings, replace(images, planes=images.planes[:1]))
    header.SOPClassUID = UltrasoundImageStorage
    for keyword in _OF_STACKS:
        header.pop(keyword, None)
    return header


def _in_files_order(masks: Mask, sources: list[Dataset], images: Referenced) -> Mask:
    """Order the masks of one file's images as that file does, which highdicom expects."""
    if len(sources) > 1:
        return masks
    ordered = np.zeros((frames_in(sources[0]), *masks.shape[1:]), bool)
    ordered[[plane.number for plane in images.planes]] = masks
    return ordered


def _sources(findings: Findings, images: Referenced) -> list[Dataset]:
    """Copy each file's header, with what highdicom needs and without what it may refuse.

    That is a date or a sex that breaks the standard, and axes that differ by a rounding.
    """
    scan = findings.result.scan
    headers = {id(plane.header): plane.header for plane in images.planes}  # one for each file
    # A derived image needs no deep copy, as each element that differs is replaced, not changed.
    copies = [like(header) if images.derived else deepcopy(header) for header in headers.values()]
    study = deepcopy(images.study)
    study.update(item(PatientBirthDate="", PatientSex="", StudyDate="", StudyTime=""))
    for header in copies:
        header.update(study)
        if "ImageOrientationPatient" in header:
            header.add(copies[0]["ImageOrientationPatient"])
        if header.SOPClassUID.is_retired or header.SOPClassUID.is_private:  # unknown to highdicom
            header.SOPClassUID = UltrasoundImageStorage
        if not images.planes[0].in_patient:
            header.pop("FrameOfReferenceUID", None)
        elif scan.spacing:
            _state_step(header, images.step or header.get("SliceThickness") or scan.spacing[0])
    return copies


def _state_step(header: Dataset, step: float) -> None:
    """Give the step that the positions show. Readers size a SEG by it, and sources get it wrong."""
    groups = (
        *header.get("SharedFunctionalGroupsSequence", []),
        *header.get("PerFrameFunctionalGroupsSequence", []),
    )
    measures = [each for group in groups for each in group.get("PixelMeasuresSequence", [])]
    for holder in (header, *measures):
        for keyword in ("SliceThickness", "SpacingBetweenSlices"):
            holder.add_new(keyword, "DS", decimals(step)[0])
