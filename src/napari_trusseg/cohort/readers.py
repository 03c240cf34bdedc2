"""A folder of its own for each reader of a cohort, so that none sees another's work."""

from dataclasses import replace
from pathlib import Path

from napari_trusseg.cohort.folder import READERS, Folder
from napari_trusseg.cohort.record import Record, Review, ReviewLog
from napari_trusseg.cohort.reopening import reopen
from napari_trusseg.cohort.saving import automatic_result, save_case
from napari_trusseg.cohort.table import add_rows
from napari_trusseg.data.given import Given
from napari_trusseg.errors import TrussegError
from napari_trusseg.io.dataset import free_name
from napari_trusseg.progress import Progress, Work
from napari_trusseg.results.findings import Findings


def reader_folder(shared: Folder, reader: str) -> Folder:
    """Return where a reader's work lies. Names that differ only in letter case are one reader."""
    name = reader.casefold()
    if not any(map(str.isalnum, name)) or free_name(name, []) != name:
        raise TrussegError(f"{reader} cannot name a reader's folder. Use letters, as in R1.")
    return Folder(shared.path / READERS / name)


def shared_folder_of(path: Path) -> Path | None:
    """Return the folder from which a reader's own was made, if `path` is one."""
    readers = path.absolute().parent
    return readers.parent if readers.name == READERS and Folder(readers.parent).records() else None


def handing_out(shared: Folder, reader: str) -> Work[list[str]]:
    """Give a reader each automatic outline and each spacing that they lack. Return any problems."""
    own = reader_folder(shared, reader)
    records = shared.records()
    problems = []
    rows = []
    try:
        for number, record in enumerate(records):
            yield Progress(f"Preparing {record.name}", number / len(records))
            try:
                theirs = own.record(record.stem)
                if theirs is None and record.review is not Review.EXCLUDED:
                    rows.append(_hand_out(record, shared, own, reader).row)
                elif theirs and record.recipe.given not in (Given(), theirs.recipe.given):
                    rows.append(_with_spacing_of(record, theirs, own).row)
            except TrussegError as error:
                problems.append(str(error))
    finally:
        if rows:
            add_rows(own, rows)
    return problems


def _with_spacing_of(record: Record, theirs: Record, own: Folder) -> Record:
    """Keep a reader's outline, and measure it by the spacing that all the readers share."""
    respaced = replace(theirs, recipe=replace(theirs.recipe, given=record.recipe.given))
    respaced, findings = reopen(own, respaced)
    return save_case(own, respaced, findings, last_seen=respaced)


def _hand_out(record: Record, shared: Folder, own: Folder, reader: str) -> Record:
    _, findings = reopen(shared, record)
    result = automatic_result(shared, findings.result, record.recipe)
    own.keep_model(shared.model(record.recipe.model))
    recipe = replace(record.recipe, formats=("mask",))
    new = own.new_record(shared.source_of(record), record.stem, recipe)
    return save_case(own, replace(new, log=ReviewLog(reader)), Findings(result, recipe.details))
