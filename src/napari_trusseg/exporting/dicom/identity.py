"""The patient, the study and the maker that every exported DICOM file names."""

import hashlib
from copy import deepcopy
from datetime import datetime

import numpy as np
from numpy.typing import ArrayLike
from pydicom import Dataset, FileMetaDataset
from pydicom.uid import (
    UID,
    ExplicitVRLittleEndian,
    JPEGBaseline8Bit,
    JPEGExtended12Bit,
    JPEGLSNearLossless,
    MPEGTransferSyntaxes,
    generate_uid,
)

from napari_trusseg import __version__
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.io.dicom.derived import MAKER
from napari_trusseg.io.files import suffix_of
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.results.findings import Findings

_INHERITED = (
    "PatientName", "PatientID", "PatientBirthDate", "PatientSex", "StudyInstanceUID", "StudyID",
    "StudyDate", "StudyTime", "AccessionNumber", "ReferringPhysicianName",
)  # fmt: skip
_DEIDENTIFICATION = (
    "PatientIdentityRemoved",
    "DeidentificationMethod",
    "DeidentificationMethodCodeSequence",
)
_LOSSY_SYNTAXES = (JPEGBaseline8Bit, JPEGExtended12Bit, JPEGLSNearLossless, *MPEGTransferSyntaxes)
_PLACES = 4  # decimals of a mm in a contour, which is far finer than any pixel
_LOSSY_SUFFIXES = (".jpg", ".jpeg", ".mp4", ".m4v", ".mpg", ".mpeg")


def check_patient(findings: Findings) -> None:
    """Refuse a patient ID other than the source's, whose images and study keep their own."""
    typed = findings.details.patient_id
    own = {str(plane.header.get("PatientID") or "") for plane in findings.result.scan.header.planes}
    if typed and own - {"", typed}:
        raise TrussegError("The scan has another patient ID. Give that one, or none.")


def study_of(findings: Findings) -> Dataset:
    """Return the source's patient and study, or for other sources ones named after the pixels."""
    scan, typed = findings.result.scan, findings.details.patient_id
    study = Dataset()
    source = scan.header.planes[0].header if scan.header.planes else Dataset()
    for keyword in _INHERITED:
        text = str(source.get(keyword) or "")
        if keyword.endswith(("Date", "Time")):  # old scanners write 1997.04.24 and 14:04:38
            text = text.replace("." if keyword.endswith("Date") else ":", "")
        setattr(study, keyword, text)
    for keyword in ("IssuerOfPatientID", *_DEIDENTIFICATION):
        if keyword in source:
            study.add(deepcopy(source[keyword]))
    study.PatientID = typed or study.PatientID
    if not study.StudyInstanceUID:
        content = hashlib.sha256(np.ascontiguousarray(scan.pixels).data).hexdigest()
        study.StudyInstanceUID = uid_of(content, typed) if typed else uid_of(content)
        study.PatientID = study.PatientID or f"TRUSSEG-{content[:12]}"
    return study


def flags_of(scan: Scan) -> Dataset:
    """Return what any of the source's images admits: burned-in text, a face, a lossy past."""
    flags = Dataset()
    headers = [plane.header for plane in scan.header.planes]
    for keyword in ("BurnedInAnnotation", "RecognizableVisualFeatures"):
        answers = {header.get(keyword) for header in headers}
        if "YES" in answers or answers == {"NO"}:
            setattr(flags, keyword, "YES" if "YES" in answers else "NO")

    lossy = [header for header in headers if _is_lossy(header)]
    if lossy or any(suffix_of(file) in _LOSSY_SUFFIXES for file in scan.header.files):
        flags.LossyImageCompression = "01"
    for keyword in ("LossyImageCompressionRatio", "LossyImageCompressionMethod"):
        if lossy and lossy[0].get(keyword):
            flags.add(deepcopy(lossy[0][keyword]))
    return flags


def _is_lossy(header: Dataset) -> bool:
    syntax = header.file_meta.TransferSyntaxUID
    return header.get("LossyImageCompression") == "01" or syntax in _LOSSY_SYNTAXES


def new_instance(study: Dataset, sop_class: UID, modality: str) -> Dataset:
    """Start a file, in a series of its own."""
    now = datetime.now()
    dataset = Dataset()
    dataset.update(study)
    dataset.SpecificCharacterSet = "ISO_IR 192"
    dataset.SOPClassUID = sop_class
    dataset.Modality = modality
    dataset.SOPInstanceUID = generate_uid(prefix=None)
    dataset.SeriesInstanceUID = generate_uid(prefix=None)
    dataset.InstanceCreationDate = f"{now:%Y%m%d}"
    dataset.InstanceCreationTime = f"{now:%H%M%S}"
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
    numbers = np.ravel(values) + 0.0  # which turns -0 into 0
    return ("%.8g " * len(numbers) % tuple(numbers.tolist())).split()


def decimal_text(values: Array) -> bytes:
    """Encode many lengths in mm, to four places, as the value of one element.

    It works on all the digits at once, as formatting each number would take most of an export.
    """
    units = np.rint(np.abs(values).ravel() * 10**_PLACES).astype(np.int64)
    # Each number is a column of letters, from its end to its start. A 0 stands for no letter.
    letters = [np.full(len(units), ord("\\"))]
    rest = units
    for place in range(max(len(str(units.max())), _PLACES + 1)):
        if place == _PLACES:
            letters.append(np.full(len(units), ord(".")))
        higher = rest // 10
        digits = ord("0") + rest - 10 * higher
        letters.append(digits if place <= _PLACES else np.where(rest > 0, digits, 0))
        rest = higher
    letters.append(np.where((values.ravel() < 0) & (units > 0), ord("-"), 0))
    text = np.array(letters[::-1], np.uint8).T.tobytes().replace(b"\0", b"")[:-1]
    return text.ljust(len(text) + len(text) % 2)  # a value's length is even (PS3.5 6.4)
