"""Saving findings in some formats, so that all the files appear or none."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from napari_trusseg.errors import naming
from napari_trusseg.exporting import writers
from napari_trusseg.exporting.formats import DERIVED, FORMATS, check_formats
from napari_trusseg.io.files import (
    put_in_place,
    refuse_to_replace,
    require_closed,
    scratch_in,
    stem_of,
)
from napari_trusseg.results.findings import Findings
from napari_trusseg.results.result import Result
from napari_trusseg.results.two_views import TwoViews


def export(
    findings: Findings | Result | TwoViews,
    folder: str | PathLike[str],
    formats: Sequence[str] = ("mask",),
    stem: str | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Write a result's files. Either all are written or none.

    Parameters
    ----------
    findings : Findings, Result or TwoViews
    folder : path
        It is made if need be.
    formats : sequence of str, optional
        Any of ``"mask"``, ``"html"``, ``"pdf"``, ``"png"``, ``"csv"``, ``"stl"``, ``"rtstruct"``,
        ``"seg"``, ``"labels"``, ``"slicer"`` and ``"scan"``.
    stem : str, optional
        What the files' names start with. By default the scan's name.
    overwrite : bool, optional
        Whether to replace a different file of the same name.

    Returns
    -------
    list of Path

    Raises
    ------
    TrussegError
        If a format cannot hold the findings, or a file is in the way.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> result = ts.segment(ts.simulate(0, (192, 256)).scan)
    >>> [path.name for path in ts.export(result, "out", ["html", "png"], stem="p1")]
    ['p1_overlay.png', 'p1_report.html']
    """
    if isinstance(findings, Result):
        findings = Findings(findings)
    folder = Path(folder)
    stem = stem or stem_for(findings)
    check_formats(formats)

    with naming(folder), scratch_in(folder) as scratch:
        for name in formats:
            write_format(name, findings, scratch, stem)
        drafts = sorted(scratch.iterdir())
        if not overwrite:
            _refuse_to_replace_any(drafts, folder)
        require_closed(folder / draft.name for draft in drafts)
        return [put_in_place(draft, folder) for draft in drafts]


def stem_for(findings: Findings | TwoViews) -> str:
    """Return what the names of the files start with by default."""
    if isinstance(findings, TwoViews):
        return f"{stem_for(Findings(findings.transverse))}_two-view"
    return stem_of(Path(findings.result.scan.name)) or "scan"


def export_as(path: Path, findings: Findings, format_name: str) -> list[Path]:
    """Write one format's main file at `path`, and any derived series beside it."""
    stem = stem_of(path)
    main_stem = stem + FORMATS[format_name].endings[0]
    with naming(path), scratch_in(path.parent) as scratch:
        write_format(format_name, findings, scratch, stem)
        (main,) = (draft for draft in scratch.iterdir() if stem_of(draft) == main_stem)
        series = [draft for draft in scratch.iterdir() if draft.is_dir()]
        _refuse_to_replace_any(series, path.parent)
        return [main.replace(path), *(put_in_place(draft, path.parent) for draft in series)]


def write_format(name: str, findings: Findings | TwoViews, folder: Path, stem: str) -> None:
    """Write the files of one format in a `folder` of drafts."""
    wanted = FORMATS[name]
    if isinstance(findings, TwoViews) and not wanted.is_report:
        for plane, part in findings.parts.items():
            write_format(name, part, folder, f"{stem}_{plane}")
        return
    write = getattr(writers, wanted.writer)
    write(findings, writers.Target(wanted, folder, stem))


def is_output(path: Path) -> bool:
    """Tell whether a file is named like an export, or a folder like a derived series."""
    if path.is_dir() and path.name.endswith(DERIVED):
        return True
    return any(stem_of(path).endswith(each.endings) for each in FORMATS.values())


def _refuse_to_replace_any(drafts: Sequence[Path], folder: Path) -> None:
    for draft in drafts:
        with naming(draft.name):
            refuse_to_replace(folder / draft.name, draft)
