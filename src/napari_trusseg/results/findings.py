"""A result with what the user adds to it. Every measure, table and export is made from this."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property

import numpy as np

from napari_trusseg import __version__
from napari_trusseg.data.geometry import Kind
from napari_trusseg.errors import TrussegError
from napari_trusseg.measure.size import Measures, measure
from napari_trusseg.numerics.arrays import Mask
from napari_trusseg.results.margins import Margins, expand, shortfalls
from napari_trusseg.results.result import Result
from napari_trusseg.results.sides import Anatomy, Sides

GLAND, EXPANDED = "Prostate", "Prostate+margin"
NOTICE = "Research tool, not a medical device"


@dataclass(frozen=True)
class Details:
    """What no scan shows: a `psa` in ng/mL, the `margins` to add, and the patient's `sides`."""

    psa: float | None = None
    margins: Margins = field(default_factory=Margins)
    sides: Sides = field(default_factory=Sides)


@dataclass(frozen=True, eq=False)
class Findings:
    """A `result`, its `details`, and masks of `others` such as the urethra, by name."""

    result: Result
    details: Details = field(default_factory=Details)
    others: Mapping[str, Mask] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, mask in self.others.items():
            check_structure_name(name)
            if np.shape(mask) != self.result.mask.shape:
                raise TrussegError(f"The mask of {name} does not have the scan's shape.")

    @cached_property
    def anatomy(self) -> Anatomy:
        """The patient's directions in the scan."""
        return Anatomy.of(self.result, self.details.sides)

    @cached_property
    def expanded(self) -> Mask | None:
        """The gland with its margins, if it has any."""
        mask, scan = self.result.mask, self.result.scan
        if not (self.details.margins and mask.any()):
            return None
        if scan.spacing is None or scan.kind is Kind.CINE:
            raise TrussegError("A margin in mm needs the spacing, and a stack's step.")
        return expand(mask, scan.spacing, self.details.margins, self.anatomy)

    @property
    def structures(self) -> dict[str, Mask]:
        """The gland, its margin and the others, but none that is empty."""
        masks = {GLAND: self.result.mask, EXPANDED: self.expanded, **self.others}
        return {n: np.asarray(m, bool) for n, m in masks.items() if m is not None and np.any(m)}

    @property
    def measures(self) -> Measures:
        """The result's measures, with the PSA density."""
        return self.result.measures.with_psa(self.details.psa)

    @property
    def with_margins(self) -> Measures:
        """The area or the volume of the gland with its margins."""
        return Measures() if self.expanded is None else measure(self.expanded, self.result.scan, {})

    @property
    def message(self) -> str:
        """The result's message, and where the scan could not hold the margins."""
        result = self.result
        notes = []
        if self.expanded is not None and result.scan.spacing:
            margins = self.details.margins
            notes = shortfalls(
                result.mask, self.expanded, result.scan.spacing, margins, self.anatomy
            )
        return " ".join([result.message, *notes]).strip()

    @property
    def provenance(self) -> str:
        """What an export says of how it was made."""
        result = self.result
        return (
            f"{NOTICE}. Made by napari-trusseg {__version__} with method {result.method} "
            f"and model {result.model}, and {'edited' if result.edits.are_made else 'not edited'}. "
            f"Status: {result.status}. Spacing: {result.scan.spacing_source}."
        )

    def made_by(self, structure: str) -> str:
        """Say in DICOM's words how much of a structure is the user's work."""
        if structure in self.others:
            return "MANUAL"
        return "SEMIAUTOMATIC" if self.result.edits.are_made else "AUTOMATIC"

    def in_words(self) -> dict[str, str]:
        """Return each measure that applies, with its unit, under its title."""
        grown = self.with_margins.in_words().items()
        words = self.measures.in_words() | {f"{title} with margin": text for title, text in grown}
        for name, mask in self.others.items():
            size = measure(np.asarray(mask, bool), self.result.scan, {}).in_words()
            words |= {f"{title} of {name}": text for title, text in size.items()}
        return words

    def row(self) -> dict[str, str | int | float | None]:
        """Return the cells of ``results.csv``."""
        result, grown = self.result, self.with_margins
        return {
            "scan": result.scan.name,
            "status": result.status,
            "message": self.message,
            "confidence": round(result.confidence, 3),
            **asdict(self.measures),
            "with_margin_mm2": grown.area_mm2,
            "with_margin_ml": grown.volume_ml,
            "spacing_source": result.scan.spacing_source,
            "method": result.method,
            "model": result.model,
            "version": __version__,
            "edited": "yes" if result.edits.are_made else "no",
        }


def check_structure_name(name: str) -> None:
    """Refuse a name that a DICOM structure set cannot hold, or that the gland has."""
    if not 0 < len(name.encode(errors="replace")) <= 64 or "\\" in name or not name.isprintable():
        raise TrussegError("A structure's name has 1 to 64 characters, and no backslash.")
    if name.casefold() in (GLAND.casefold(), EXPANDED.casefold()):
        raise TrussegError(f"{name} is the name of the result. Give this structure another.")
