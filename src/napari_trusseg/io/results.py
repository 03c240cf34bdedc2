"""The files that a segmentation is saved as, and its row in ``results.csv``."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from napari_trusseg import __version__
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.io.files import refuse_to_replace, scratch_in, stem_of, unused
from napari_trusseg.io.overlay import write_overlay
from napari_trusseg.io.scans import mask_suffix, write_mask
from napari_trusseg.io.table import Row, read_table, write_table
from napari_trusseg.measure.size import Measures
from napari_trusseg.model import Model
from napari_trusseg.result import Result

FORMATS = ("mask", "csv", "png")
_AXES = {
    "frame": ("row", "column"),
    "cine": ("frame", "row", "column"),
    "volume": ("slice", "row", "column"),
}


def check_formats(formats: Iterable[str]) -> None:
    """Refuse a format that does not exist."""
    for unknown in sorted(set(formats) - set(FORMATS)):
        raise TrussegError(f"There is no format {unknown!r}. Use {', '.join(FORMATS)}.")


def write_result(
    result: Result, source: Path, folder: Path, formats: Sequence[str], overwrite: bool
) -> None:
    """Write a result in `folder`, under names made from that of its `source` file.

    A scan's files always belong to one result. So any that an earlier run left are written too,
    and nothing is moved into place until all can be.
    """
    stem, axes = stem_of(source), _AXES[result.scan.kind]
    vertices = (dict(zip(axes, vertex, strict=True)) for vertex in result.outline.vertices.tolist())
    writers: dict[str, tuple[str, Callable[[Path], None]]] = {
        "mask": (
            f"{stem}_mask{mask_suffix(source, result.scan)}",
            lambda path: write_mask(path, result.mask, result.scan),
        ),
        "csv": (f"{stem}_contour.csv", lambda path: write_table(path, vertices)),
        "png": (f"{stem}_overlay.png", lambda path: write_overlay(path, result)),
    }
    with naming(stem), scratch_in(folder) as drafts:
        for kind, (name, write) in writers.items():
            if kind in formats or (folder / name).exists():
                write(drafts / name)
                if not overwrite:
                    with naming(name):
                        refuse_to_replace(folder / name, drafts / name)
        for draft in list(drafts.iterdir()):
            draft.replace(folder / draft.name)


def is_output(path: Path) -> bool:
    """Tell whether a file is named like one that `write_result` writes."""
    return stem_of(path).endswith(("_mask", "_overlay"))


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
        return {row["scan"]: row for row in read_table(path, ("scan", "status")) if row["scan"]}


def add_rows(path: Path, rows: Iterable[Row]) -> Path | None:
    """Merge `rows` into ``results.csv``.

    If the user changed the table in a way that rewriting it would lose, their file is first
    renamed, and its new path is returned.
    """
    merged, kept = earlier_rows(path), None
    with naming(path), scratch_in(path.parent) as scratch:
        write_table(scratch / path.name, merged.values())
        if path.exists() and (scratch / path.name).read_bytes() != path.read_bytes():
            kept = path.rename(unused(path.with_stem("results-edited")))
    for row in rows:
        before = merged.get(str(row["scan"]), {"status": "failed"})
        # A failure leaves any earlier files in place, and so the row that describes them.
        if row["status"] != "failed" or before["status"] == "failed":
            merged[str(row["scan"])] = {**row, **before, **row}
    write_table(path, merged.values())
    return kept
