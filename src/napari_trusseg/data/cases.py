"""A training case: a scan with its true outline."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_trusseg.data.geometry import Kind, shape_text
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Mask, read_only
from napari_trusseg.shapes.slices import fill_between_slices


@dataclass(frozen=True, eq=False)
class Case:
    """A scan and a mask of the same shape, which is true on the gland.

    A volume may be outlined on only some of its slices.
    Cross-validation keeps the cases of one `patient` together. Left empty, it is taken from
    the `name`.
    """

    scan: Scan
    mask: Mask
    name: str = ""
    patient: str = ""

    def __post_init__(self) -> None:
        mask, name = np.asarray(self.mask) != 0, self.name or self.scan.name
        if mask.shape != self.scan.pixels.shape:
            raise TrussegError(
                f"The mask is {shape_text(mask.shape)} but its image is "
                f"{shape_text(self.scan.pixels.shape)}. Save the mask on the image's own grid."
            )
        if not mask.any():
            raise TrussegError("The mask is empty. Outline the gland, or leave this case out.")
        vars(self).update(
            mask=read_only(mask),
            name=name,
            patient=self.patient or patient_of(_without_extension(name)),
        )

    @property
    def filled_slices(self) -> bool:
        """Whether `whole_mask` has slices that were not drawn."""
        return self.whole_mask is not self.mask

    @cached_property
    def whole_mask(self) -> Mask:
        """The mask, with the slices between drawn ones filled in if the scan is a volume."""
        return fill_between_slices(self.mask) if self.scan.kind is Kind.VOLUME else self.mask


def _without_extension(name: str) -> str:
    return re.sub(r"(\.(seq|igs))?\.(nii\.gz|[a-z][a-z0-9]{1,4})$", "", name, flags=re.IGNORECASE)


def patient_of(name: str) -> str:
    """Read ``p01_2`` as a frame of patient ``p01``, and a name like ``case_001`` as a patient."""
    match = re.fullmatch(r"(.*\d.*)[_-]\d+", name)
    return match[1] if match else name


def by_patient(cases: Iterable[Case]) -> dict[str, list[Case]]:
    """Group cases by patient, sorted by name. A case with no name is a patient of its own."""
    groups: dict[str, list[Case]] = {}
    for number, case in enumerate(cases, 1):
        groups.setdefault(case.patient or f"case {number}", []).append(case)
    return dict(sorted(groups.items()))
