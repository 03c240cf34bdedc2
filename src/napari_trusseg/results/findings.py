"""A result with what the user adds to it. Every measure, table and export is made from this."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import cycle

import numpy as np

from napari_trusseg.colours import CONTOUR, MARGIN, STRUCTURES
from napari_trusseg.errors import TrussegError
from napari_trusseg.measure.size import Measures, measure
from napari_trusseg.numerics.arrays import Mask
from napari_trusseg.results.margins import Margins, expand, shortfalls
from napari_trusseg.results.provenance import NOTICE
from napari_trusseg.results.result import Result
from napari_trusseg.results.sides import Anatomy, Sides

GLAND = "Prostate"
EXPANDED = "Prostate+margin"

_LONGEST_NAME_BYTES = 64  # of a DICOM long string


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
    """

    psa: float | None = None
    margins: Margins = field(default_factory=Margins)
    sides: Sides = field(default_factory=Sides)


@dataclass(frozen=True, eq=False)
class Findings:
    """A result with the user's details and further structures.

    Parameters
    ----------
    result : Result
    details : Details, optional
    others : mapping of str to bool array, optional
        Masks of other structures, such as the urethra, by name.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> result = ts.segment(ts.simulate(0, (192, 256)).scan)
    >>> findings = ts.Findings(result, ts.Details(margins=ts.Margins.parse("3")))
    >>> list(findings.structures)
    ['Prostate', 'Prostate+margin']
    """

    result: Result
    details: Details = field(default_factory=Details)
    others: Mapping[str, Mask] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, mask in self.others.items():
            check_structure_name(name)
            if np.shape(mask) != self.result.mask.shape:
                raise TrussegError(f"The mask of {name} does not have the scan's shape.")

    def __repr__(self) -> str:
        return f"<Findings: {self.result.summary}; structures: {', '.join([GLAND, *self.others])}>"

    @cached_property
    def anatomy(self) -> Anatomy:
        """The patient's directions in the scan."""
        return Anatomy.of(self.result, self.details.sides)

    @cached_property
    def expanded(self) -> Mask | None:
        """The gland with its margins, if it has any."""
        scan = self.result.scan
        if not (self.details.margins and self.result.mask.any()):
            return None
        if not (scan.spacing and scan.is_metric):
            raise TrussegError("A margin in mm needs the spacing, and a stack's step.")
        return expand(self.result.mask, scan.spacing, self.details.margins, self.anatomy)

    @property
    def structures(self) -> dict[str, Mask]:
        """The gland, its margin and the others, but none that is empty."""
        masks = {GLAND: self.result.mask, EXPANDED: self.expanded, **self.others}
        return {
            name: np.asarray(mask, bool)
            for name, mask in masks.items()
            if mask is not None and np.any(mask)
        }

    @property
    def colours(self) -> dict[str, str]:
        """The colour in which each of the `structures` is shown, as ``#rrggbb``."""
        own = {GLAND: CONTOUR, EXPANDED: MARGIN}
        palette = cycle(STRUCTURES)
        return {name: own.get(name) or next(palette) for name in self.structures}

    @property
    def measures(self) -> Measures:
        """The result's measures, with the PSA density."""
        return self.result.measures.with_psa(self.details.psa)

    @property
    def with_margins(self) -> Measures:
        """The area or the volume of the gland with its margins."""
        return Measures() if self.expanded is None else self._size_of(self.expanded)

    @property
    def message(self) -> str:
        """The result's message, and where the scan could not hold the margins."""
        result = self.result
        sentences = [result.message]
        if self.expanded is not None and result.scan.spacing:
            sentences += shortfalls(
                result.mask, self.expanded, result.scan.spacing, self.details.margins, self.anatomy
            )
        return " ".join(sentences).strip()

    @property
    def provenance(self) -> str:
        """What an export says of how it was made."""
        result = self.result
        edited = "edited" if result.edits.are_made else "not edited"
        return (
            f"{NOTICE}. {result.provenance}, and {edited}. Status: {result.status}. "
            f"Spacing: {result.provenance.spacing_source}."
        )

    def made_by(self, structure: str) -> str:
        """Say in DICOM's words how much of a structure is the user's work.

        Parameters
        ----------
        structure : str
            One of the names of `structures`.

        Returns
        -------
        {"MANUAL", "SEMIAUTOMATIC", "AUTOMATIC"}
        """
        if structure in self.others:
            return "MANUAL"
        is_helped = self.result.edits.are_made or self.result.provenance.is_guided
        return "SEMIAUTOMATIC" if is_helped else "AUTOMATIC"

    def in_words(self) -> dict[str, str]:
        """Describe the measures for a reader.

        Returns
        -------
        dict
            Each measure that applies, with its unit, under its title.
        """
        words = self.measures.in_words()
        for title, text in self.with_margins.in_words().items():
            words[f"{title} with margin"] = text
        for name, mask in self.others.items():
            for title, text in self._size_of(mask).in_words().items():
                words[f"{title} of {name}"] = text
        return words

    def row(self) -> dict[str, str | int | float | None]:
        """Describe the findings for a table.

        Returns
        -------
        dict
            The cells of ``results.csv``, by column.
        """
        result = self.result
        provenance = result.provenance
        with_margins = self.with_margins
        return {
            "scan": result.scan.name,
            "status": result.status.value,
            "message": self.message,
            "confidence": round(result.confidence, 3),
            **asdict(self.measures),
            "with_margin_mm2": with_margins.area_mm2,
            "with_margin_ml": with_margins.volume_ml,
            "spacing_source": provenance.spacing_source,
            "method": provenance.method,
            "plane": result.plane and result.plane.value,
            "model": provenance.model,
            "version": provenance.version,
            "edited": "yes" if result.edits.are_made else "no",
        }

    def _size_of(self, mask: Mask) -> Measures:
        return measure(np.asarray(mask, bool), self.result.scan, calipers={})


def check_structure_name(name: str) -> None:
    """Refuse a name that a DICOM structure set cannot hold, or that the gland has."""
    fits = 0 < len(name.encode(errors="replace")) <= _LONGEST_NAME_BYTES
    if not fits or "\\" in name or not name.isprintable():
        raise TrussegError(
            f"A structure's name has 1 to {_LONGEST_NAME_BYTES} characters, and no backslash."
        )
    if name.casefold() in (GLAND.casefold(), EXPANDED.casefold()):
        raise TrussegError(f"{name} is the name of the result. Give this structure another.")
