"""Keeping one scan's work in an output folder, so that it never replaces any other work."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from napari_trusseg.cohort.folder import Folder
from napari_trusseg.cohort.record import Recipe, Record, Review, ReviewLog
from napari_trusseg.cohort.saving import ChangedMeanwhileError, autosave, save_case, save_log
from napari_trusseg.cohort.table import add_rows, with_remark
from napari_trusseg.cohort.work_arrays import arrays_of_edits, arrays_of_structures
from napari_trusseg.data.given import Given
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.io.dataset import free_name
from napari_trusseg.io.files import FileInUseError, numbered
from napari_trusseg.io.scans import read_source
from napari_trusseg.io.sources import Source
from napari_trusseg.models.model import Model
from napari_trusseg.results.details import Details
from napari_trusseg.results.findings import Findings
from napari_trusseg.results.provenance import OUT_OF_DATE


@dataclass(frozen=True)
class Filed:
    """By what a document knows its own case in a folder again, even after a restart."""

    stem: str
    revision: str
    review: Review

    def record_in(self, folder: Folder) -> Record | None:
        """Return the case, if the folder can be read and still has it as it was."""
        with suppress(TrussegError, OSError):
            record = folder.record(self.stem)
            return record if record and record.revision == self.revision else None
        return None


@dataclass(eq=False)
class Filing:
    """Links a document to its case in a `folder`. Each method returns what to tell the user.

    Attributes
    ----------
    folder : Folder
    record : Record or None
        The case as this document last read or wrote it.
    saved : Findings or None
        The work that is safe on the disk under that record.
    is_behind : bool
        Whether the case's files and its row may lack some of that work.
    earlier : Filed or None
        The case that this work was exported as, before it was closed and resumed.
    """

    folder: Folder
    record: Record | None = None
    saved: Findings | None = None
    is_behind: bool = False
    earlier: Filed | None = None

    @property
    def filed(self) -> Filed | None:
        """The case that is this document's own, if it has one here."""
        record = self.record
        return Filed(record.stem, record.revision, record.review) if record else self.earlier

    def export(self, findings: Findings, model: Model | None, formats: Sequence[str]) -> list[str]:
        """Write the files and the row as `segment_folder` would, so that Review reopens them.

        They replace this document's own case, or one of the same scan that holds none of the
        user's work. Otherwise they get a new stem.
        """
        new = self._new_record(findings, model, formats)
        of_scan = [old for old in self.folder.sound_records() if old.content == new.content]
        for old in self._replaceable(of_scan, new, findings):
            with suppress(ChangedMeanwhileError):
                return self._write(self._in_place_of(old, new, findings), findings, last_seen=old)

        remarks = self._write(replace(new, stem=self._free_stem(findings.result.scan)), findings)
        if of_scan and new.sources:
            remarks.append(
                f"The folder has other work on this scan as {of_scan[0].stem}, which was kept. "
                "To go on with that, open it in the Review dock."
            )
        return remarks

    def autosave(self, findings: Findings, model: Model | None) -> list[str]:
        """Save any new work on the case at once, and leave its files for later."""
        assert self.record
        assert self.saved
        if _is_same_work(findings, self.saved):
            return []
        before, now = self.saved.result, findings.result
        is_segmented_anew = now.scan is not before.scan or now.provenance != before.provenance
        formats = self.record.recipe.formats
        if is_segmented_anew and not np.array_equal(now.scan.pixels, before.scan.pixels):
            return self._branch_off(findings, model, Review.CORRECTED, "The scan has other pixels")

        recipe = self._recipe(findings, model, formats) if is_segmented_anew else None
        try:
            self.record = autosave(self.folder, self.record, findings, recipe)
        except ChangedMeanwhileError:
            return self._branch_off(findings, model, Review.CORRECTED)
        self.saved = findings
        if not self.is_behind:  # the table must say so, in case the files are never written
            self.is_behind = True
            return self._write_row(self.record)
        return []

    def save_log(self, log: ReviewLog) -> list[str]:
        """Save who has reviewed the case and how. Only a new comment goes into the table now."""
        assert self.record
        has_new_comment = log.comment != self.record.log.comment
        self.record = replace(self.record, log=log)
        saved = save_log(self.folder, self.record.stem, log)
        return self._write_row(saved) if saved and has_new_comment else []

    def write_files(self, model: Model | None, review: Review) -> list[str]:
        """Write the files and the row of the saved work, with the state of its `review`."""
        assert self.record
        assert self.saved
        present = self.folder.record(self.record.stem) or self.record  # a run may have added files
        if not self._has_files_as_written(present):
            return self._branch_off(self.saved, model, review)
        if review is Review.CORRECTED:
            review = self.record.review.after_an_edit
        is_same_work = present.revision == self.record.revision
        if is_same_work and present.review.is_decided and review is Review.CORRECTED:
            # Another window has decided on this very outline.
            self.record = present
            self.is_behind = False
            return []
        try:
            reviewed = replace(present, review=review, log=self.record.log)
            return self._write(reviewed, self.saved, last_seen=self.record, keep=False)
        except ChangedMeanwhileError:
            return self._branch_off(self.saved, model, review)

    def _write(
        self, record: Record, findings: Findings, last_seen: Record | None = None, keep: bool = True
    ) -> list[str]:
        self.record = save_case(self.folder, record, findings, keep=keep, last_seen=last_seen)
        self.saved = findings
        self.is_behind = False
        return [*self.record.left_out, *self._write_row(self.record)]

    def _write_row(self, record: Record) -> list[str]:
        """Write a case's row, which says so if it is out of date."""
        row = with_remark(record.row, OUT_OF_DATE) if self.is_behind else record.row
        try:
            add_rows(self.folder, [{**row, "review": record.review.value}])
        except FileInUseError as error:  # the row waits, so the user may go on
            return [str(error)]
        return []

    def _branch_off(
        self,
        findings: Findings,
        model: Model | None,
        review: Review,
        cause: str = "The case was changed from elsewhere meanwhile",
    ) -> list[str]:
        """Leave the case as the folder has it, and go on under a new stem."""
        assert self.record
        kept = self.record.stem
        new = self._new_record(findings, model, self.record.recipe.formats)
        stem = self._free_stem(findings.result.scan)
        remarks = self._write(replace(new, stem=stem, review=review, log=self.record.log), findings)
        return [f"{cause}, so {kept} was kept, and your work is saved as {stem}.", *remarks]

    def _recipe(self, findings: Findings, model: Model | None, formats: Sequence[str]) -> Recipe:
        """Describe how `findings` were made, and keep their model in the folder."""
        result = findings.result
        if model:
            self.folder.keep_model(model)
        default = next(iter(self.folder.model(result.model).methods_for(result.scan.kind)), None)
        return Recipe(
            model=result.model,
            method=None if result.method == default else result.method,
            given=Given.of(result.scan.geometry),
            formats=tuple(sorted(formats)),
            details=findings.details,
            plane=result.plane if result.provenance.has_given_plane else None,
        )

    def _new_record(
        self, findings: Findings, model: Model | None, formats: Sequence[str]
    ) -> Record:
        """Describe the findings as a case that has no stem yet."""
        result = findings.result
        recipe = self._recipe(findings, model, formats)
        record = self.folder.new_record(_source_of(result.scan, recipe.given), "", recipe)
        is_users_work = result.edits.are_made or result.provenance.is_guided or findings.others
        return replace(record, review=Review.CORRECTED) if is_users_work else record

    def _replaceable(
        self, of_scan: Sequence[Record], new: Record, findings: Findings
    ) -> list[Record]:
        """List the cases of a scan whose place `new` may take, with this document's own first."""
        own = [old for old in of_scan if self._is_own(old, findings)]
        plain = [old for old in of_scan if new.sources and not _has_own_work(old, new.recipe)]
        return [old for old in (*own, *plain) if self._has_files_as_written(old)]

    def _is_own(self, old: Record, findings: Findings) -> bool:
        """Tell whether a case is this document's, with no decision from elsewhere to lose."""
        mine = self.filed
        if mine is None or (old.stem, old.revision) != (mine.stem, mine.revision):
            return False
        return old.review is mine.review or self.folder.has_outline(old.stem, findings.result.mask)

    def _in_place_of(self, old: Record, new: Record, findings: Findings) -> Record:
        review = new.review
        if old.review:
            is_same = self.folder.has_outline(old.stem, findings.result.mask)
            review = old.review if is_same else old.review.after_an_edit
        formats = tuple(sorted({*new.recipe.formats, *self.folder.formats_of(old.stem)}))
        return replace(
            new,
            stem=old.stem,
            review=review,
            log=old.log,
            recipe=replace(new.recipe, formats=formats),
        )

    def _has_files_as_written(self, record: Record) -> bool:
        present = {name for name in record.files if (self.folder.path / name).exists()}
        return self.folder.untouched(record) == present

    def _free_stem(self, scan: Scan) -> str:
        stems = numbered(free_name(scan.name, []))
        return next(s for s in stems if not (self.folder.record(s) or self.folder.formats_of(s)))


def _source_of(scan: Scan, given: Given) -> Source:
    """Return a scan's files, if they still hold its pixels. Otherwise it has none."""
    header = scan.header
    is_one_file = len(header.files) == 1 and not header.members
    name = header.files[0].name if is_one_file else scan.name
    source = Source(header.files, name, members=header.members)
    with suppress(TrussegError, OSError):
        if source.files and np.array_equal(read_source(source, given).pixels, scan.pixels):
            return source
    return Source((), scan.name)


def _has_own_work(old: Record, new: Recipe) -> bool:
    """Tell whether a record holds anything from the user that `new` would lose."""
    has_lengths = old.recipe.given != Given() and new.given == Given()
    has_details = old.recipe.details not in (Details(), new.details)
    return bool(old.review or old.recipe.outline) or has_lengths or has_details


def _is_same_work(first: Findings, second: Findings) -> bool:
    def arrays_of(findings: Findings) -> dict[str, Any]:
        edits = arrays_of_edits(findings.result.edits)
        return edits | arrays_of_structures(findings.other_structures)

    if first is second:
        return True
    arrays, other_arrays = arrays_of(first), arrays_of(second)
    return (
        first.details == second.details
        and first.result.scan is second.result.scan
        and np.array_equal(first.result.mask, second.result.mask)
        and arrays.keys() == other_arrays.keys()
        and all(np.array_equal(array, other_arrays[name]) for name, array in arrays.items())
    )
