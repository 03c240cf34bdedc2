"""What the one-page report says. It holds no DICOM text, and no pixel outside the field of view."""

import math
from dataclasses import dataclass, field
from datetime import date

import numpy as np
from PIL import Image

from napari_trusseg.data.geometry import Kind
from napari_trusseg.exporting.views import draw_views
from napari_trusseg.measure.size import size_in_words
from napari_trusseg.results.details import Details
from napari_trusseg.results.findings import Findings
from napari_trusseg.results.two_views import TwoViews
from napari_trusseg.results.verdict import Status

SIGNING = ("Checked by", "Signature", "Date")
"""What stands under the lines at the foot of the page."""

MOST_ROWS = 26
"""How many rows of a table the page holds."""


@dataclass(frozen=True)
class Table:
    """Two columns of text under a `title`. A row's name may have one of the `colours`."""

    title: str
    rows: dict[str, str]
    colours: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Report:
    """All that is on the page, from the top.

    Attributes
    ----------
    title : str
    people : str
        The patient ID and the operator, if the user gave them.
    status : Status
    message : str
    picture : PIL image
    tables : list of Table
        They stand side by side.
    method : list of str
        Paragraphs on how the result was made.
    """

    title: str
    people: str
    status: Status
    message: str
    picture: Image.Image
    tables: list[Table]
    method: list[str]

    @classmethod
    def of(cls, findings: Findings | TwoViews) -> "Report":
        """Describe the findings on one scan, or on two views."""
        return _of_two_views(findings) if isinstance(findings, TwoViews) else _of_scan(findings)


def _of_scan(findings: Findings) -> Report:
    result, details = findings.result, findings.details
    sizes = {name: size_in_words(mask, result.scan) for name, mask in findings.structures.items()}
    tables = [
        _measures_table(findings.measures.in_words(), details, result.confidence),
        Table("Structures", sizes, findings.colours),
        _slice_areas(findings),
    ]
    method = [findings.provenance, f"{_settings(findings)} {_dated()}"]
    return Report(
        title=result.scan.name or "Prostate outline",
        people=_people(details),
        status=result.status,
        message=f"{findings.decision} {findings.message}".strip(),
        picture=draw_views([findings]),
        tables=[table for table in tables if table.rows],
        method=method,
    )


def _of_two_views(views: TwoViews) -> Report:
    formulas = (
        "The width and the height are from the transverse frame, and the length from the sagittal "
        "one. Each formula multiplies the three, and the PSA density uses the ellipsoid."
    )
    frames = [
        f"{plane.capitalize()} frame: {part.provenance} {_settings(part)}"
        for plane, part in views.parts.items()
    ]
    return Report(
        title=str(views.row()["scan"]) or "Two-view volume",
        people=_people(views.details),
        status=views.status,
        message=views.message,
        picture=draw_views(list(views.parts.values())),
        tables=[_measures_table(views.measures.in_words(), views.details, views.confidence)],
        method=[f"{formulas} {_dated()}", *frames],
    )


def _dated() -> str:
    return f"This report was made on {date.today()}."


def _people(details: Details) -> str:
    given = {"Patient ID": details.patient_id, "Operator": details.operator}
    return "    ".join(f"{title}: {text}" for title, text in given.items() if text)


def _measures_table(words: dict[str, str], details: Details, confidence: float) -> Table:
    psa = {"PSA": f"{details.psa:g} ng/mL"} if details.psa else {}
    return Table("Measures", words | psa | {"Confidence": f"{confidence:.2f}"})


def _settings(findings: Findings) -> str:
    """Say what the user gave and corrected."""
    details, edits = findings.details, findings.result.edits
    sentences = [f"The scan is a {findings.result.scan.summary}."]
    corrections = {
        "pins": len(edits.pins),
        "fixed slices": len(edits.slices),
        "ends": len(edits.ends),
        "pixels drawn": len(edits.painted) + len(edits.erased),
        "calipers moved": len(edits.calipers),
    }
    if made := [f"{name} {count}" for name, count in corrections.items() if count]:
        sentences.append(f"Corrections: {', '.join(made)}.")
    if details.margins:
        spared = ", stopping at the rectum" if details.spare_rectum else ""
        sentences.append(f"Margins: {details.margins}{spared}.")
    for name, structure in findings.other_structures.items():
        if structure.is_proposed:
            sentences.append(f"{name} was proposed from the probe and the gland.")
    return " ".join(sentences)


def _slice_areas(findings: Findings) -> Table:
    """List the gland's area on its transverse slices, or on as many as the page holds."""
    result = findings.result
    spacing = result.scan.spacing
    if result.scan.kind is not Kind.VOLUME or not (result.found and result.view and spacing):
        return Table("", {})
    axis = result.slice_axis
    counts = np.count_nonzero(np.moveaxis(result.mask, axis, 0), axis=(1, 2))
    anatomy = findings.anatomy
    from_base = np.trim_zeros(counts[::-1] if anatomy.directions["base"][axis] > 0 else counts)
    areas_mm2 = from_base * np.prod(np.delete(spacing, axis))
    stride = math.ceil(len(areas_mm2) / MOST_ROWS)
    rows = {
        f"{number * spacing[axis]:.1f} mm": f"{areas_mm2[number]:.0f} mm²"
        for number in range(0, len(areas_mm2), stride)
    }
    return Table(f"Area, from the base{'' if 'base' in anatomy.sources else '?'}", rows)
