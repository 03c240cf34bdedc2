"""One image's DICOM header, whether its file holds one image or many."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_trusseg.numerics.arrays import Array

if TYPE_CHECKING:
    from pydicom import Dataset


@dataclass(frozen=True, eq=False)
class Plane:
    """Image `number`, counted from 0, of the file that has this `header`."""

    header: "Dataset" = field(repr=False)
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
