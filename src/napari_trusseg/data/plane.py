"""One image's DICOM header, whether its file holds one image or many."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_trusseg.numerics.arrays import Array, IndexPoints

if TYPE_CHECKING:
    from pydicom import Dataset

_PARALLEL = 0.005  # difference between direction cosines, about 0.3 degrees
_PLACING_KEYWORDS = (
    "FrameOfReferenceUID",
    "ImageOrientationPatient",
    "PerFrameFunctionalGroupsSequence",
    "SharedFunctionalGroupsSequence",
)


def numbers_in(value: Any) -> Array:
    """Return the numbers (n,) in the value of a DICOM element.

    There are none if the value is missing, blank or malformed, as with a decimal comma. Such a
    value is unknown, and the rest of the file can still be used.
    """
    if isinstance(value, bytes):  # a list of over 64 kB is stored as plain bytes (PS3.5 6.2.2)
        value = value.rstrip(b"\0 ").split(b"\\")
    try:
        numbers = np.array(value, float).ravel()
    except (TypeError, ValueError):
        return np.empty(0)
    return numbers if np.isfinite(numbers).all() else np.empty(0)


def number_in(value: Any, default: float = 0.0) -> float:
    """Return the one number in the value of a DICOM element, or else the `default`."""
    numbers = numbers_in(value)
    return float(numbers[0]) if len(numbers) == 1 else default


@dataclass(frozen=True, eq=False)
class Plane:
    """Image `number`, counted from 0, of the file that has this `header`."""

    header: "Dataset" = field(repr=False)
    number: int = 0

    def get(self, group: str, keyword: str) -> Any:
        """Return a value from the image's functional `group`, or else from the file's top level."""
        per_frame = self.header.get("PerFrameFunctionalGroupsSequence", [])
        own = per_frame[self.number : self.number + 1]
        shared = self.header.get("SharedFunctionalGroupsSequence", [])
        for groups in (*own, *shared):
            for item in groups.get(group, []):
                value = item.get(keyword)
                if value is not None:
                    return value
        return self.header.get(keyword)

    @property
    def in_patient(self) -> bool:
        """Whether its position and its axes are in the patient's coordinates."""
        return self._place_in_patient() is not None

    @property
    def place(self) -> Array | None:
        """Its position and axes (3, 3), or None if the header lacks either.

        The rows are the position of the first pixel in mm, the unit step along a row, and the unit
        step down a column. An Enhanced US file may give them in its volume's coordinates only.
        """
        in_patient = self._place_in_patient()
        if in_patient is not None:
            return in_patient
        return _place_of(
            position=self.get("PlanePositionVolumeSequence", "ImagePositionVolume"),
            orientation=self.get("PlaneOrientationVolumeSequence", "ImageOrientationVolume"),
        )

    @property
    def instance(self) -> int:
        """The number that the scanner gave its file, or 0."""
        return int(number_in(self.header.get("InstanceNumber")))

    @property
    def spacing(self) -> tuple[float, float] | None:
        """The mm between its rows and between its columns, if it has a Pixel Spacing."""
        spacing = numbers_in(self.get("PixelMeasuresSequence", "PixelSpacing"))
        if len(spacing) != 2 or not (spacing > 0).all():
            return None
        return float(spacing[0]), float(spacing[1])

    def to_mm(self, points: IndexPoints) -> Array:
        """Convert (row, column) `points` (n, 2) to positions (n, 3) in DICOM's coordinates."""
        place = self.place
        assert place is not None
        origin, along_row, down_column = place
        return origin + (points * self.spacing) @ np.array([down_column, along_row])

    def unoriented(self, keep_place: bool) -> "Plane":
        """Return it without its Patient Orientation, and without its place unless that is kept."""
        header = self.header[:]
        header.file_meta = self.header.file_meta
        header.pop("PatientOrientation", None)
        if not keep_place:
            for keyword in _PLACING_KEYWORDS:
                header.pop(keyword, None)
        return Plane(header, self.number)

    def _place_in_patient(self) -> Array | None:
        return _place_of(
            position=self.get("PlanePositionSequence", "ImagePositionPatient"),
            orientation=self.get("PlaneOrientationSequence", "ImageOrientationPatient"),
        )


def fan_out(planes: Sequence[Plane]) -> bool:
    """Tell whether images all have a place and are not parallel, as in a sweep."""
    return all_have_places(planes) and not _are_parallel(planes)


def all_have_places(planes: Sequence[Plane]) -> bool:
    """Tell whether there are images, and each has a position and axes."""
    return len(planes) > 0 and all(plane.place is not None for plane in planes)


def _are_parallel(planes: Sequence[Plane]) -> bool:
    places = np.array([plane.place for plane in planes])
    return bool(np.ptp(places[:, 1:], axis=0).max() <= _PARALLEL)


def _place_of(position: Any, orientation: Any) -> Array | None:
    origin = numbers_in(position)
    cosines = numbers_in(orientation)
    if len(origin) != 3 or len(cosines) != 6 or not cosines.any():
        return None
    return np.concatenate([origin, cosines]).reshape(3, 3)
