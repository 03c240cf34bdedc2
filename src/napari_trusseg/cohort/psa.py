"""The table of PSA values that a cohort may come with."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.io.dataset import listed_key
from napari_trusseg.io.sources import Source
from napari_trusseg.io.table import read_table
from napari_trusseg.measure.size import parse_psa

_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}\b")


@dataclass(frozen=True)
class PsaValues:
    """The PSA of each stem that has one, and for those whose cell is unusable the `problems`."""

    values: dict[str, float] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)


def read_psa(path: Path, sources: Mapping[str, Source]) -> PsaValues:
    """Read the columns ``scan`` and ``psa``. A row with a folder fits only scans in that folder.

    A cell such as ``NA`` or ``<0.1`` affects its own scan alone.
    """
    with naming(path):
        rows = read_table(path, ("scan", "psa"))
    cells = defaultdict(list)
    for row in rows:
        if row["scan"] and row["psa"]:
            folder = PureWindowsPath(row["scan"]).parent.name.casefold()
            cells[folder, listed_key(row["scan"])].append(row["psa"])
    has_decimal_commas = any(re.search(r"\d,\d", row["psa"]) for row in rows)

    found = PsaValues()
    for stem, source in sources.items():
        folder = source.path.absolute().parent.name.casefold()
        own = cells.get((folder, listed_key(source.stem))) or cells.get(("", listed_key(stem)))
        try:
            if own:
                found.values[stem] = _one_value(own, has_decimal_commas)
        except TrussegError as error:
            found.problems[stem] = str(error)
    return found


def _one_value(cells: list[str], has_decimal_commas: bool) -> float:
    for cell in cells:
        if has_decimal_commas and _THOUSANDS.match(cell):
            raise TrussegError(f"The point in the PSA {cell} may mark thousands. Leave it out.")
    values = set(map(parse_psa, cells))
    if len(values) > 1:
        raise TrussegError("The scan is listed with two values of its PSA.")
    return values.pop()
