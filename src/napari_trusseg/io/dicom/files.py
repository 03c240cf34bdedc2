"""Reading DICOM files, and explaining why one cannot be read."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pydicom
from pydicom import Dataset
from pydicom.uid import ImplicitVRLittleEndian

from napari_trusseg.data.plane import Plane
from napari_trusseg.errors import TrussegError, quietly
from napari_trusseg.io.files import suffix_of
from napari_trusseg.io.limits import check_size

SUFFIXES = (".dcm", ".dicom", ".ima")

DicomFile = Path | zipfile.Path

_PREAMBLE_BYTES = 128
_FIRST_TAGS = re.compile(rb"\x02\x00[\x00-\x02]\x00|\x08\x00[\x00\x01\x05\x08\x12\x16]\x00")


def is_dicom_file(file: DicomFile) -> bool:
    """Tell by its extension or, as scanners often write none, by its first bytes."""
    if suffix_of(Path(file.name)) in SUFFIXES:
        return True
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        start = stream.read(_PREAMBLE_BYTES + 4)
    return start[_PREAMBLE_BYTES:] == b"DICM" or bool(_FIRST_TAGS.match(start))


def read_dataset(file: DicomFile, with_pixels: bool = True) -> Dataset:
    """Read a file, with or without a preamble. The result keeps no hold on it."""
    with file.open("rb") as stream:
        dataset = pydicom.dcmread(stream, stop_before_pixels=not with_pixels, force=True)
    dataset.buffer = None
    return dataset


def read_header(file: DicomFile) -> Dataset:
    """Read all but the pixels."""
    with decoding():
        header = read_dataset(file, with_pixels=False)
        header.file_meta.setdefault("TransferSyntaxUID", ImplicitVRLittleEndian)
        if "DirectoryRecordSequence" not in header:
            kind = header.SOPClassUID.name
            if re.search("Image Storage|US Volume", kind) and "BitsAllocated" not in header:
                raise EOFError  # pydicom reads a header that is cut short without complaint
    return header


def frames_in(header: Dataset) -> int:
    """Count the images of a file."""
    return int(header.get("NumberOfFrames") or 1)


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
