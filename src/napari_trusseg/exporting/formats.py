"""The formats that findings are saved in, and the names of their files."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

from napari_trusseg.errors import TrussegError, naming, quietly
from napari_trusseg.exporting.contours import write_contours, write_vertices
from napari_trusseg.exporting.dicom.referenced import referenced_images
from napari_trusseg.exporting.dicom.rtstruct import write_rtstruct
from napari_trusseg.exporting.dicom.seg import write_seg
from napari_trusseg.exporting.overlay import draw_overlay
from napari_trusseg.exporting.report import write_report
from napari_trusseg.io.files import put_in_place, refuse_to_replace, scratch_in, stem_of
from napari_trusseg.io.masks import mask_suffix, write_mask
from napari_trusseg.io.stl import write_stl
from napari_trusseg.results.findings import Findings
from napari_trusseg.results.result import Result

FORMATS = {
    "mask": ("_mask", "_margin_mask"),
    "csv": ("_contour", "_slices"),
    "stl": ("_surface", "_margin_surface"),
    "png": ("_overlay",),
    "html": ("_report",),
    "seg": ("_seg",),
    "rtstruct": ("_rtstruct",),
}
"""How the stems of each format's files end."""

DERIVED = "_images"
"""The same for the folder of a derived DICOM series."""


class UnsuitableError(TrussegError):
    """One format cannot hold these findings, though others can."""


def export(
    findings: Findings | Result,
    folder: str | PathLike[str],
    formats: Sequence[str] = ("mask",),
    stem: str | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Write files whose names start with `stem`, by default the scan's. Return their paths.

    Either all are written or none. Without `overwrite`, a different file that is there is kept,
    and that is an error.
    """
    findings, folder = (
        Findings(findings) if isinstance(findings, Result) else findings,
        Path(folder),
    )
    stem = stem or stem_of(Path(findings.result.scan.name)) or "scan"
    check_formats(formats)
    with naming(folder), scratch_in(folder) as drafts:
        for kind in formats:
            write_format(kind, findings, drafts, stem)
        files = sorted(drafts.iterdir())
        for draft in [] if overwrite else files:
            with naming(draft.name):
                refuse_to_replace(folder / draft.name, draft)
        return [put_in_place(draft, folder) for draft in files]


def export_as(path: Path, findings: Findings, kind: str) -> list[Path]:
    """Write one format's main file at `path`, and any derived series beside it."""
    stem, main = stem_of(path), FORMATS[kind][-1 if kind == "csv" else 0]
    with naming(path), scratch_in(path.parent) as drafts:
        write_format(kind, findings, drafts, stem)
        series = [draft for draft in drafts.iterdir() if draft.is_dir()]
        for draft in series:
            with naming(draft.name):
                refuse_to_replace(path.parent / draft.name, draft)
        (draft,) = (draft for draft in drafts.iterdir() if stem_of(draft) == stem + main)
        return [draft.replace(path), *(put_in_place(each, path.parent) for each in series)]


def check_formats(formats: Iterable[str]) -> None:
    """Refuse a format that does not exist."""
    for unknown in sorted(set(formats) - set(FORMATS)):
        raise TrussegError(f"There is no format {unknown!r}. Use {', '.join(FORMATS)}.")


def is_output(path: Path) -> bool:
    """Tell whether a file is named like an export, or lies in a derived series."""
    endings = tuple(ending for endings in FORMATS.values() for ending in endings)
    return stem_of(path).endswith(endings) or (path.is_dir() and path.name.endswith(DERIVED))


def write_format(kind: str, findings: Findings, folder: Path, stem: str) -> None:
    """Write the files of one format in a `folder` of drafts."""
    result, scan, margin = findings.result, findings.result.scan, findings.expanded
    names = [stem + ending for ending in FORMATS[kind]]
    masks = [(n, m) for n, m in zip(names, (result.mask, margin), strict=False) if m is not None]
    if kind == "mask":
        for name, mask in masks:
            write_mask(folder / f"{name}{mask_suffix(scan)}", mask, scan)
    elif kind == "csv":
        write_vertices(folder / f"{names[0]}.csv", result)
        write_contours(folder / f"{names[1]}.csv", findings)
    elif kind == "png":
        draw_overlay(result, margin=margin).save(folder / f"{names[0]}.png")
    elif kind == "html":
        write_report(folder / f"{names[0]}.html", findings)
    else:
        try:
            if not result.mask.any():
                raise TrussegError("The mask is empty.")
            if kind == "stl":
                for name, mask in masks:
                    write_stl(folder / f"{name}.stl", mask, scan)
            else:
                _write_dicom(kind, findings, folder / f"{names[0]}.dcm", folder / (stem + DERIVED))
        except TrussegError as error:
            raise UnsuitableError(f"No {kind} was written. {error}") from error


def _write_dicom(kind: str, findings: Findings, path: Path, series: Path) -> None:
    with quietly():
        images = referenced_images(findings, placed=kind == "rtstruct")
        write = write_seg if kind == "seg" else write_rtstruct
        write(path, findings, images)
        if images.derived and not series.exists():
            images.save(series)
