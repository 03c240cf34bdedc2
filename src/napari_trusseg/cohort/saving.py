"""Writing a case into an output folder, so that neither a kill nor another window loses work."""

import hashlib
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

from napari_trusseg.cohort.folder import AUTOMATIC, REPLACED, Folder
from napari_trusseg.cohort.record import Recipe, Record, ReviewLog
from napari_trusseg.cohort.saved_outline import Remaker, write_saved_outline
from napari_trusseg.data.edits import Edits
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.exporting.formats import FORMATS
from napari_trusseg.exporting.saving import write_format
from napari_trusseg.exporting.writers import UnsuitableError
from napari_trusseg.io.files import (
    digest,
    put_in_place,
    refuse_to_replace,
    require_closed,
    scratch_in,
    unused,
    writing,
)
from napari_trusseg.io.masks import mask_suffix, read_mask, write_mask
from napari_trusseg.probe.hints import Hints
from napari_trusseg.results.findings import Findings
from napari_trusseg.results.result import Result


class ChangedMeanwhileError(TrussegError):
    """Another window or a run has changed a case since it was opened."""


def save_case(
    folder: Folder,
    record: Record,
    findings: Findings,
    overwrite: bool = False,
    keep: bool = True,
    last_seen: Record | None = None,
) -> Record:
    """Write a scan's files, which always belong to one result.

    Nothing moves until all is written, and a kill loses nothing.

    Parameters
    ----------
    folder : Folder
    record : Record
    findings : Findings
    overwrite : bool
        Whether to replace a reviewed case by one that is not, files that the user changed,
        and those of another scan. Without it, these are errors.
    keep : bool
        Whether the files of an earlier result move to a subfolder, or are deleted.
    last_seen : Record, optional
        The case as the caller last saw it. It must not have changed since.

    Returns
    -------
    Record
        With the files that were written, and the scan's row.
    """
    with naming(record.stem), scratch_in(folder.path) as scratch:
        drafts = scratch / "files"
        record = _draft(record, findings, drafts)
        write_saved_outline(scratch / "progress.npz", findings)
        record = _revised(record, scratch / "progress.npz")
        (scratch / "record.json").write_bytes(record.to_bytes())
        with folder.locked():
            old = _unchanged(folder, last_seen) if last_seen else folder.record(record.stem)
            aside = folder.path / REPLACED if keep and not overwrite else scratch / REPLACED
            earlier = _earlier_files(folder, old, record, overwrite)
            require_closed([*earlier, *(folder.path / name for name in record.files)])
            if old and (earlier or old.review):
                _copy_progress(folder, old, aside)
            _keep_automatic(folder, old, record, findings.result)
            for path in earlier:
                aside.mkdir(exist_ok=True)
                path.rename(unused(aside / path.name))
            (scratch / "progress.npz").replace(folder.hidden(f"{record.stem}.npz"))
            (scratch / "record.json").replace(folder.hidden(f"{record.stem}.json"))
            for name in record.files:
                put_in_place(drafts / name, folder.path)
    return record


def autosave(
    folder: Folder, last_seen: Record, findings: Findings, recipe: Recipe | None = None
) -> Record:
    """Save the user's work on a case, which is quick, and leave its files for later.

    The case must not have changed since it was `last_seen`. A `recipe` says that the scan
    was segmented anew, and earlier work is then kept in a subfolder.
    """
    with folder.locked():
        record = _unchanged(folder, last_seen)
        if recipe and record.review:
            _copy_progress(folder, record, folder.path / REPLACED)
        recipe = replace(recipe or record.recipe, details=findings.details)
        return _autosave(folder, record, replace(record, recipe=recipe), findings)


def take_over_mask(folder: Folder, record: Record, findings: Findings, file: Path) -> Record:
    """Save `findings` that have the changes which another program made to a case's mask `file`."""
    with folder.locked():
        if _unchanged(folder, record).review:  # the file may lack the latest work
            _copy_progress(folder, record, folder.path / REPLACED)
        record = replace(record, files=record.files | {file.name: digest([file])})
        return _autosave(folder, record, record, findings)


def save_log(folder: Folder, stem: str, log: ReviewLog) -> Record | None:
    """Change a case's log and nothing else of it, if the case is still there."""
    with folder.locked():
        if (record := folder.record(stem)) is None:
            return None
        record = replace(record, log=log)
        written_review = {"review": record.row.get("review")}  # its files may be behind
        record = replace(record, row=record.row | record.review_cells | written_review)
        _write_record(folder, record)
    return record


def automatic_result(folder: Folder, result: Result, recipe: Recipe) -> Result:
    """Return a result as it was before the user gave any edit, probe, box or start."""
    if result.provenance.is_guided:
        return remaker_of(folder, result.scan, recipe).segmented(Hints())
    return result.edited(Edits())


def remaker_of(folder: Folder, scan: Scan, recipe: Recipe) -> Remaker:
    """Return what segments a scan again as its `recipe` says, with the folder's model."""
    return Remaker(scan, partial(folder.model, recipe.model), recipe.method, recipe.plane)


def mask_file_of(folder: Folder, record: Record, scan: Scan) -> Path:
    """Return where a case's mask lies, if it has one."""
    return folder.path / f"{record.stem}_mask{mask_suffix(scan)}"


def _unchanged(folder: Folder, seen: Record) -> Record:
    """Return the folder's record of a case, which must still hold the work that was `seen`."""
    record = folder.record(seen.stem)
    if record is None or record.revision != seen.revision:
        raise ChangedMeanwhileError("The case was changed from elsewhere meanwhile.")
    return record


def _earlier_files(folder: Folder, old: Record | None, new: Record, overwrite: bool) -> list[Path]:
    """List the files that `new` replaces or outdates, and refuse to lose the user's work."""
    names = {**(old.files if old else {}), **new.files}
    existing = [folder.path / name for name in names if (folder.path / name).exists()]
    earlier = [path for path in existing if digest([path]) != new.files.get(path.name)]
    if overwrite:
        return earlier
    continues_review = old and new.review and old.content == new.content
    if old and old.review and not continues_review:
        raise TrussegError(
            "The case under this name was reviewed, and was kept. Write somewhere else, or "
            "pass --overwrite."
        )
    is_same_scan = old and (old.content == new.content or old.location == new.location)
    ours = folder.untouched(old) if old and is_same_scan else set()
    for path in earlier:
        if path.name not in ours:
            with naming(path.name):
                refuse_to_replace(path)
    return earlier


def _copy_progress(folder: Folder, record: Record, aside: Path) -> None:
    aside.mkdir(exist_ok=True)
    for suffix in (".json", ".npz"):
        if (path := folder.hidden(record.stem + suffix)).exists():
            shutil.copyfile(path, unused(aside / path.name))


def _autosave(folder: Folder, old: Record, new: Record, findings: Findings) -> Record:
    new = replace(new, review=old.review.after_an_edit)
    _keep_automatic(folder, old, new, findings.result)
    saved_outline = folder.hidden(f"{new.stem}.npz")
    write_saved_outline(saved_outline, findings)
    new = _revised(new, saved_outline)
    _write_record(folder, new)
    return new


def _keep_automatic(folder: Folder, old: Record | None, new: Record, result: Result) -> None:
    """Keep the mask that a review starts from, for as long as that review lasts."""
    file = folder.path / AUTOMATIC / mask_file_of(folder, new, result.scan).name
    if not new.review:
        file.unlink(missing_ok=True)
        return
    scan, recipe = result.scan, new.recipe
    if not (old and old.review and _made_by(old) == _made_by(new)):
        write_mask(file, automatic_result(folder, result, recipe).mask, scan)
    elif old.recipe.given != recipe.given and file.exists():
        write_mask(file, read_mask(file), scan)  # the same pixels, at the new spacing


def _write_record(folder: Folder, record: Record) -> None:
    with naming(folder.path), writing(folder.hidden(f"{record.stem}.json")) as draft:
        draft.write_bytes(record.to_bytes())


def _made_by(record: Record) -> tuple[object, ...]:
    return record.content, record.recipe.model, record.recipe.method


def _revised(record: Record, progress: Path) -> Record:
    """Give a record the revision that its file of `progress` makes."""
    said = repr((record.content, record.recipe.given, record.recipe.details))
    return replace(
        record, revision=hashlib.sha256(progress.read_bytes() + said.encode()).hexdigest()
    )


def _draft(record: Record, findings: Findings, drafts: Path) -> Record:
    """Write a scan's files in a new folder, and return their record."""
    drafts.mkdir()
    if record.decision and any(FORMATS[name].is_report for name in record.recipe.formats):
        findings = replace(findings, decision=record.decision)
    left_out = []
    for name in record.recipe.formats:
        try:
            write_format(name, findings, drafts, record.stem)
        except UnsuitableError as error:
            left_out.append(str(error))
    row = findings.row() | {"scan": record.name, **record.review_cells, "stem": record.stem}
    row["message"] = " ".join([findings.message, *left_out]).strip()
    files = {draft.name: digest([draft]) for draft in sorted(drafts.iterdir())}
    return replace(record, files=files, row=row, left_out=tuple(left_out))
