"""The patient, the study and the maker that every exported DICOM file names."""

import hashlib
from datetime import datetime

import numpy as np
from numpy.typing import ArrayLike
from pydicom import Dataset, FileMetaDataset
from pydicom.uid import UID, ExplicitVRLittleEndian, generate_uid

from napari_trusseg import __version__
from napari_trusseg.scan import Scan

MAKER = "napari-trusseg"

_INHERITED = (
    "PatientName", "PatientID", "PatientBirthDate", "PatientSex", "StudyInstanceUID", "StudyID",
    "StudyDate", "StudyTime", "AccessionNumber", "ReferringPhysicianName",
)  # fmt: skip


def study_of(scan: Scan) -> Dataset:
    """Return the source's patient and study, or for other sources ones named after the pixels."""
    study = Dataset()
    source = scan.header.planes[0].header if scan.header.planes else Dataset()
    for keyword in _INHERITED:
        text = str(source.get(keyword) or "")
        if keyword.endswith(("Date", "Time")):  # old scanners write 1997.04.24 and 14:04:38
            text = text.replace("." if keyword.endswith("Date") else ":", "")
        setattr(study, keyword, text)
    if "IssuerOfPatientID" in source:
        study.IssuerOfPatientID = source.IssuerOfPatientID
    if not study.StudyInstanceUID:
        content = hashlib.sha256(scan.pixels.tobytes()).hexdigest()
        study.StudyInstanceUID = uid_of(content)
        study.PatientID = study.PatientID or f"TRUSSEG-{content[:12]}"
    return study


def new_instance(study: Dataset, sop_class: UID, modality: str) -> Dataset:
    """Start a file, in a series of its own."""
    dataset, now = Dataset(), datetime.now()
    dataset.update(study)
    dataset.SpecificCharacterSet = "ISO_IR 192"
    dataset.SOPClassUID, dataset.Modality = sop_class, modality
    dataset.SOPInstanceUID, dataset.SeriesInstanceUID = generate_uid(None), generate_uid(None)
    dataset.InstanceCreationDate, dataset.InstanceCreationTime = f"{now:%Y%m%d}", f"{now:%H%M%S}"
    dataset.InstanceNumber = 1
    dataset.Manufacturer = dataset.ManufacturerModelName = MAKER
    dataset.SoftwareVersions = __version__
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    return dataset


def uid_of(*parts: object) -> UID:
    """Return the UID that these `parts` always give, as a UUID's (PS3.5 B.2)."""
    return UID(f"2.25.{int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:16])}")


def item(**values: object) -> Dataset:
    """Make an item of a sequence."""
    dataset = Dataset()
    dataset.update(values)  # type: ignore[arg-type]
    return dataset


def decimals(values: ArrayLike) -> list[str]:
    """Write numbers as decimal strings, which hold 16 characters at most."""
    return [f"{value + 0:.8g}" for value in np.ravel(values).tolist()]
