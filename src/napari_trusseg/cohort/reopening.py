"""Bringing back a case of an output folder, with all that the user did to it."""

from dataclasses import replace

import numpy as np

from napari_trusseg.cohort.folder import Folder
from napari_trusseg.cohort.record import Record
from napari_trusseg.cohort.saved_outline import read_saved_outline, restored
from napari_trusseg.cohort.saving import mask_file_of, remaker_of, take_over_mask
from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.io.masks import read_mask
from napari_trusseg.io.scans import read_source
from napari_trusseg.io.sources import Source
from napari_trusseg.probe.hints import Hints
from napari_trusseg.results.findings import Findings
from napari_trusseg.results.result import Result
from napari_trusseg.results.structures import Structure


def reopen(folder: Folder, record: Record) -> tuple[Record, Findings]:
    """Bring back a scan's result, and all that the user did to it.

    Changes that they made to its mask file in another program are saved as painting.
    """
    scan = _read_scan(folder, record)
    result, others = _saved_result(folder, record, scan)
    findings = Findings(result, record.recipe.details, others)

    file = mask_file_of(folder, record, scan)
    if file.name in record.files and file.exists() and file.name not in folder.untouched(record):
        findings = replace(findings, result=result.with_mask(read_mask(file, scan=scan)))
        record = take_over_mask(folder, record, findings, file)
    return record, findings


def reopen_latest(folder: Folder, listed: Record) -> tuple[Record, Findings]:
    """Do `reopen` on a case as it is now, which may have changed since it was listed."""
    return reopen(folder, folder.record(listed.stem) or listed)


def _read_scan(folder: Folder, record: Record) -> Scan:
    source = folder.source_of(record)
    if not folder.has_scan(record):
        raise TrussegError(
            f"{record.name}: The scan has moved or changed since it was segmented. Put it "
            "back, or segment it into this folder again."
        )
    scan = read_source(source, record.recipe.given)
    _require_same_sweep(folder, record, scan, source)
    was_volume = record.row.get("volume_voxels")
    if was_volume and scan.kind is Kind.CINE and not record.recipe.given.cine:
        # Format 1 took some loops for volumes, and its outline is a surface.
        return replace(scan, geometry=scan.geometry.as_volume())
    return scan


def _require_same_sweep(folder: Folder, record: Record, scan: Scan, source: Source) -> None:
    """Refuse to lay a saved outline on voxels that other angles or another spacing give."""
    saved = folder.record(record.stem) or record
    was_sweep = saved.recipe.given.sweep is not None
    if not (was_sweep or scan.geometry.swept) or saved.recipe.given == record.recipe.given:
        return
    if not np.array_equal(read_source(source, saved.recipe.given).pixels, scan.pixels):
        raise TrussegError(
            f"{record.name}: Its outline was made with other options for the sweep, and was "
            "kept. Write somewhere else, or pass --overwrite."
        )


def _saved_result(
    folder: Folder, record: Record, scan: Scan
) -> tuple[Result, dict[str, Structure]]:
    recipe = record.recipe
    remaker = remaker_of(folder, scan, recipe)
    progress = folder.hidden(f"{record.stem}.npz")
    if progress.exists():
        return read_saved_outline(progress, remaker, recipe.model)
    result = remaker.segmented(Hints())  # format 1 has such a file only after a review
    file = mask_file_of(folder, record, scan)
    if file.name in folder.untouched(record):
        result = restored(result, read_mask(file, scan=scan), recipe.model)
    return result, {}
