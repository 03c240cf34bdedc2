"""The files that a segmentation is saved as, and its row in ``results.csv``."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from napari_trusseg import __version__
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.io.files import stem_of
from napari_trusseg.io.overlay import write_overlay
from napari_trusseg.io.scans import mask_suffix, write_mask
from napari_trusseg.io.table import Row, read_table, write_table
from napari_trusseg.measure.size import Measures
from napari_trusseg.model import Model
from napari_trusseg.result import Result

FORMATS = ("mask", "csv", "png")


def check_formats(formats: Iterable[str]) -> None:
    """Refuse a format that does not exist."""
    for unknown in sorted(set(formats) - set(FORMATS)):
        raise TrussegError(f"There is no format {unknown!r}. Use {', '.join(FORMATS)}.")


def write_result(
    result: Result, source: Path, folder: Path, formats: Sequence[str], overwrite: bool
) -> None:
    """Write a result in `folder`, under names made from that of its `source` file."""
    stem = stem_of(source)
    if "mask" in formats:
        path = folder / f"{stem}_mask{mask_suffix(source, result.scan)}"
        write_mask(path, result.mask, result.scan, overwrite)
    if "csv" in formats:
        rows = ({"row": row, "column": column} for row, column in result.outline.vertices.tolist())
        write_table(folder / f"{stem}_contour.csv", rows, overwrite)
    if "png" in formats:
        write_overlay(folder / f"{stem}_overlay.png", result, overwrite=overwrite)


def result_row(source: Path, outcome: Result | str, model: Model) -> Row:
    """Describe a result, or the reason why there is none."""
    result = outcome if isinstance(outcome, Result) else None
    return {
        "scan": source.name,
        "status": result.status if result else "failed",
        "message": result.message if result else outcome,
        "confidence": round(result.confidence, 3) if result else None,
        **asdict(result.measures if result else Measures()),
        "spacing_source": result.scan.spacing_source if result else None,
        "model": model.fingerprint,
        "version": __version__,
    }


def earlier_rows(path: Path) -> dict[str, Row]:
    """Read an existing ``results.csv`` by scan, so that a later run can add to it."""
    if not path.exists():
        return {}
    with naming(path):
        return {row["scan"]: row for row in read_table(path, ("scan", "status"))}
