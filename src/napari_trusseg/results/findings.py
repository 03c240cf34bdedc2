"""A result with what the user adds to it. Every measure, table and export is made from this."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import cycle

import numpy as np

from napari_trusseg.colours import CONTOUR, MARGIN, STRUCTURES
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.measure.size import Measures, measure
from napari_trusseg.numerics.arrays import Mask
from napari_trusseg.results.details import Details, check_names
from napari_trusseg.results.margins import expand, shortfalls
from napari_trusseg.results.provenance import GIVEN, NOTICE
from napari_trusseg.results.rectum import fill_lumen
from napari_trusseg.results.result import Result
from napari_trusseg.results.sides import Anatomy
from napari_trusseg.results.structures import RectalWall, Structure

MOST_STRUCTURES = 24
"""How many other structures findings may have. The report's one page holds so many."""

_RECTAL = re.compile(r"(?<![a-z])re[ck]t(um|al|o)", re.IGNORECASE)  # in a structure's name


@dataclass(frozen=True, eq=False)
class Findings:
    """A result with the user's details and further structures.

    Parameters
    ----------
    result : Result
    details : Details, optional
    others : mapping of str to Structure or bool array, optional
        Up to 24 other structures, such as the urethra, by name.
    decision : str, optional
        What a reviewer decided, as a sentence for the report.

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
    others: Mapping[str, Structure | Mask] = field(default_factory=dict)
    decision: str = ""

    def __post_init__(self) -> None:
        if len(self.others) > MOST_STRUCTURES:
            raise TrussegError(f"There may be up to {MOST_STRUCTURES} other structures.")
        check_names(self.names)
        for name, other in self.others.items():
            if not isinstance(other, Structure) and np.shape(other) != self.result.mask.shape:
                raise TrussegError(f"The mask of {name} does not have the scan's shape.")

    def __repr__(self) -> str:
        names = ", ".join([self.details.gland_name, *self.others])
        return f"<Findings: {self.result.summary}; structures: {names}>"

    @property
    def names(self) -> list[str]:
        """Those of the gland, its margin and the others, whether or not they are empty."""
        return [self.details.gland_name, self.details.margin_name, *self.others]

    @cached_property
    def other_structures(self) -> dict[str, Structure]:
        """The others, with each plain mask as a `Structure` too."""
        return {
            name: other if isinstance(other, Structure) else Structure(mask=other)
            for name, other in self.others.items()
        }

    @cached_property
    def other_masks(self) -> dict[str, Mask]:
        """The others, filled in on the scan's grid."""
        masks = {}
        for name, structure in self.other_structures.items():
            with naming(name):
                masks[name] = structure.mask_on(self.result)
        return masks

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
        expanded = expand(self.result.mask, scan.spacing, self.details.margins, self.anatomy)
        if self.details.spare_rectum:
            rectum = self._rectal_wall()
            fill_lumen(self.result, np.array(scan.spacing), rectum)
            rectum[self.result.mask] = False
            expanded[rectum] = False
        return expanded

    @cached_property
    def structures(self) -> dict[str, Mask]:
        """The gland, its margin and the others, but none that is empty."""
        masks = self.result.mask, self.expanded, *self.other_masks.values()
        return {
            name: mask
            for name, mask in zip(self.names, masks, strict=True)
            if mask is not None and mask.any()
        }

    @property
    def colours(self) -> dict[str, str]:
        """The colour in which each of the `names` is shown, as ``#rrggbb``."""
        others = zip(self.other_structures.values(), cycle(STRUCTURES))
        colours = CONTOUR, MARGIN, *(structure.colour or usual for structure, usual in others)
        return dict(zip(self.names, colours, strict=True))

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
            margins = self.details.margins
            if self.details.spare_rectum:  # which is meant to leave none there
                margins = replace(margins, posterior=0)
            spacing = result.scan.spacing
            sentences += shortfalls(result.mask, self.expanded, spacing, margins, self.anatomy)
        return " ".join(sentences).strip()

    @property
    def provenance(self) -> str:
        """What an export says of how it was made."""
        result = self.result
        edited = "edited" if result.edits.are_made else "not edited"
        if result.edits.outline is not None:
            edited = "replaced by an outline that the user drew or brought in"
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
        if other := self.other_structures.get(structure):
            return "SEMIAUTOMATIC" if other.is_proposed else "MANUAL"
        if self.result.method == GIVEN or self.result.edits.outline is not None:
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
        for name, mask in self.other_masks.items():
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
        return measure(mask, self.result.scan, calipers={})

    def _rectal_wall(self) -> Mask:
        """Return a new mask of the user's own rectum or rectal wall, or else the proposed one."""
        own = [
            self.other_masks[name]
            for name, structure in self.other_structures.items()
            if isinstance(structure, RectalWall) or _RECTAL.search(name)
        ]
        return np.any(own, axis=0) if own else RectalWall().mask_on(self.result)
