"""Reading DICOM files, and explaining why one cannot be read.

Every file is tested here, so pydicom, which is slow to import, waits for one that is DICOM.
"""

from __future__ import annotations

import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from napari_trusseg.data.plane import Plane, number_in
from napari_trusseg.errors import TrussegError, quietly
from napari_trusseg.io.files import suffix_of
from napari_trusseg.io.limits import check_size

if TYPE_CHECKING:
    from pydicom import Dataset

SUFFIXES = (".dcm", ".dicom", ".ima")

DicomFile = Path | zipfile.Path

_PREAMBLE_BYTES = 128
_MAGIC = b"DICM"
_NOT_SCANS = ("SEG", "RTDOSE", "RTSTRUCT")  # modalities

# A file with no preamble starts with one of the first tags of group 0002 or of group 0008.
_FIRST_TAGS = re.compile(rb"\x02\x00[\x00-\x02]\x00|\x08\x00[\x00\x01\x05\x08\x12\x16]\x00")


def is_dicom_file(file: DicomFile) -> bool:
    """Tell by its extension or, as scanners often write none, by its first bytes."""
    if suffix_of(Path(file.name)) in SUFFIXES:
        return True
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        start = stream.read(_PREAMBLE_BYTES + len(_MAGIC))
    return start[_PREAMBLE_BYTES:] == _MAGIC or bool(_FIRST_TAGS.match(start))


def read_dataset(file: DicomFile, with_pixels: bool = True) -> Dataset:
    """Read a file, with or without a preamble. The result keeps no hold on it."""
    import pydicom

    with file.open("rb") as stream:
        dataset = pydicom.dcmread(stream, stop_before_pixels=not with_pixels, force=True)
    dataset.buffer = None
    return dataset


def read_header(file: DicomFile) -> Dataset:
    """Read all but the pixels."""
    from pydicom.uid import ImplicitVRLittleEndian, SecondaryCaptureImageStorage

    with decoding():
        header = read_dataset(file, with_pixels=False)
        header.file_meta.setdefault("TransferSyntaxUID", ImplicitVRLittleEndian)
        if _is_cut_short(header):
            raise EOFError
        if not header.get("SOPClassUID"):  # exports name an image by its class
            in_meta = header.file_meta.get("MediaStorageSOPClassUID")
            header.SOPClassUID = in_meta or SecondaryCaptureImageStorage
    return header


def _is_cut_short(header: Dataset) -> bool:
    """Tell whether a header ends before its content. pydicom reads that without complaint."""
    content = ("BitsAllocated", "ROIContourSequence", "DirectoryRecordSequence")
    if any(keyword in header for keyword in content):
        return False
    sop_class = header.get("SOPClassUID")
    return not sop_class or re.search("Image Storage|US Volume", sop_class.name) is not None


def is_image(header: Dataset) -> bool:
    """Tell a scan from an outline, a report or an index of files."""
    return "Rows" in header and header.get("Modality") not in _NOT_SCANS


def frames_in(header: Dataset) -> int:
    """Count the images of a file."""
    return int(number_in(header.get("NumberOfFrames")) or 1)


def planes_of(header: Dataset) -> list[Plane]:
    """List the images of a file, and refuse one that is past the limits."""
    count = frames_in(header)
    check_size((count, header.Rows, header.Columns))
    return [Plane(header, number) for number in range(count)]


@contextmanager
def decoding() -> Iterator[None]:
    """Explain any failure of a DICOM library, without its own words, which may quote the file."""
    try:
        with quietly():
            yield
    except TrussegError:
        raise
    except PermissionError as error:
        raise TrussegError(f"Cannot read the file: {error.strerror}.") from None
    except Exception:  # a damaged file can raise nearly anything
        raise TrussegError(
            "The file is truncated, damaged or not DICOM. Copy or export it again."
        ) from None
