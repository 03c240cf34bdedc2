"""Tables, as spreadsheets save them and safe for spreadsheets to open."""

import csv
import io
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.io.files import require_content, suffix_of, writing

Row = Mapping[str, object]
Lines = list[list[str]]

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")

_LARGEST_BYTES = 32 * 2**20
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_DELIMITERS = ",;\t|"
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def write_table(path: Path, rows: Iterable[Row]) -> None:
    """Write rows as CSV, under the columns of all of them. None is an empty cell."""
    content = table_bytes(rows)
    with naming(path), writing(path) as draft:
        draft.write_bytes(content)


def table_bytes(rows: Iterable[Row]) -> bytes:
    """Return what `write_table` writes."""
    rows = list(rows)
    columns = list(dict.fromkeys(column for row in rows for column in row))
    text = io.StringIO()
    writer = csv.DictWriter(text, columns)
    writer.writeheader()
    writer.writerows({column: _cell(value) for column, value in row.items()} for row in rows)
    return printable(text.getvalue()).encode()


def printable(text: str) -> str:
    """Spell out the undecodable bytes that a file's name can hold."""
    return text.encode(errors="backslashreplace").decode()


def read_table(path: Path, required: Sequence[str]) -> list[dict[str, str]]:
    """Read the rows under the first line that names the `required` columns, in any letter case."""
    require_content(path)
    _check_size(path.stat().st_size)
    readings = _sheets(path) if suffix_of(path) in WORKBOOK_SUFFIXES else _splittings(path)
    for lines, commas_part_cells in readings:
        for number, line in enumerate(lines, 1):
            header = [cell.lower() for cell in line]
            if set(required) <= set(header):
                _require_once(required, header)
                if commas_part_cells:
                    _require_no_more_cells(lines, number)
                return [_row(header, row) for row in lines[number:] if any(row) and row != line]
    raise TrussegError(f"The table needs a header with the columns {' and '.join(required)}.")


def _splittings(path: Path) -> Iterator[tuple[Lines, bool]]:
    """Yield a text's lines as each delimiter splits them, and whether that is the comma."""
    from charset_normalizer import from_bytes

    text = from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS).best()
    if text is None:
        raise TrussegError("The table's text cannot be read. Save it as CSV UTF-8, or as .xlsx.")
    for delimiter in _DELIMITERS:
        lines = io.StringIO(str(text), newline=None)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        try:
            yield [[cell.strip() for cell in line] for line in reader], delimiter == ","
        except csv.Error as error:
            raise TrussegError(f"Line {reader.line_num} cannot be read: {error}.") from error


def _sheets(path: Path) -> Iterator[tuple[Lines, bool]]:
    """Yield the lines of each sheet of a workbook."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                _check_size(sum(member.file_size for member in archive.infolist()))
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        for name in workbook.sheet_names:
            rows = workbook.get_sheet_by_name(name).to_python()
            yield [[_text(value) for value in row] for row in rows], False
    except (CalamineError, zipfile.BadZipFile) as error:
        raise TrussegError("The workbook is damaged or has a password. Save it again.") from error


def _text(value: object) -> str:
    """Write a workbook's cell as it shows. Every number there is a float."""
    return f"{value:.15g}" if isinstance(value, float) else str(value).strip()


def _check_size(size: int) -> None:
    if size > _LARGEST_BYTES:
        raise TrussegError(f"The table is over {_LARGEST_BYTES >> 20} MB, the limit.")


def _require_once(required: Sequence[str], header: list[str]) -> None:
    for column in required:
        if header.count(column) > 1:
            raise TrussegError(f"The table has two columns named {column}. Rename one.")


def _require_no_more_cells(lines: Lines, header_number: int) -> None:
    width = len(lines[header_number - 1])
    for number, cells in enumerate(lines[header_number:], header_number + 1):
        if any(cells[width:]):
            raise TrussegError(
                f"Row {number} has more cells than the header. Use decimal points, and put text "
                "that has a comma in quotes."
            )


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.6g}"
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def _row(header: list[str], cells: list[str]) -> dict[str, str]:
    """Pair cells with their columns, undoing the quote that `_cell` puts before a formula."""
    cells = [c[1:] if c[:1] == "'" and c[1:].startswith(_FORMULA_STARTS) else c for c in cells]
    return dict(zip(header, cells + [""] * len(header), strict=False))
