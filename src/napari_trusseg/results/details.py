"""What the user says of a case, which no scan shows."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from napari_trusseg.errors import TrussegError
from napari_trusseg.results.margins import Margins
from napari_trusseg.results.sides import Sides

GLAND = "Prostate"
EXPANDED = "Prostate+margin"

WIDEST_PLANE_SPACING_MM = 20.0

_LONGEST_TEXT_BYTES = 64  # of a DICOM long string


@dataclass(frozen=True)
class Details:
    """What no scan shows.

    Parameters
    ----------
    psa : float, optional
        The serum PSA in ng/mL.
    margins : Margins, optional
        What to add round the gland.
    sides : Sides, optional
        Which way the patient lies.
    spare_rectum : bool, optional
        Whether the margin stops at the rectum. That is any `RectalWall` or structure named after
        the rectum, or else the wall that `RectalWall` proposes.
    gland_name, margin_name : str, optional
        What exports call the gland, and the gland with its margins.
    plane_spacing : float, optional
        The mm between the planes of an RTSTRUCT or a SEG. By default they are the scan's slices.
    patient_id, operator : str, optional
        For the report and for DICOM exports. Neither goes into ``results.csv``.
    """

    psa: float | None = None
    margins: Margins = field(default_factory=Margins)
    sides: Sides = field(default_factory=Sides)
    spare_rectum: bool = False
    gland_name: str = GLAND
    margin_name: str = EXPANDED
    plane_spacing: float | None = None
    patient_id: str = ""
    operator: str = ""

    def __post_init__(self) -> None:
        check_names([self.gland_name, self.margin_name])
        for text in filter(None, (self.patient_id, self.operator)):
            _check_text(text, "A patient ID or an operator's name")
        if self.plane_spacing is not None and not 0 < self.plane_spacing <= WIDEST_PLANE_SPACING_MM:
            raise TrussegError(f"The plane spacing is up to {WIDEST_PLANE_SPACING_MM:g} mm.")


def check_names(names: Sequence[str]) -> None:
    """Refuse structures' names that a DICOM structure set cannot hold, or cannot tell apart."""
    seen = set()
    for name in names:
        _check_text(name, "A structure's name")
        if name.strip().casefold() in seen:
            raise TrussegError(f"Another structure is called {name}. Give this one another name.")
        seen.add(name.strip().casefold())


def _check_text(text: str, what: str) -> None:
    fits = text.strip() and len(text.encode(errors="replace")) <= _LONGEST_TEXT_BYTES
    if not fits or "\\" in text or not text.isprintable():
        raise TrussegError(f"{what} has 1 to {_LONGEST_TEXT_BYTES} characters, and no backslash.")
