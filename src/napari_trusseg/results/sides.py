"""Which way the patient lies in a scan. The probe gives posterior, and the rest may be unknown."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.probe.geometry import AXES, Side, across
from napari_trusseg.results.result import Result

End = Literal["first", "last"]
Unknown = Literal["left", "base"]

_ALIGNED = 0.8  # cosine between an array axis and the anatomical one that it stands for
_PATIENT_LETTERS = {
    "L": (1, 0, 0), "P": (0, 1, 0), "H": (0, 0, 1),
    "R": (-1, 0, 0), "A": (0, -1, 0), "F": (0, 0, -1),
}  # fmt: skip
_QUESTIONS = {
    "left": "on which side of the image the patient's left is (--patient-left)",
    "base": "whether the base is towards the first slice or the last (--base-end)",
}


@dataclass(frozen=True)
class Sides:
    """What the user says: the image's side that is the patient's `left`, and the `base`'s end."""

    left: Side | None = None
    base: End | None = None

    def __post_init__(self) -> None:
        if self.left not in (None, *AXES):
            raise TrussegError(f"The patient's left is at the image's {', '.join(AXES)}.")
        if self.base not in (None, "first", "last"):
            raise TrussegError("The base is at the first or the last slice.")


@dataclass(frozen=True, eq=False)
class Anatomy:
    """Unit vectors along array axes. One that has no entry in `sources` is a mere guess."""

    posterior: Array
    directions: dict[Unknown, Array]
    sources: dict[Unknown, str]

    @classmethod
    def of(cls, result: Result, said: Sides) -> "Anatomy":
        """Take the user's word, or else that of a DICOM header which agrees with the probe.

        Other headers are not believed, since converters write a default where they know nothing.
        """
        if result.view is None:
            raise TrussegError("No probe was found, so the patient's sides are unknown.")
        scan, probe, ndim = result.scan, result.view.probe, result.mask.ndim
        posterior, lateral = probe.in_array(-probe.axis, ndim), np.abs(across(probe.axis))
        guesses: dict[Unknown, Array] = {"left": probe.in_array(lateral, ndim)}
        if ndim == 3:
            guesses["base"] = np.eye(3)[probe.slice_axis]
        known: dict[Unknown, tuple[float, str]] = {}

        if (axes := _patient_axes(scan)) is not None:
            left, back, head = axes
            for name, guess in guesses.items():
                cosine = (left if name == "left" else head) @ guess
                if back @ posterior > _ALIGNED and abs(cosine) > _ALIGNED:
                    known[name] = np.sign(cosine), "DICOM header"
        if ndim == 3 and (edits := result.edits).ends:
            middle = result.outline.vertices[:, probe.slice_axis].mean()
            base, apex = (middle if end is None else end for end in (edits.base, edits.apex))
            known["base"] = 1 if base > apex else -1, "the ends that you set"
        if ndim == 3 and said.base:
            known["base"] = 1 if said.base == "last" else -1, "given"
        if said.left:
            if not (sign := -float(lateral @ AXES[said.left])):
                raise TrussegError(
                    f"The probe is at the {probe.side}, so the patient's left cannot be at the "
                    f"{said.left}."
                )
            known["left"] = sign, "given"
        directions = {name: guess * known.get(name, (1, ""))[0] for name, guess in guesses.items()}
        return cls(posterior, directions, {name: source for name, (_, source) in known.items()})

    def direction(self, name: Unknown, matters: bool = True) -> Array:
        """Return the way to the patient's left or to the base, and refuse a guess that matters."""
        if matters and name not in self.sources:
            unknown = (_QUESTIONS[each] for each in self.directions if each not in self.sources)
            raise TrussegError(
                f"This depends on the patient's sides. Say {', and '.join(unknown)}."
            )
        return self.directions[name]

    def axial_directions(self) -> Array:
        """Return the ways to the base, if there are slices, to the back and to the left."""
        towards_base = [self.direction("base")] if len(self.posterior) == 3 else []
        return np.array([*towards_base, self.posterior, self.direction("left")])


def _patient_axes(scan: Scan) -> Array | None:
    """Return how far each array axis (3, ndim) runs to the left, back and head, if DICOM says."""
    if not scan.header.planes:
        return None
    first = scan.header.planes[0]
    if first.in_patient and scan.grid and scan.kind is not Kind.CINE:
        return scan.grid.affine((1.0,) * scan.pixels.ndim)[:, :-1]
    letters = [str(way)[:1] for way in first.header.get("PatientOrientation") or []]
    if len(letters) != 2 or not set(letters) <= _PATIENT_LETTERS.keys():
        return None
    along_row, down = (_PATIENT_LETTERS[letter] for letter in letters)
    unknown_order = [(0, 0, 0)] * (scan.pixels.ndim - 2)  # of slices that have no positions
    return np.transpose([*unknown_order, down, along_row])
