"""A training case, which is a scan with its true outline, and the patient that it belongs to."""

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

# A file's extension, such as .png, .nii.gz or .seq.nrrd. It starts with a letter, so that the
# last number of a name such as 1.2.840 is kept.
_EXTENSION = re.compile(r"(\.(seq|igs))?\.(nii\.gz|[a-z][a-z0-9]{1,4})$", flags=re.IGNORECASE)

# A patient's name, which must hold a digit, and then the number of one of that patient's scans.
_NUMBERED_SCAN = re.compile(r"(?P<patient>.*\d.*)[_-]\d+")


@dataclass(frozen=True, eq=False)
class Case:
    """A scan with the true outline of its prostate, for training or validation.

    Parameters
    ----------
    scan : Scan
        The ultrasound image.
    mask : array of bool
        True, or not zero, on the gland. It has the shape of the scan's pixels. A volume may be
        outlined on only some of its slices. The case holds a read-only copy.
    name : str, optional
        What messages and tables call the case. By default it is the scan's name.
    patient : str, optional
        Cross-validation keeps the cases of one patient in the same fold. By default the patient
        is taken from the name: ``p01_2`` belongs to ``p01``, and ``case_001`` to ``case_001``.

    Raises
    ------
    TrussegError
        If the mask is empty, or does not have the scan's shape.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> phantom = ts.simulate(seed=0, shape=(96, 96))
    >>> case = ts.Case(phantom.scan, phantom.mask, name="p01_2.png")
    >>> case.patient
    'p01'
    """

    scan: Scan
    mask: Mask
    name: str = ""
    patient: str = ""

    def __post_init__(self) -> None:
        mask = np.asarray(self.mask) != 0
        if mask.shape != self.scan.pixels.shape:
            raise TrussegError(
                f"The mask is {shape_text(mask.shape)} but its image is "
                f"{shape_text(self.scan.pixels.shape)}. Save the mask on the image's own grid."
            )
        if not mask.any():
            raise TrussegError("The mask is empty. Outline the gland, or leave this case out.")
        name = self.name or self.scan.name
        patient = self.patient or patient_of(_EXTENSION.sub("", name))
        # The dataclass is frozen, so its fields cannot be assigned in the usual way.
        vars(self).update(mask=read_only(mask), name=name, patient=patient)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.scan.summary}>"

    @property
    def filled_slices(self) -> bool:
        """Whether `whole_mask` has slices that were interpolated, and not drawn."""
        return self.whole_mask is not self.mask

    @cached_property
    def whole_mask(self) -> Mask:
        """The mask. In a volume, the empty slices between drawn ones are interpolated."""
        if self.scan.kind is Kind.VOLUME:
            return fill_between_slices(self.mask)
        return self.mask


def patient_of(name: str) -> str:
    """Return the patient of the case called `name`.

    ``p01_2`` is scan 2 of the patient ``p01``. In a name such as ``case_001``, the only number is
    the patient's, so the whole name is returned.
    """
    match = _NUMBERED_SCAN.fullmatch(name)
    return match["patient"] if match else name


def by_patient(cases: Iterable[Case]) -> dict[str, list[Case]]:
    """Group cases by patient, with the patients sorted by name.

    A case that has no patient is put in a group of its own.
    """
    groups: dict[str, list[Case]] = {}
    for number, case in enumerate(cases, start=1):
        patient = case.patient or f"case {number}"
        groups.setdefault(patient, []).append(case)
    return dict(sorted(groups.items()))
