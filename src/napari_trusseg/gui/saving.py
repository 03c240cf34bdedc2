"""Saving the selected image's mask, and exporting all its findings to a folder."""

from dataclasses import replace
from itertools import count

from napari_trusseg.cohort.folder import Folder
from napari_trusseg.cohort.record import Recipe, Record
from napari_trusseg.cohort.table import add_rows
from napari_trusseg.findings import Findings
from napari_trusseg.gui import memory
from napari_trusseg.gui.dialogs import ask_for_folder, ask_where_to_save
from napari_trusseg.gui.dock import Dock
from napari_trusseg.gui.final import final_findings, final_mask
from napari_trusseg.gui.images import scan_of
from napari_trusseg.io.dataset import free_name
from napari_trusseg.io.exports import FORMATS
from napari_trusseg.io.masks import MASK_SUFFIXES, write_mask
from napari_trusseg.io.scans import Given
from napari_trusseg.io.sources import Source
from napari_trusseg.progress import Progress, Work


def save_mask(dock: Dock) -> None:
    """Save the final mask."""
    scan, (layer, mask) = scan_of(dock.session.board().image), final_mask(dock.session)
    plain = scan.kind == "frame" and scan.spacing is None
    name = f"{free_name(scan.name, [])}_mask{'.png' if plain else '.nii.gz'}"
    if path := ask_where_to_save(dock, f"Save {layer.name}", name, MASK_SUFFIXES):
        write_mask(path, mask, scan)
        dock.job.say(f"Saved {layer.name} as {path}")


def ticked_formats() -> tuple[str, ...]:
    """Return the formats that Export writes."""
    return tuple(kind for kind in FORMATS if kind in memory.recall("formats", "mask html").split())


def export(dock: Dock) -> None:
    """Write the selected image's files as `trusseg segment` would, so that Review reopens them."""
    session = dock.session
    findings, model, method = final_findings(session), session.model, session.method
    if not (path := ask_for_folder(dock, "Export to")):
        return
    folder, formats = Folder(path), ticked_formats()

    def exporting() -> Work[Record]:
        yield Progress("Exporting", 0.3)
        if model.fingerprint == findings.result.model:
            folder.keep_model(model)
        return save_case(folder, _record_for(folder, findings, method, formats), findings)

    def finish(record: Record) -> None:
        message = f"Wrote {', '.join([*record.files, folder.table.name])} in {path}."
        dock.job.say(" ".join([*record.left_out, message]), error=bool(record.left_out))

    dock.job.start(exporting(), finish)


def save_case(folder: Folder, record: Record, findings: Findings, keep: bool = True) -> Record:
    """Write a scan's files and its row."""
    written = [old.row] if (old := folder.record(record.stem)) else []
    record = folder.save(record, findings, keep=keep)
    add_rows(folder.table, [record.row], written)
    return record


def _record_for(
    folder: Folder, findings: Findings, method: str | None, formats: tuple[str, ...]
) -> Record:
    """Describe a scan, under the first stem that no other scan's files have."""
    scan = findings.result.scan
    files = scan.header.files if all(file.exists() for file in scan.header.files) else ()
    source = Source(files, files[0].name if len(files) == 1 else scan.name)
    recipe = Recipe(findings.result.model, method, Given.of(scan), formats, findings.details)
    record = replace(folder.new_record(source, "", recipe), review="accepted")
    name = free_name(scan.name, [])
    for stem in (f"{name}-{number}" if number > 1 else name for number in count(1)):
        old = folder.record(stem)
        again = files and old and old.content == record.content
        if (again and old and folder.untouched(old) == old.files.keys()) or not (
            old or folder.formats_of(stem)
        ):
            both = tuple(sorted({*formats, *folder.formats_of(stem)}))
            return replace(record, stem=stem, recipe=replace(recipe, formats=both))
    raise AssertionError
