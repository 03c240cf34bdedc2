"""CSV tables, as spreadsheets save them and safe for spreadsheets to open."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.io.files import require_content, writing

Row = Mapping[str, object]

_LARGEST_BYTES = 32 * 2**20
_DELIMITERS = ",;\t|"
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def write_table(path: Path, rows: Iterable[Row]) -> None:
    """Write rows under the columns of all of them. None is an empty cell."""
    rows = list(rows)
    columns = list(dict.fromkeys(column for row in rows for column in row))
    with (
        naming(path),
        writing(path) as draft,
        draft.open("w", newline="", encoding="utf-8", errors="surrogateescape") as file,
    ):
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        writer.writerows({column: _cell(value) for column, value in row.items()} for row in rows)


def read_table(path: Path, required: Sequence[str]) -> list[dict[str, str]]:
    """Read the rows under the first line that names the `required` columns, in any letter case."""
    require_content(path)
    if path.stat().st_size > _LARGEST_BYTES:
        raise TrussegError(f"The table is over {_LARGEST_BYTES >> 20} MB, the limit.")
    # Bytes of another encoding stay distinct, which is all that a patient's name must be.
    text = path.read_text("utf-8-sig", errors="surrogateescape")
    for delimiter in _DELIMITERS:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            lines = [[cell.strip() for cell in line] for line in reader]
        except csv.Error as error:
            raise TrussegError(f"Line {reader.line_num} cannot be read: {error}.") from error
        for number, line in enumerate(lines, 1):
            header = [cell.lower() for cell in line]
            if set(required) <= set(header):
                for twice in (column for column in required if header.count(column) > 1):
                    raise TrussegError(f"The table has two columns named {twice}. Rename one.")
                for late, cells in enumerate(lines[number:], number + 1):
                    if delimiter == "," and any(cells[len(header) :]):
                        raise TrussegError(
                            f"Row {late} has more cells than the header. Use decimal points, and "
                            "put text that has a comma in quotes."
                        )
                return [
                    _row(header, cells) for cells in lines[number:] if any(cells) and cells != line
                ]
    raise TrussegError(
        f"The table needs a header with the columns {' and '.join(required)}, and to be saved "
        "as CSV UTF-8."
    )


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.6g}"
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def _row(header: list[str], cells: list[str]) -> dict[str, str]:
    """Pair cells with their columns, undoing the quote that `_cell` puts before a formula."""
    cells = [c[1:] if c[:1] == "'" and c[1:].startswith(_FORMULA_STARTS) else c for c in cells]
    return dict(zip(header, cells + [""] * len(header), strict=False))
