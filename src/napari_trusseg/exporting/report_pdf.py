"""The report as one page of A4. All lengths here are mm from its top left corner."""

import textwrap
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from napari_trusseg.exporting.report import SIGNING, Report, Table
from napari_trusseg.io.table import printable
from napari_trusseg.results.verdict import Status

_WIDTH, _HEIGHT = 210, 297
_MARGIN = 12
_INNER = _WIDTH - 2 * _MARGIN
_PICTURE_HEIGHT = 80  # at most
_TABLE_WIDTHS = (60, 72, 38)
_GAP = 8
_MM_A_POINT = 25.4 / 72
_LEADING = 1.25
_LETTER_WIDTH = 0.58  # of the font's size, on average
_GREY = "#555555"
_WARNING = "#b34700"


def write_pdf(path: Path, report: Report) -> None:
    """Write the same bytes for the same report."""
    page = _Page()
    page.paragraph(report.title, size=14, weight="bold")
    page.paragraph(report.people, size=9)
    colour = _WARNING if report.status is Status.REVIEW else "black"
    page.paragraph(f"Status: {report.status}. {report.message}", size=9, color=colour)
    page.picture(report)
    page.tables(report.tables)
    for text in report.method:
        page.paragraph(text, size=7.5, color=_GREY)
    page.signing()
    with matplotlib.rc_context({"pdf.fonttype": 42}):  # so that the text can be searched and copied
        page.figure.savefig(path, format="pdf", metadata={"CreationDate": None})


class _Page:
    """Fills a sheet from the top."""

    def __init__(self) -> None:
        self.figure = Figure(figsize=(_WIDTH / 25.4, _HEIGHT / 25.4), facecolor="white")
        self._top: float = _MARGIN

    def paragraph(self, text: str, size: float, **look: Any) -> None:
        letters = int(_INNER / (_LETTER_WIDTH * size * _MM_A_POINT))
        for line in textwrap.wrap(text, letters):
            self._top += _LEADING * size * _MM_A_POINT
            self._text(_MARGIN, self._top, line, size, **look)
        self._top += 2

    def picture(self, report: Report) -> None:
        picture = report.picture
        height = min(_PICTURE_HEIGHT, _INNER * picture.height / picture.width)
        width = height * picture.width / picture.height
        self._top += height
        place = (_MARGIN / _WIDTH, 1 - self._top / _HEIGHT, width / _WIDTH, height / _HEIGHT)
        axes = self.figure.add_axes(place)
        axes.imshow(picture, interpolation="none")
        axes.set_axis_off()
        self._top += _GAP

    def tables(self, tables: list[Table], size: float = 8.5) -> None:
        pitch = _LEADING * size * _MM_A_POINT
        left: float = _MARGIN
        for table, width in zip(tables, _TABLE_WIDTHS, strict=False):
            self._text(left, self._top, table.title, size, weight="bold")
            for number, (name, text) in enumerate(table.rows.items(), 1):
                top = self._top + 1 + number * pitch
                indent = 0.0
                if colour := table.colours.get(name):
                    self._text(left, top, "■", size, color=colour)
                    indent = pitch
                # A long name is set smaller, to keep its one line.
                fitting = (width - indent) / (_LETTER_WIDTH * _MM_A_POINT * len(f"{name}  {text}"))
                self._text(left + indent, top, name, min(size, fitting), color=_GREY)
                self._text(left + width, top, text, min(size, fitting), ha="right")
            left += width + _GAP
        self._top += max(len(table.rows) for table in tables) * pitch + _GAP / 2

    def signing(self) -> None:
        top = _HEIGHT - _MARGIN - 4
        pitch = (_INNER + _GAP) / len(SIGNING)
        for number, title in enumerate(SIGNING):
            left = _MARGIN + number * pitch
            ends = [left / _WIDTH, (left + pitch - _GAP) / _WIDTH]
            self.figure.add_artist(Line2D(ends, [1 - top / _HEIGHT] * 2, color="black", lw=0.6))
            self._text(left, top + 4, title, size=8)

    def _text(self, left: float, top: float, text: str, size: float, **look: Any) -> None:
        place = left / _WIDTH, 1 - top / _HEIGHT
        self.figure.text(*place, printable(text), size=size, parse_math=False, usetex=False, **look)
