"""Saving the selected image's mask, and exporting all its findings to a folder."""

from dataclasses import replace
from itertools import count

from napari_trusseg.cohort.folder import Folder
from napari_trusseg.cohort.record import Recipe, Record
from napari_trusseg.cohort.table import add_rows
from napari_trusseg.data.geometry import Given, Kind
from napari_trusseg.exporting.formats import FORMATS
from napari_trusseg.gui.images.scans import scan_of
from napari_trusseg.gui.session import preferences
from napari_trusseg.gui.session.final import final_findings, final_mask
from napari_trusseg.gui.session.session import Session
from napari_trusseg.gui.widgets.dialogs import ask_for_folder, ask_where_to_save
from napari_trusseg.gui.widgets.dock import Dock
from napari_trusseg.io.dataset import free_name
from napari_trusseg.io.masks import MASK_SUFFIXES, write_mask
from napari_trusseg.io.sources import Source
from napari_trusseg.progress import Progress, Work
from napari_trusseg.results.findings import Details, Findings


def save_mask(dock: Dock) -> None:
    """Save the final mask."""
    scan, (layer, mask) = scan_of(dock.session.board().image), final_mask(dock.session)
    plain = scan.kind is Kind.FRAME and scan.spacing is None
    name = f"{free_name(scan.name, [])}_mask{'.png' if plain else '.nii.gz'}"
    if path := ask_where_to_save(dock, f"Save {layer.name}", name, MASK_SUFFIXES):
        write_mask(path, mask, scan)
        dock.job.say(f"Saved {layer.name} as {path}")


def ticked_formats() -> tuple[str, ...]:
    """Return the formats that Export writes."""
    return tuple(
        kind for kind in FORMATS if kind in preferences.recall("formats", "mask html").split()
    )


def export(dock: Dock) -> None:
    """Write the selected image's files as `trusseg segment` would, so that Review reopens them."""
    session = dock.session
    board, findings = session.board(), final_findings(session)
    if not (path := ask_for_folder(dock, "Export to")):
        return
    folder = Folder(path.resolve())
    recipe = recipe_for(session, findings, folder, ticked_formats())
    own_stem = session.saved_as.get((board, folder.path))

    def exporting() -> Work[tuple[Record, list[Record]]]:
        yield Progress("Exporting", 0.3)
        record, passed_over = _record_for(folder, findings, recipe, own_stem)
        return save_case(folder, record, findings), passed_over

    def finish(saved: tuple[Record, list[Record]]) -> None:
        record, passed_over = saved
        session.saved_as[board, folder.path] = record.stem
        remarks = list(record.left_out)
        if passed_over:
            remarks.append(
                f"The folder has earlier work on this scan as {passed_over[0].stem}, which was "
                "kept. To go on with that, open the folder in the Review dock."
            )
        wrote = f"Wrote {', '.join([*record.files, folder.table.name])} in {path}."
        dock.job.say(" ".join([*remarks, wrote]), error=bool(remarks))

    dock.job.start(exporting(), finish, may_cancel=False)


def recipe_for(
    session: Session, findings: Findings, folder: Folder, formats: tuple[str, ...]
) -> Recipe:
    """Describe how `findings` were made, and keep their model in `folder`."""
    result = findings.result
    if model := session.used_models.get(result.model):
        folder.keep_model(model)
    given = Given.of(result.scan.geometry)
    return Recipe(result.model, result.method, given, formats, findings.details)


def save_case(folder: Folder, record: Record, findings: Findings, keep: bool = True) -> Record:
    """Write a scan's files and its row."""
    record = folder.save(record, findings, keep=keep)
    add_rows(folder, [record.row])
    return record


def _record_for(
    folder: Folder, findings: Findings, recipe: Recipe, own_stem: str | None
) -> tuple[Record, list[Record]]:
    """Describe a scan under a stem that it may take, and list its earlier records that stay.

    `own_stem` is that under which this very work was opened or last exported.
    """
    scan = findings.result.scan
    files = scan.header.files if all(file.exists() for file in scan.header.files) else ()
    name = files[0].name if len(files) == 1 and not scan.header.members else scan.name
    record = folder.new_record(Source(files, name, members=scan.header.members), "", recipe)
    if findings.result.edits.are_made or findings.others:
        record = replace(record, review="corrected")

    records = folder.sound_records()
    of_scan = [old for old in records if files and old.content == record.content]
    own = [old for old in records if old.stem == own_stem and old.content == record.content]
    plain = [old for old in of_scan if not _has_own_work(old, recipe)]
    old = next((old for old in (*own, *plain) if _is_unchanged(folder, old)), None)
    if old is None:
        return replace(record, stem=_free_stem(folder, scan.name)), of_scan

    if old.review:
        is_same = folder.has_outline(old.stem, findings.result.mask)
        record = replace(record, review=old.review if is_same else "corrected")
    formats = tuple(sorted({*recipe.formats, *folder.formats_of(old.stem)}))
    return replace(record, stem=old.stem, recipe=replace(recipe, formats=formats)), []


def _has_own_work(old: Record, new: Recipe) -> bool:
    """Tell whether a record holds anything from the user that `new` would lose."""
    has_lengths = old.recipe.given != Given() and new.given == Given()
    return bool(old.review) or has_lengths or old.recipe.details not in (Details(), new.details)


def _is_unchanged(folder: Folder, record: Record) -> bool:
    present = {name for name in record.files if (folder.path / name).exists()}
    return folder.untouched(record) == present


def _free_stem(folder: Folder, name: str) -> str:
    first = free_name(name, [])
    stems = (f"{first}-{number}" if number > 1 else first for number in count(1))
    return next(stem for stem in stems if not (folder.record(stem) or folder.formats_of(stem)))
