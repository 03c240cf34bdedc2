"""DICOM headers, seen one image at a time whether a file holds one or many."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import Dataset
from pydicom.uid import ImplicitVRLittleEndian

from napari_trusseg.errors import TrussegError, quietly
from napari_trusseg.io.files import suffix_of
from napari_trusseg.io.limits import check_size
from napari_trusseg.numerics.arrays import Array

SUFFIXES = (".dcm", ".dicom", ".ima")

DicomFile = Path | zipfile.Path

_PREAMBLE_BYTES = 128
_FIRST_TAGS = re.compile(rb"\x02\x00[\x00-\x02]\x00|\x08\x00[\x00\x01\x05\x08\x12\x16]\x00")


@dataclass(frozen=True, eq=False)
class Plane:
    """Image `number`, counted from 0, of the file that has this `header`."""

    header: Dataset = field(repr=False)
    number: int = 0

    def get(self, group: str, keyword: str) -> Any:
        """Return a value from the image's functional `group`, or else from the file's top level."""
        own = self.header.get("PerFrameFunctionalGroupsSequence", [])[self.number : self.number + 1]
        for groups in (*own, *self.header.get("SharedFunctionalGroupsSequence", [])):
            for item in groups.get(group, []):
                if (value := item.get(keyword)) is not None:
                    return value
        return self.header.get(keyword)

    @property
    def in_patient(self) -> bool:
        """Whether its position and its axes are in the patient's coordinates."""
        return self._placed("PlanePosition", "PlaneOrientation", "Patient") is not None

    @property
    def place(self) -> Array | None:
        """Its first pixel's position in mm, and the unit steps along a row and down a column."""
        if self.in_patient:
            return self._placed("PlanePosition", "PlaneOrientation", "Patient")
        return self._placed("PlanePositionVolume", "PlaneOrientationVolume", "Volume")

    @property
    def instance(self) -> int:
        """The number that the scanner gave its file, or 0."""
        return int(self.header.get("InstanceNumber") or 0)

    @property
    def spacing(self) -> tuple[float, float] | None:
        """The mm between its rows and between its columns, if it states them as such."""
        spacing = np.array(self.get("PixelMeasuresSequence", "PixelSpacing") or [], float)
        if spacing.shape != (2,) or not (np.isfinite(spacing) & (spacing > 0)).all():
            return None
        return float(spacing[0]), float(spacing[1])

    def to_mm(self, points: Array) -> Array:
        """Convert (row, column) `points` (n, 2) to positions (n, 3)."""
        place = self.place
        assert place is not None
        return place[0] + (points * self.spacing) @ place[:0:-1]

    def _placed(self, position: str, orientation: str, space: str) -> Array | None:
        values = [
            *(self.get(f"{position}Sequence", f"ImagePosition{space}") or []),
            *(self.get(f"{orientation}Sequence", f"ImageOrientation{space}") or []),
        ]
        place = np.array(values, float)
        return place.reshape(3, 3) if len(place) == 9 and place[3:].any() else None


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
