"""The Review dock: an output folder's results from the least confident, saved as it goes."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFormLayout, QInputDialog, QLineEdit

from napari_trusseg.cohort.folder import Folder
from napari_trusseg.cohort.readers import handing_out, reader_folder, shared_folder_of
from napari_trusseg.cohort.record import Review
from napari_trusseg.cohort.run import Tally
from napari_trusseg.data.cases import Case
from napari_trusseg.document.batch import segmenting
from napari_trusseg.document.filing import Filing
from napari_trusseg.document.review_queue import ReviewQueue
from napari_trusseg.document.scan_document import ScanDocument
from napari_trusseg.document.sitting import Sitting
from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.controls.dialogs import ask_for_folder
from napari_trusseg.gui.controls.labels import plain_label
from napari_trusseg.gui.images.scans import layer_name
from napari_trusseg.gui.layers.board import Board
from napari_trusseg.gui.session.desk import Tool
from napari_trusseg.gui.widgets.dock import Dock, row_of
from napari_trusseg.gui.widgets.export_dialog import ticked_formats
from napari_trusseg.gui.widgets.review_list import ReviewList
from napari_trusseg.gui.widgets.tool_row import light_with, take_tool
from napari_trusseg.progress import Progress, Work
from napari_trusseg.results.verdict import Status

_MODEL_IS_GONE = "Its model is not in the folder, so a new pin refits it with the built-in one."
_MOST_PROBLEMS = 3  # that a message names; results.csv has them all


@dataclass(frozen=True)
class _Open:
    """The case on the screen."""

    board: Board
    document: ScanDocument
    filing: Filing
    sitting: Sitting


class ReviewDock(Dock):
    """Shows one case at a time. Each edit is saved at once, and its files when the user goes on."""

    KEYS: ClassVar = {
        "Accept": "Shift+A",
        "Fix": "Shift+F",
        "Next": "Shift+N",
        "Previous": "Shift+B",
    }
    SEGMENTS: ClassVar = False
    FILLS: ClassVar = True

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self._reset_view = napari_viewer.reset_view
        self._shared: Path | None = None
        """The folder that was opened. The queue is of that, or of a reader's own within it."""
        self._reader = ""
        """Whose queue it is. The field shows another name only while that is being typed."""
        self._queue: ReviewQueue | None = None
        self._open: _Open | None = None
        self._remarks: list[str] = []
        """What saving the last case had to say, which is shown with the next."""
        self.summary = plain_label()
        self.cases = ReviewList()
        # The row that is lit must be the case that the buttons act on. It is queued, because
        # the old row is lit again if the case cannot be left.
        self.cases.currentRowChanged.connect(self._go_to_row, Qt.ConnectionType.QueuedConnection)
        self.cases.itemActivated.connect(lambda item: self._go_to_row(self.cases.row(item)))
        self.job.busy_changed.connect(self._light_place)
        self.reader = QLineEdit(placeholderText="only if several will read")
        self.reader.setToolTip("Each reader starts from the automatic outlines, and sees no other.")
        self.reader.editingFinished.connect(lambda: self.attempt(self._change_reader))
        self.comment = QLineEdit(toolTip="It goes into this case's row of results.csv.")
        self.comment.editingFinished.connect(lambda: self.attempt(self._save_edits))

        self.add_buttons(
            ("Open folder...", "Review what `trusseg segment` or Export wrote.", self._ask),
            (
                "Segment folder...",
                "Segment a folder of scans, and review them.",
                self._ask_for_scans,
            ),
        )
        self._add_field("Reader", self.reader)
        accept = "Accept", "Save this outline as right, and go on.", self._accept
        fix = "Fix", "Pin the true boundary.", partial(take_tool, self, Tool.PIN)
        exclude = "Exclude...", "Leave this case out of the study, with a reason.", self._exclude
        fixing = self.button(fix, self._has_case)
        light_with(self, fixing, lambda: self.session.desk.tool is Tool.PIN)
        self.body.addWidget(self.button(accept, self._has_case, is_main=True))
        self.body.addLayout(row_of(fixing, self.button(exclude, self._has_case)))
        self.add_buttons(
            ("Previous", "Go back one case.", lambda: self._go(self.queue.previous())),
            ("Next", "Go on, and leave this one undecided.", self._next),
            needs=self._has_queue,
        )
        self._add_field("Comment", self.comment)
        self.add_buttons(
            ("Add accepted to training", "List every accepted case.", self._add_to_training),
            (
                "Segment again",
                "Redo the cases not yet reviewed, with the model in use.",
                self._again,
            ),
            needs=self._has_queue,
        )
        self.body.addWidget(self.summary)
        self.body.addWidget(self.cases, stretch=1)
        self.session.touched.connect(lambda: self.attempt(self._save_edits))
        self.session.closing.connect(lambda: self.attempt(self._write_before_closing))
        self.session.corrected.connect(self._tell)
        self.session.corrected.connect(lambda: self.attempt(self._save_edits))

    @property
    def queue(self) -> ReviewQueue:
        """The cases of the folder that is open."""
        if self._queue is None:
            raise TrussegError("Open an output folder first.")
        return self._queue

    def open(self, path: Path) -> None:
        """List an output folder, and show its least confident case that is not yet decided."""
        queue = ReviewQueue(path)  # which refuses a folder with no results
        if shared := shared_folder_of(path):
            self._switch(shared, queue.records[0].log.reader)
        else:
            self._switch(path, self._reader)

    def _has_queue(self) -> bool:
        return self._queue is not None

    def _has_case(self) -> bool:
        return self._open is not None

    def _add_field(self, label: str, field: QLineEdit) -> None:
        field.returnPressed.connect(field.clearFocus)  # so that the keys work the buttons again
        form = QFormLayout()
        form.addRow(label, field)
        self.body.addLayout(form)

    def _switch(self, path: Path, reader: str) -> None:
        if self.job.busy:
            raise TrussegError("Wait for the work in this dock to end, or cancel it.")
        self._leave(then=partial(self._prepare, path, reader))

    def _prepare(self, path: Path, reader: str) -> None:
        """Show a folder, or if there is a `reader` their own copy of its cases."""
        self._close()
        self._queue = None
        self.cases.clear()
        self.summary.clear()
        self._shared = path
        self._use_reader(reader)
        if not reader:
            self._show_folder(path, problems=[])
            return
        shared = Folder(path.absolute())
        own = reader_folder(shared, reader).path
        self.job.start(handing_out(shared, reader), partial(self._show_folder, own))

    def _use_reader(self, reader: str) -> None:
        self._reader = reader
        self.reader.setText(reader)

    def _show_folder(self, path: Path, problems: list[str]) -> None:
        self._remarks += problems[:_MOST_PROBLEMS]
        self._queue = ReviewQueue(path)
        self._list()
        self._open_case(self.queue.next_undecided() or 0)

    def _change_reader(self) -> None:
        wanted = self.reader.text().strip()
        self.reader.setText(self._reader)
        if wanted == self._reader:
            return
        if wanted:
            reader_folder(Folder(Path()), wanted)  # which refuses a name that cannot be used
        if self._shared:
            self._switch(self._shared, wanted)
        else:
            self._use_reader(wanted)

    def _ask(self) -> None:
        if path := ask_for_folder(self, "Review the results in"):
            self.open(path)

    def _ask_for_scans(self) -> None:
        scans = ask_for_folder(self, "Segment the scans in")
        if scans and (out := ask_for_folder(self, "Write the results to")):
            self._leave(then=partial(self._segment, scans, out))

    def _again(self) -> None:
        self._leave(then=partial(self._segment, None, self.queue.folder.path))

    def _segment(self, scans: Path | None, out: Path) -> None:
        def finish(tally: Tally) -> None:
            self._remarks += [f"{tally}.", *tally.remarks, *tally.problems[:_MOST_PROBLEMS]]
            if not Folder(out).records():
                self._say("No scan was segmented.", error=True)
            elif scans is None:
                self._show_folder(out, problems=[])
            else:
                self._prepare(out, self._reader)

        self._close()
        formats = ticked_formats() if scans else ()
        self.job.start(segmenting(scans, out, self.session.choice, formats), finish)

    def _next(self) -> None:
        self._go(self.queue.next_undecided())

    def _accept(self) -> None:
        self._go(self.queue.next_undecided(), Review.ACCEPTED)

    def _exclude(self) -> None:
        self._require_showing(self._open)
        title = f"Exclude {self.queue.records[self.queue.place].stem}"  # which is never markup
        reason, answered = QInputDialog.getText(self, title, "Why is it left out of the study?")
        if answered and not reason.strip():
            raise TrussegError("Give a reason for excluding the case.")
        if answered:
            self._go(self.queue.next_undecided(), Review.EXCLUDED, reason.strip())

    def _go_to_row(self, row: int) -> None:
        if self._queue and row >= 0 and (row != self.queue.place or self._open is None):
            self.attempt(lambda: self._go(row))
        self._light_place()

    def _light_place(self) -> None:
        if self._queue and not self.job.busy:
            self.cases.light(self.queue.place)

    def _go(self, place: int | None, decision: Review | None = None, reason: str = "") -> None:
        """Leave the case that is open, and open another."""
        if not self.job.busy:
            self._leave(partial(self._open_case, place), decision, reason)

    def _leave(
        self, then: Callable[[], object], decision: Review | None = None, reason: str = ""
    ) -> None:
        """Write the open case's files if they are behind or it is decided, and `then` go on."""
        self._save_edits()
        case = self._open
        if decision:
            self._require_showing(case)
        if case is None:
            then()
            return
        if not (decision or case.filing.is_behind):
            with suppress(TrussegError, OSError):  # a read-only folder may still be looked through
                self._save_log(case)
            then()
            return
        self._save_log(case, reason)

        def saving() -> Work[list[str]]:
            yield Progress("Saving", 0.2)
            return case.filing.write_files(case.document.model, decision or Review.CORRECTED)

        def finish(remarks: list[str]) -> None:
            self._remarks = remarks
            self._follow(case.filing)
            then()

        self.job.start(saving(), finish, may_cancel=False)

    def _write_before_closing(self) -> None:
        case = self._open
        if case and case.filing.is_behind and not self.job.busy:
            self._save_log(case)
            self._remarks = case.filing.write_files(case.document.model, Review.CORRECTED)
            self._follow(case.filing)

    def _save_log(self, case: _Open, new_reason: str = "") -> None:
        assert case.filing.record
        reason = new_reason or case.filing.record.log.excluded_because
        comment = self.comment.text().strip()
        log = replace(case.sitting.log(), comment=comment, excluded_because=reason)
        if remarks := case.filing.save_log(log):
            self.job.say(" ".join(remarks), error=True)

    def _require_showing(self, case: _Open | None) -> None:
        if case is None:
            raise TrussegError("No case is open. Press Next.")
        if self.session.image is not case.board.image:
            self.session.layers.selection.active = case.board.image
            raise TrussegError("Another scan was showing. This is the case: look, and press again.")

    def _open_case(self, place: int | None) -> None:
        if place is None:
            self._say("There is no other case left to review.")
            return
        queue = self.queue

        def opening() -> Work[ScanDocument | TrussegError]:
            yield Progress(f"Opening {queue.records[place].name}", 0.6)
            try:
                return queue.open(place)
            except TrussegError as error:
                return error

        self.job.start(opening(), partial(self._show, place))

    def _show(self, place: int, opened: ScanDocument | TrussegError) -> None:
        self._save_edits()  # any that were made while the next case was being read
        self.queue.place = place
        self._list()
        self.cases.scroll_to_lit()
        if isinstance(opened, TrussegError):
            self._close()
            self._say(str(opened), error=True)
            return
        board = self._replace_case(opened)
        filing = opened.filing_in(self.queue.folder.path)
        assert filing.record
        self._open = _Open(board, opened, filing, Sitting(opened, filing.record.log))
        self.comment.setText(filing.record.log.comment)
        self._follow(filing)
        result = opened.result
        self._reset_view()
        self.suit_controls()
        if not self.queue.folder.has_model(result.model):
            self._remarks.append(_MODEL_IS_GONE)
        self._say(f"Result: {result}", error=result.status is not Status.OK)
        self.queue.read_ahead()

    def _replace_case(self, document: ScanDocument) -> Board:
        """Show a case before the last one goes, since napari is slow to remove layers."""
        if self._open and self._open.board.image.name == layer_name(document.scan):
            self._close()  # or napari would give the new layers other names
        last, self._open = self._open, None
        try:
            return self.session.open_document(document)
        finally:
            if last:
                last.board.close()

    def _close(self) -> None:
        case, self._open = self._open, None
        self.comment.clear()
        if case:
            case.board.close()

    def _save_edits(self) -> None:
        if self._open and self._open.board not in self.session.boards:
            self._open = None
        case = self._open
        if case is None or self.job.busy:
            return
        findings = self.session.corrections(case.board).findings
        if remarks := case.filing.autosave(findings, case.document.model):
            self.job.say(" ".join(remarks), error=True)
        assert case.filing.record
        saved = case.filing.record.log
        if (case.sitting.log().edits, self.comment.text().strip()) != (saved.edits, saved.comment):
            self._save_log(case)
        self._follow(case.filing)

    def _follow(self, filing: Filing) -> None:
        if filing.record and self.queue.update(filing.record):
            self._list()

    def _say(self, message: str, error: bool = False) -> None:
        remarks, self._remarks = self._remarks, []
        self.job.say(" ".join([message, *remarks]), error or bool(remarks))

    def _tell(self) -> None:
        if self._open and not self.job.busy and self.session.image is self._open.board.image:
            self.report(self._open.document.fitting_result)

    def _list(self) -> None:
        queue = self.queue
        self.cases.show_records(queue.records)
        self.cases.light(queue.place)
        self.summary.setText(f"{queue} in {queue.folder.path.name}")

    def _add_to_training(self) -> None:
        if not self.queue.accepted:
            raise TrussegError("Accept some cases first.")

        def finish(cases: list[Case]) -> None:
            for case in cases:
                self.session.add_case(case)
            self.job.say(f"Listed {len(cases)} cases. Press Adapt in the Training dock.")

        self.job.start(self.queue.reading_accepted(), finish)
