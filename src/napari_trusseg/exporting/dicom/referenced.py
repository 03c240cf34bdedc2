"""The images that a DICOM export refers to: the source's own, or else a series derived from it."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from pydicom import Dataset, FileMetaDataset
from pydicom.uid import UltrasoundImageStorage
from pydicom.valuerep import IS

from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.plane import Plane
from napari_trusseg.data.scan import NEEDS_LENGTHS, Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.exporting.blanking import blanked_scan
from napari_trusseg.exporting.dicom.encoding import (
    complete_file_meta,
    like,
    unchecked_item,
    write_series,
)
from napari_trusseg.exporting.dicom.identity import (
    check_patient,
    decimals,
    flags_of,
    item,
    new_instance,
    study_of,
    uid_of,
)
from napari_trusseg.exporting.dicom.spacing import Planes, is_respaced
from napari_trusseg.io.dicom.derived import Turn, frame_uid
from napari_trusseg.io.dicom.files import frames_in
from napari_trusseg.io.stamp import Stamp
from napari_trusseg.numerics.arrays import Array, as_stack
from napari_trusseg.numerics.threads import side_by_side
from napari_trusseg.results.findings import Findings
from napari_trusseg.results.provenance import NOTICE


@dataclass(frozen=True, eq=False)
class Referenced:
    """Some images, and how a scan lies on them.

    Attributes
    ----------
    study : Dataset
        The patient and the study that the export names.
    planes : sequence of Plane
    arrange : callable
        Lays an array of the scan's shape out as those images are.
    step : float or None
        The mm between them, if they are a volume.
    derived : bool
        Whether they are new.
    is_respaced : bool
        Whether they stand for only some of the scan's slices.
    """

    study: Dataset
    planes: Sequence[Plane]
    arrange: Callable[[Array], Array]
    step: float | None = None
    derived: bool = False
    is_respaced: bool = False

    def save(self, folder: Path) -> None:
        """Write a derived series."""
        write_series(folder, [plane.header for plane in self.planes])


def referenced_images(findings: Findings, placed: bool) -> Referenced:
    """Return the source's images if they will do. Those for contours in mm must be `placed`."""
    return plan_images(findings, placed)()


def plan_images(findings: Findings, placed: bool) -> Callable[[], Referenced]:
    """Return what makes those images, or refuse at once if there can be none."""
    scan = findings.result.scan
    check_patient(findings)
    is_volume = scan.kind is Kind.VOLUME
    own_step = scan.geometry.step.mm if is_volume else None
    plane_spacing = findings.details.plane_spacing if is_volume else None
    needs_no_place = not (is_volume or placed)
    will_do = _can_be_named(scan) and (needs_no_place or _lies_in_patient(scan))
    if will_do and not is_respaced(own_step, plane_spacing):
        return lambda: Referenced(study_of(findings), scan.header.planes, as_stack, own_step)
    if scan.kind is Kind.CINE and not placed:
        return partial(_derive_frames, findings)
    if scan.kind is Kind.CINE:
        raise TrussegError("This is a cine loop. If its images are a stepper's, give their step.")
    if scan.spacing is None:
        raise TrussegError(NEEDS_LENGTHS)

    turn = Turn.onto(findings.anatomy.axial_directions())
    step = turn.spacing(scan.spacing)[0]
    planes = Planes.spaced(turn.apply(findings.result.mask), step, plane_spacing)
    return partial(_derive, findings, turn, planes, is_respaced(step, plane_spacing))


def reference_to(plane: Plane) -> Dataset:
    """Make the item that names an image."""
    header = plane.header
    reference = unchecked_item(
        ReferencedSOPClassUID=header.SOPClassUID, ReferencedSOPInstanceUID=header.SOPInstanceUID
    )
    if frames_in(header) > 1:
        reference.ReferencedFrameNumber = plane.number + 1
    return reference


def _can_be_named(scan: Scan) -> bool:
    """Tell whether each slice of the scan is one DICOM image, with its UIDs, of one series."""
    headers = [plane.header for plane in scan.header.planes]
    levels = ("SOP", "Series", "Study")
    has_uids = all(header.get(f"{level}InstanceUID") for header in headers for level in levels)
    has_size = all((header.Rows, header.Columns) == scan.pixels.shape[-2:] for header in headers)
    series = {header.get("SeriesInstanceUID") for header in headers}
    return has_uids and has_size and len(series) == 1 and not scan.header.is_resampled


def _lies_in_patient(scan: Scan) -> bool:
    """Tell whether the source places its images, and at the spacing that the result used."""
    first = scan.header.planes[0]
    if not (scan.grid and scan.spacing and scan.is_metric and first.in_patient):
        return False
    own = scan.grid.spacing[: len(scan.spacing)][::-1]
    frames = {plane.header.get("FrameOfReferenceUID") for plane in scan.header.planes}
    stated = first.spacing and len(frames) == 1 and all(frames)
    return bool(stated and np.allclose(own, scan.spacing, rtol=1e-4))


def _derive(findings: Findings, turn: Turn, chosen: Planes, are_respaced: bool) -> Referenced:
    """Make 8-bit axial images."""
    scan = findings.result.scan
    assert scan.spacing
    has_gaps = len(chosen.slices) < len(turn.apply(scan.pixels))  # otherwise a view will do

    def arrange(array: Array) -> Array:
        return turn.apply(array)[chosen.slices if has_gaps else ...]

    slices, identity = side_by_side(  # the study and the frame are named after the pixels
        lambda: np.ascontiguousarray(arrange(blanked_scan(findings.result))),
        lambda: (study_of(findings), frame_uid(scan, turn)),
    )
    study, frame = identity
    pixel_size = turn.spacing(scan.spacing)[-2:]
    stamp = Stamp(tuple(Stamp.of(scan).words[axis] for axis in turn.order)).with_step(chosen.step)
    shared = item(
        FrameOfReferenceUID=frame,
        PositionReferenceIndicator="",
        DerivationDescription=f"Grey, axial and blanked, with the user's sides. {NOTICE}",
        ImageComments=str(stamp),
        PatientOrientation=["L", "P"],
        ImageOrientationPatient=[1, 0, 0, 0, 1, 0],
        PixelSpacing=decimals(pixel_size),
        SliceThickness=decimals(chosen.step)[0],
    )
    planes = _series_of(scan, study, slices, shared, frame, stamp)
    for plane, height in zip(planes, chosen.heights, strict=True):
        plane.header.update(unchecked_item(ImagePositionPatient=decimals([0, 0, height])))
    step = chosen.step if scan.kind is Kind.VOLUME else None
    return Referenced(study, planes, arrange, step, derived=True, is_respaced=are_respaced)


def _derive_frames(findings: Findings) -> Referenced:
    """Make an 8-bit image of each frame of a loop, with no place, and a spacing only if sure."""
    result = findings.result
    shared = item(DerivationDescription=f"Grey and blanked. {NOTICE}", PatientOrientation="")
    frame = result.frame(0).scan
    if frame.spacing and not frame.doubts:
        shared.PixelSpacing = decimals(frame.spacing)
    study = study_of(findings)
    planes = _series_of(result.scan, study, blanked_scan(result), shared, "", Stamp.of(frame))
    return Referenced(study, planes, as_stack, derived=True)


def _series_of(
    scan: Scan, study: Dataset, slices: Array, shared: Dataset, place: str, stamp: Stamp
) -> list[Plane]:
    """Make an image of each slice. The same pixels and geometry always get the same UIDs."""
    shared.update(flags_of(scan))
    shared.SeriesNumber = 9000
    shared.ImageType = ["DERIVED", "SECONDARY"]
    shared.SeriesDescription = "Derived TRUS, for research"
    shared.BodyPartExamined = "PROSTATE"
    content = hashlib.sha256(slices.data).digest()
    key = study.StudyInstanceUID, place, content, stamp.words

    template = new_instance(study, UltrasoundImageStorage, "US")
    del template.InstanceCreationDate, template.InstanceCreationTime  # so that the bytes repeat too
    template.set_pixel_data(slices[0], "MONOCHROME2", 8)
    template.update(shared)
    template.SeriesInstanceUID = uid_of(key, "series")
    complete_file_meta(template)
    del template.SOPInstanceUID, template.file_meta.MediaStorageSOPInstanceUID
    del template.InstanceNumber, template.PixelData

    planes = []
    for number, pixels in enumerate(slices):
        uid = uid_of(key, number)
        image = like(template)
        image.file_meta = FileMetaDataset(like(template.file_meta))
        image.file_meta.update(unchecked_item(MediaStorageSOPInstanceUID=uid))
        image.update(
            unchecked_item(
                SOPInstanceUID=uid, InstanceNumber=IS(number + 1), PixelData=pixels.tobytes()
            )
        )
        planes.append(Plane(image))
    return planes
