"""A folder of its own for each reader of a cohort, so that none sees another's work."""

from dataclasses import replace

from napari_trusseg.cohort.folder import READERS, Folder
from napari_trusseg.cohort.record import Record, ReviewLog
from napari_trusseg.cohort.table import add_rows
from napari_trusseg.errors import TrussegError
from napari_trusseg.io.dataset import free_name
from napari_trusseg.pipeline.segmentation import segment
from napari_trusseg.progress import Progress, Work
from napari_trusseg.results.findings import Findings


def reader_folder(shared: Folder, reader: str) -> Folder:
    """Return where a reader's work lies. Names that differ only in letter case are one reader."""
    if not any(map(str.isalnum, reader)):
        raise TrussegError("A reader's name needs a letter or a digit.")
    return Folder(shared.path / READERS / free_name(reader.casefold(), []))


def handing_out(shared: Folder, reader: str) -> Work[list[str]]:
    """Give a reader the automatic outline of each case that they lack. Return any problems."""
    own = reader_folder(shared, reader)
    missing = [record for record in shared.records() if own.record(record.stem) is None]
    problems = []
    rows = []
    try:
        for number, record in enumerate(missing):
            yield Progress(f"Preparing {record.name}", number / len(missing))
            try:
                rows.append(_hand_out(record, shared, own, reader).row)
            except TrussegError as error:
                problems.append(str(error))
    finally:
        if rows:
            add_rows(own, rows)
    return problems


def _hand_out(record: Record, shared: Folder, own: Folder, reader: str) -> Record:
    result = shared.reopen(record)[1].result
    model = shared.model(record.recipe.model)
    if result.edits.are_made or result.provenance.is_guided:
        result = segment(result.scan, model, record.recipe.method)
    own.keep_model(model)
    recipe = replace(record.recipe, formats=("mask",))
    new = own.new_record(shared.source_of(record), record.stem, recipe)
    return own.save(replace(new, log=ReviewLog(reader)), Findings(result, recipe.details))
