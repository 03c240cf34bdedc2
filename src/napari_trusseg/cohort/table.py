"""``results.csv``, and the table of PSA values that a cohort may come with."""

import re
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path, PureWindowsPath

from napari_trusseg import __version__
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.io.dataset import listed_key
from napari_trusseg.io.files import scratch_in, stem_of, unused
from napari_trusseg.io.sources import Source
from napari_trusseg.io.table import Row, read_table, write_table
from napari_trusseg.measure.size import Measures, parse_psa


def failed_row(name: str, stem: str, reason: str, model: str) -> Row:
    """Describe a scan that has no result."""
    row = {"scan": name, "status": "failed", "message": reason, "confidence": None}
    return (
        row
        | asdict(Measures())
        | {"spacing_source": None, "model": model, "version": __version__, "stem": stem}
    )


def earlier_rows(path: Path) -> dict[str, Row]:
    """Read an existing ``results.csv`` by stem, so that a later run can add to it."""
    if not path.exists():
        return {}
    with naming(path):
        rows = read_table(path, ("scan", "status"))
    return {row.get("stem") or stem_of(Path(row["scan"])): row for row in rows if row["scan"]}


def add_rows(path: Path, rows: Iterable[Row], written: Iterable[Row] = ()) -> Path | None:
    """Merge `rows` into ``results.csv``.

    If the user changed the table in a way that rewriting it would lose, their file is first
    renamed, and its new path is returned. A changed cell shows against the rows that were
    `written` for these scans before.
    """
    merged, kept = earlier_rows(path), None
    ours = {row.get("stem"): row for row in written}
    with naming(path), scratch_in(path.parent) as scratch:
        unedited = ({**row, **ours.get(stem, {})} for stem, row in merged.items())
        write_table(scratch / path.name, unedited)
        if path.exists() and (scratch / path.name).read_bytes() != path.read_bytes():
            kept = path.rename(unused(path.with_stem("results-edited")))
    for row in rows:
        before = merged.get(str(row["stem"]), {"status": "failed"})
        # A failure leaves any earlier files in place, and so the row that describes them.
        if row["status"] != "failed" or before["status"] == "failed":
            merged[str(row["stem"])] = {**row, **before, **row}
    write_table(path, merged.values())
    return kept


def read_psa(path: Path, sources: dict[str, Source]) -> dict[str, float]:
    """Return the PSA of each stem that has one. A row with a folder fits only scans in that."""
    listed, values = _listed_psa(path), {}
    for stem, source in sources.items():
        folder = source.path.absolute().parent.name.casefold()
        if psa := listed.get((folder, listed_key(source.stem)), listed.get(("", listed_key(stem)))):
            values[stem] = psa
    return values


def _listed_psa(path: Path) -> dict[tuple[str, str], float]:
    """Read the columns ``scan`` and ``psa``, by folder and `listed_key`. A cell may be empty."""
    values: dict[tuple[str, str], float] = {}
    with naming(path):
        rows = read_table(path, ("scan", "psa"))
        commas = any("," in row["psa"] for row in rows)
        for row in rows:
            with naming(row["scan"]):
                if commas and re.match(r"[1-9]\d{0,2}\.\d{3}\b", row["psa"]):
                    raise TrussegError(
                        f"The point in {row['psa']} may mark thousands. Leave it out."
                    )
                if row["scan"] and row["psa"]:
                    psa = parse_psa(row["psa"])
                    folder = PureWindowsPath(row["scan"]).parent.name.casefold()
                    if values.setdefault((folder, listed_key(row["scan"])), psa) != psa:
                        raise TrussegError("This scan is listed with two values.")
    return values
