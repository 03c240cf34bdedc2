"""``results.csv``: a row for each scan, from any number of runs."""

import hashlib
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import fields
from pathlib import Path

from napari_trusseg import __version__
from napari_trusseg.cohort.folder import Folder
from napari_trusseg.errors import naming
from napari_trusseg.io.files import FileInUseError, stem_of, unused, writing
from napari_trusseg.io.table import Row, printable, read_table, table_bytes, write_table
from napari_trusseg.measure.size import Measures

_COLUMNS = (
    "scan", "status", "message", "confidence", *(field.name for field in fields(Measures)),
    "with_margin_mm2", "with_margin_ml", "spacing_source", "method", "plane", "model", "version",
    "edited", "review", "reader", "review_seconds", "review_edits", "review_comment",
    "excluded_because", "stem",
)  # fmt: skip
_AS_WRITTEN = ".table"
_WAITING = ".waiting-rows"
_NOTHING_LOST = "Nothing is lost: the new rows are added when the table is next written."


def failed_row(name: str, stem: str, reason: str, model: str) -> Row:
    """Describe a scan that has no result."""
    cells = {"scan": name, "status": "failed", "message": reason, "model": model}
    return row_of(cells | {"version": __version__}, stem)


def row_of(cells: Row, stem: str) -> Row:
    """Give some cells all of the table's columns, in their order."""
    return {**dict.fromkeys(_COLUMNS), **cells, "stem": stem}


def with_remark(row: Row, remark: str) -> Row:
    """Put a sentence in front of a row's message."""
    return {**row, "message": f"{remark} {row['message']}".strip()}


def earlier_rows(path: Path) -> dict[str, Row]:
    """Read an existing ``results.csv`` by stem, so that a later run can add to it."""
    if not path.exists():
        return {}
    with naming(path):
        rows = read_table(path, ("scan", "status"))
    return {row.get("stem") or stem_of(Path(row["scan"])): row for row in rows if row["scan"]}


def add_rows(folder: Folder, rows: Iterable[Row]) -> Path | None:
    """Merge `rows` into ``results.csv``. Columns that the user added stay.

    A table that is not as we last wrote it is first copied, and the copy's path is returned. If
    the table cannot be written, the rows wait in a hidden file, and the next call adds them.
    """
    waiting_path = folder.hidden(_WAITING)
    with folder.locked():
        waiting = _merged(earlier_rows(waiting_path), rows)
        write_table(waiting_path, waiting.values())
        try:
            merged = _merged(earlier_rows(folder.table), waiting.values())
            kept = _replace_table(folder, table_bytes(merged.values()))
        except FileInUseError as error:
            raise FileInUseError(f"{error} {_NOTHING_LOST}") from error
        waiting_path.unlink()
    return kept


def _merged(earlier: Mapping[str, Row], rows: Iterable[Row]) -> dict[str, Row]:
    merged = dict(earlier)
    for row in rows:
        stem = printable(str(row["stem"]))
        merged[stem] = {**row, **merged.get(stem, {}), **row}
    return merged


def _replace_table(folder: Folder, content: bytes) -> Path | None:
    """Write the table, and return the copy that is kept of one that was edited."""
    path, as_written = folder.table, folder.hidden(_AS_WRITTEN)
    before = _hash(path.read_bytes()) if path.exists() else ""
    known = as_written.read_text().split() if as_written.exists() else []
    with naming(path):
        kept = None
        if before not in ("", _hash(content), *known):
            kept = shutil.copyfile(path, unused(path.with_stem("results-edited")))
        # Both hashes count, so that a kill between the two writes looks like no edit.
        with writing(as_written) as draft:
            draft.write_bytes(f"{before} {_hash(content)}".encode())
        with writing(path) as draft:
            draft.write_bytes(content)
    return kept


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
