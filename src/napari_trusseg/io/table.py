"""Tables, as spreadsheets save them and safe for spreadsheets to open."""

import csv
import io
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.io.files import in_use, require_content, suffix_of, writing
from napari_trusseg.numerics.arrays import Array

Row = Mapping[str, object]
Lines = list[list[str]]

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")

_LARGEST_BYTES = 32 * 2**20
_OTHER_ENCODINGS = ["utf_16", "utf_16_le", "cp1252"]  # besides UTF-8
_DELIMITERS = ",;\t|"

# A spreadsheet runs a cell that starts so as a formula, unless a quote stands before it.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def write_table(path: Path, rows: Iterable[Row]) -> None:
    """Write rows as CSV, under the columns of all of them. None is an empty cell."""
    content = table_bytes(rows)
    with naming(path), writing(path) as draft:
        draft.write_bytes(content)


def write_numbers(path: Path, columns: Sequence[str], blocks: Sequence[tuple[Row, Array]]) -> None:
    """Do as `write_table`, far faster, for blocks of numbers (n, columns) after the same cells.

    Those first cells must have no line break.
    """
    blanks = dict.fromkeys(columns, "")
    header, *lines = table_bytes({**cells, **blanks} for cells, _ in blocks).splitlines(True)
    empty_cells = b"," * len(columns) + b"\r\n"
    number_cells = b",%.6g" * len(columns) + b"\r\n"
    with naming(path), writing(path) as draft, draft.open("wb") as file:
        file.write(header)
        for line, (_, numbers) in zip(lines, blocks, strict=True):
            template = line.removesuffix(empty_cells).replace(b"%", b"%%") + number_cells
            file.write(template * len(numbers) % tuple(numbers.ravel().tolist()))


def table_bytes(rows: Iterable[Row]) -> bytes:
    """Return what `write_table` writes."""
    rows = list(rows)
    columns = list(dict.fromkeys(column for row in rows for column in row))
    text = io.StringIO()
    writer = csv.DictWriter(text, columns)
    writer.writeheader()
    for row in rows:
        writer.writerow({column: _written_cell(value) for column, value in row.items()})
    content = printable(text.getvalue())
    # Excel takes a file for UTF-8 only after a byte order mark, which some other programs take for
    # a part of the first column's name. ASCII is right in both without one.
    return content.encode("ascii" if content.isascii() else "utf-8-sig")


def printable(text: str) -> str:
    """Spell out the undecodable bytes that a file's name can hold."""
    return text.encode(errors="backslashreplace").decode()


def read_table(path: Path, required: Sequence[str]) -> list[dict[str, str]]:
    """Read the rows under the first line that names the `required` columns, in any letter case."""
    require_content(path)
    _check_size(path.stat().st_size)
    readings = _sheets(path) if suffix_of(path) in WORKBOOK_SUFFIXES else _splittings(path)
    for lines, is_comma_separated in readings:
        for number, line in enumerate(lines, start=1):
            header = [cell.lower() for cell in line]
            if not set(required) <= set(header):
                continue
            _require_once(required, header)
            if is_comma_separated:  # where a decimal comma would shift the cells after it
                _require_no_more_cells(lines, number)
            # Tables that were pasted together repeat their header.
            return [_row(header, cells) for cells in lines[number:] if any(cells) and cells != line]
    raise TrussegError(f"The table needs a header with the columns {' and '.join(required)}.")


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except PermissionError as error:
        raise in_use(path) from error


def _decoded(content: bytes) -> str:
    """Return a file's text. Valid UTF-8 is read as that, and only the rest needs a guess."""
    if b"\0" not in content:  # UTF-16 is full of zero bytes, which UTF-8 would accept too
        with suppress(UnicodeDecodeError):
            return content.decode("utf-8-sig")

    from charset_normalizer import from_bytes

    guess = from_bytes(content, cp_isolation=_OTHER_ENCODINGS).best()
    if guess is None:
        raise TrussegError("The table's text cannot be read. Save it as CSV UTF-8, or as .xlsx.")
    return str(guess)


def _splittings(path: Path) -> Iterator[tuple[Lines, bool]]:
    """Yield a text's lines as each delimiter splits them, and whether that is the comma."""
    text = _decoded(_content(path))
    for delimiter in _DELIMITERS:
        stream = io.StringIO(text, newline=None)
        reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True)
        try:
            lines = [[cell.strip() for cell in line] for line in reader]
        except csv.Error as error:
            raise TrussegError(f"Line {reader.line_num} cannot be read: {error}.") from error
        yield lines, delimiter == ","


def _sheets(path: Path) -> Iterator[tuple[Lines, bool]]:
    """Yield the lines of each sheet of a workbook, and False as no comma separates its cells."""
    from python_calamine import CalamineError, CalamineWorkbook

    content = _content(path)
    try:
        if zipfile.is_zipfile(io.BytesIO(content)):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                _check_size(sum(member.file_size for member in archive.infolist()))
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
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
    for number, cells in enumerate(lines[header_number:], start=header_number + 1):
        if any(cells[width:]):
            raise TrussegError(
                f"Row {number} has more cells than the header. Use decimal points, and put text "
                "that has a comma in quotes."
            )


def _written_cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value


def _read_cell(cell: str) -> str:
    """Remove the quote that `_written_cell` puts before a formula."""
    is_quoted = cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS)
    return cell[1:] if is_quoted else cell


def _row(header: list[str], cells: list[str]) -> dict[str, str]:
    """Pair cells with their columns. Those that a short line lacks are empty."""
    padded = [*map(_read_cell, cells), *[""] * len(header)]
    return dict(zip(header, padded, strict=False))
