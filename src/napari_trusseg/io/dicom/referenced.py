"""The images that a DICOM export refers to: the source's own, or else a series derived from it."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydicom import Dataset
from pydicom.uid import UltrasoundImageStorage

from napari_trusseg.arrays import Array
from napari_trusseg.errors import TrussegError
from napari_trusseg.findings import NOTICE, Findings
from napari_trusseg.io.dicom.identity import decimals, item, new_instance, study_of, uid_of
from napari_trusseg.io.dicom.planes import Plane, frames_in
from napari_trusseg.scan import Scan


@dataclass(frozen=True, eq=False)
class Referenced:
    """Some `planes`, which are new if `derived`. `arrange` lays a scan's array out as they are."""

    planes: Sequence[Plane]
    arrange: Callable[[Array], Array]
    derived: bool = False

    def save(self, folder: Path) -> None:
        """Write a derived series."""
        folder.mkdir()
        for number, plane in enumerate(self.planes, 1):
            plane.header.save_as(folder / f"{number:04d}.dcm", enforce_file_format=True)


def referenced_images(findings: Findings, placed: bool) -> Referenced:
    """Return the source's images if they will do. Those for contours in mm must be `placed`."""
    scan = findings.result.scan
    planes = scan.header.planes
    named = planes and all(
        plane.header.get(f"{level}InstanceUID")
        for plane in planes
        for level in ("SOP", "Series", "Study")
    )
    if named and (_lies_in_patient(scan) or (scan.kind == "frame" and not placed)):
        return Referenced(planes, _as_stack)
    if scan.spacing is None or scan.kind == "cine":
        raise TrussegError("This needs lengths in mm. Give the spacing, and a stack's step.")
    anatomy = findings.anatomy
    ways = [
        anatomy.directions.get("base", np.zeros(2)),
        anatomy.posterior,
        anatomy.direction("left"),
    ]

    def arrange(array: Array) -> Array:
        return _as_stack(anatomy.as_axial(array))

    spacing = tuple((np.abs(ways) @ scan.spacing).tolist())
    return Referenced(_derive(scan, arrange(scan.pixels), spacing), arrange, derived=True)


def reference_to(plane: Plane) -> Dataset:
    """Make the item that names an image."""
    header = plane.header
    reference = item(
        ReferencedSOPClassUID=header.SOPClassUID, ReferencedSOPInstanceUID=header.SOPInstanceUID
    )
    if frames_in(header) > 1:
        reference.ReferencedFrameNumber = plane.number + 1
    return reference


def _lies_in_patient(scan: Scan) -> bool:
    """Tell whether the source places its images, and at the spacing that the result used."""
    first = scan.header.planes[0]
    if not (scan.grid and scan.spacing and scan.kind != "cine" and first.in_patient):
        return False
    own = scan.grid.spacing[: len(scan.spacing)][::-1]
    frames = {plane.header.get("FrameOfReferenceUID") for plane in scan.header.planes}
    stated = first.spacing and len(frames) == 1 and all(frames)
    return bool(stated and np.allclose(own, scan.spacing, rtol=1e-4))


def _as_stack(array: Array) -> Array:
    return array.reshape(-1, *array.shape[-2:])


def _derive(scan: Scan, slices: Array, spacing: tuple[float, ...]) -> list[Plane]:
    """Make 8-bit axial images. The same pixels and geometry always get the same UIDs."""
    if slices.dtype != np.uint8:
        low, high = float(slices.min()), float(slices.max())
        slices = np.rint((slices.astype(np.float32) - low) * (255 / (high - low or 1))).astype(
            np.uint8
        )
    study = study_of(scan)
    key = study.StudyInstanceUID, hashlib.sha256(slices.tobytes()).digest(), spacing
    planes = []
    for number, pixels in enumerate(slices):
        image = new_instance(study, UltrasoundImageStorage, "US")
        del image.InstanceCreationDate, image.InstanceCreationTime  # so that the bytes repeat too
        image.set_pixel_data(np.ascontiguousarray(pixels), "MONOCHROME2", 8)
        image.update(
            item(
                SOPInstanceUID=uid_of(key, number),
                SeriesInstanceUID=uid_of(key, "series"),
                FrameOfReferenceUID=uid_of(key, "frame"),
                PositionReferenceIndicator="",
                SeriesNumber=9000,
                InstanceNumber=number + 1,
                ImageType=["DERIVED", "SECONDARY"],
                SeriesDescription="Derived TRUS, for research",
                DerivationDescription=f"Grey and axial, with the user's sides. {NOTICE}",
                BodyPartExamined="PROSTATE",
                PatientOrientation=["L", "P"],
                ImageOrientationPatient=[1, 0, 0, 0, 1, 0],
                ImagePositionPatient=decimals([0, 0, number * spacing[0]]),
                PixelSpacing=decimals(spacing[1:]),
                SliceThickness=decimals(spacing[0] or spacing[1])[0],
            )
        )
        image.file_meta.MediaStorageSOPInstanceUID = image.SOPInstanceUID
        planes.append(Plane(image))
    return planes
