"""Writing a DICOM Segmentation (PS3.3 A.51), through highdicom."""

from copy import deepcopy
from pathlib import Path

import numpy as np
from pydicom import Dataset
from pydicom.uid import UltrasoundImageStorage, generate_uid

from napari_trusseg import __version__
from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.plane import Plane
from napari_trusseg.data.scan import Scan
from napari_trusseg.exporting.dicom.encoding import like, write_dataset
from napari_trusseg.exporting.dicom.identity import decimals, flags_of, item
from napari_trusseg.exporting.dicom.referenced import Referenced
from napari_trusseg.exporting.dicom.seg_frames import spread_over
from napari_trusseg.io.dicom.derived import MAKER
from napari_trusseg.io.dicom.files import frames_in
from napari_trusseg.results.details import GLAND
from napari_trusseg.results.findings import Findings
from napari_trusseg.results.provenance import NOTICE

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
    "SharedFunctionalGroupsSequence",
    "PerFrameFunctionalGroupsSequence",
)
_PLACING = (
    ("PlanePositionSequence", "ImagePositionPatient"),
    ("PlaneOrientationSequence", "ImageOrientationPatient"),
    ("PixelMeasuresSequence", "PixelSpacing"),
    ("PixelMeasuresSequence", "SliceThickness"),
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
    are_placed = _has_place(images.planes[0]) and not _is_in_time(findings.result.scan, images)
    segmentation = hd.seg.Segmentation(
        [_stand_in(findings, images, are_placed)],
        np.ones((1, *arranged[0].shape[1:], len(arranged)), bool),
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
    spread_over(segmentation, arranged, images.planes, are_placed)
    segmentation.update(images.study)
    segmentation.update(flags_of(findings.result.scan).group_dataset(0x0028))
    segmentation.pop("BurnedInAnnotation", None)  # a segmentation has no pixel of the scan
    segmentation.ImageComments = findings.provenance
    segmentation.ContentCreatorName = ""
    if not are_placed:
        segmentation.PatientOrientation = ""
    write_dataset(path, segmentation)


def _type_of(name: str, findings: Findings) -> tuple[str, str, str]:
    is_gland = name == findings.details.gland_name
    return _TYPES.get((GLAND if is_gland else name).casefold(), _TISSUE)


def _has_place(image: Plane) -> bool:
    """Tell whether an image's header says all that it takes to place its pixels in the patient."""
    return bool(image.in_patient and image.spacing and image.header.get("FrameOfReferenceUID"))


def _is_in_time(scan: Scan, images: Referenced) -> bool:
    """Tell whether the images are a loop's frames, or one that was taken out of a loop's file."""
    is_taken_out = scan.grid is None and frames_in(images.planes[0].header) > 1
    return scan.kind is Kind.CINE or is_taken_out


def _stand_in(findings: Findings, images: Referenced, is_placed: bool) -> Dataset:
    """Make the header of a plain frame from that of the first image, for highdicom to start from.

    It lacks what highdicom may refuse, such as a date or a sex that breaks the standard.
    """
    first = images.planes[0]
    header = like(first.header)
    header.update(deepcopy(images.study))
    header.update(item(PatientBirthDate="", PatientSex="", StudyDate="", StudyTime=""))
    header.update(item(SOPClassUID=UltrasoundImageStorage))
    for keyword in _OF_STACKS:
        header.pop(keyword, None)
    if not is_placed:
        header.pop("FrameOfReferenceUID", None)
        header.pop("PixelSpacing", None)  # which highdicom reads back only with a thickness
        return header

    for group, keyword in _PLACING:
        if value := first.get(group, keyword):
            header.update(item(**{keyword: value}))
    if spacing := findings.result.scan.spacing:
        # Readers size a SEG by its step, which sources get wrong. This one the positions show.
        (step,) = decimals(images.step or header.get("SliceThickness") or spacing[0])
        header.update(item(SliceThickness=step, SpacingBetweenSlices=step))
    return header
