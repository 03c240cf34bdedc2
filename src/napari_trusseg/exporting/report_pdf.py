"""The report as one page of A4. Places are in points from its top left corner."""

import re
from collections.abc import Iterator
from datetime import date
from functools import cache
from importlib.metadata import distribution
from io import BytesIO
from itertools import accumulate, groupby, takewhile
from pathlib import Path
from threading import Lock

from reportlab import rl_config
from reportlab.lib.pagesizes import A4
from reportlab.lib.units import mm
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas

from napari_trusseg.exporting.report import SIGNING, Report, Table
from napari_trusseg.io.table import printable
from napari_trusseg.results.verdict import Status

_WIDTH, _HEIGHT = A4
_MARGIN = 12 * mm
_INNER = _WIDTH - 2 * _MARGIN
_PICTURE_HEIGHT = 80 * mm  # at most
_TABLE_WIDTHS = (60 * mm, 72 * mm, 38 * mm)
_GAP = 8 * mm
_LEADING = 1.25
_JPEG_QUALITY = 95
_BLACK, _GREY, _WARNING = "#000000", "#555555", "#b34700"

_PLAIN, _BOLD = "DejaVuSans", "DejaVuSans-Bold"
_FONT_FOLDER = "matplotlib/mpl-data/fonts/ttf"
# PDF readers bring fonts for these scripts. Each has those letters that its encoding has.
_ASIAN_FONTS = {"HeiseiKakuGo-W5": "shift_jis", "STSong-Light": "gbk", "HYGothic-Medium": "cp949"}

_BEYOND_16_BITS = re.compile("[^\0-\uffff]")  # such as emoji, which ReportLab maps wrongly

_ONE_AT_A_TIME = Lock()  # ReportLab's fonts are shared, and are read through one file position


def write_pdf(path: Path, report: Report) -> None:
    """Write the same bytes for the same report."""
    with _ONE_AT_A_TIME:
        page = _Page(path, report.title)
        page.paragraph(report.title, size=14, font=_BOLD)
        page.paragraph(report.people, size=9)
        colour = _WARNING if report.status is Status.REVIEW else _BLACK
        page.paragraph(f"Status: {report.status}. {report.message}", size=9, colour=colour)
        page.picture(report)
        page.tables(report.tables)
        for text in report.method:
            page.paragraph(text, size=7.5, colour=_GREY)
        page.signing()
        page.canvas.save()


class _Page:
    """Fills a sheet from the top."""

    def __init__(self, path: Path, title: str) -> None:
        rl_config.useA85 = False  # or it would spell the picture out in ASCII, which is slow
        self.canvas = Canvas(str(path), A4, invariant=True)
        self.canvas.setTitle(printable(title))
        self.canvas.setAuthor("")
        # The day that the page states, in place of the year 2000 that `invariant` gives.
        self.canvas.setDateFormatter(lambda *_: f"D:{date.today():%Y%m%d}")
        self._top: float = _MARGIN

    def paragraph(self, text: str, size: float, font: str = _PLAIN, colour: str = _BLACK) -> None:
        for line in _wrapped(printable(text), size, font):
            self._top += _LEADING * size
            self._text(_MARGIN, self._top, line, size, font, colour)
        self._top += 2 * mm

    def picture(self, report: Report) -> None:
        picture = report.picture
        height = min(_PICTURE_HEIGHT, _INNER * picture.height / picture.width)
        width = height * picture.width / picture.height
        self._top += height
        jpeg = BytesIO()  # which ReportLab takes as it is. Its own packing takes ten times as long.
        picture.save(jpeg, "JPEG", quality=_JPEG_QUALITY, subsampling="4:4:4")
        self.canvas.drawImage(ImageReader(jpeg), _MARGIN, _HEIGHT - self._top, width, height)
        self._top += _GAP

    def tables(self, tables: list[Table], size: float = 8.5) -> None:
        pitch = _LEADING * size
        left: float = _MARGIN
        for table, width in zip(tables, _TABLE_WIDTHS, strict=False):
            self._text(left, self._top, table.title, size, _BOLD)
            for number, (name, text) in enumerate(table.rows.items(), 1):
                top = self._top + 1 * mm + number * pitch
                indent = 0.0
                if colour := table.colours.get(name):
                    self._text(left, top, "■", size, colour=colour)
                    indent = pitch
                # A long name is set smaller, to keep its one line.
                fitting = min(size, (width - indent) / _width_of(f"{name}  {text}", size=1))
                self._text(left + indent, top, name, fitting, colour=_GREY)
                self._text(left + width - _width_of(text, fitting), top, text, fitting)
            left += width + _GAP
        self._top += max(len(table.rows) for table in tables) * pitch + _GAP / 2

    def signing(self) -> None:
        bottom = _MARGIN + 4 * mm
        pitch = (_INNER + _GAP) / len(SIGNING)
        self.canvas.setLineWidth(0.6)
        for number, title in enumerate(SIGNING):
            left = _MARGIN + number * pitch
            self.canvas.line(left, bottom, left + pitch - _GAP, bottom)
            self._text(left, _HEIGHT - _MARGIN, title, size=8)

    def _text(
        self,
        left: float,
        top: float,
        text: str,
        size: float,
        font: str = _PLAIN,
        colour: str = _BLACK,
    ) -> None:
        line = self.canvas.beginText(left, _HEIGHT - top)
        line.setFillColor(colour)
        for its_font, run in _runs(printable(text), font):
            line.setFont(its_font, size)
            line.textOut(run)
        self.canvas.drawText(line)


def _wrapped(text: str, size: float, font: str) -> Iterator[str]:
    """Break text into lines that fit the page: at a space, or within a word if there is none."""
    while text:
        widths = accumulate(_width_of(letter, size, font) for letter in text)
        fitting = len(list(takewhile(lambda width: width <= _INNER, widths)))
        last_space = text.rfind(" ", 1, fitting + 1)
        end = last_space if fitting < len(text) and last_space > 0 else fitting
        yield text[:end]
        text = text[end:].lstrip()


def _width_of(text: str, size: float, font: str = _PLAIN) -> float:
    return sum(pdfmetrics.stringWidth(run, its_font, size) for its_font, run in _runs(text, font))


def _runs(text: str, font: str) -> Iterator[tuple[str, str]]:
    """Cut text into runs, each with a font that has its letters."""
    text = _BEYOND_16_BITS.sub("\N{REPLACEMENT CHARACTER}", text)
    for its_font, letters in groupby(text, lambda letter: _font_for(letter, font)):
        yield its_font, "".join(letters)


@cache
def _font_for(letter: str, font: str) -> str:
    if ord(letter) not in _embedded(font).face.charToGlyph:
        for name, encoding in _ASIAN_FONTS.items():
            if letter.encode(encoding, errors="ignore"):
                pdfmetrics.registerFont(UnicodeCIDFont(name))
                return name
    return font


@cache
def _embedded(name: str) -> TTFont:
    """Load one of matplotlib's fonts, without importing matplotlib, which is slow."""
    font = TTFont(name, str(distribution("matplotlib").locate_file(f"{_FONT_FOLDER}/{name}.ttf")))
    pdfmetrics.registerFont(font)
    return font
