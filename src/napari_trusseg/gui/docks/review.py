"""The Review dock: an output folder's results from the least confident, saved as it goes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from qtpy.QtWidgets import QListWidget, QListWidgetItem

from napari_trusseg.data.cases import Case
from napari_trusseg.document.filing import Filing
from napari_trusseg.document.review_queue import ReviewQueue
from napari_trusseg.document.scan_document import ScanDocument
from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.layers.board import Board
from napari_trusseg.gui.session.slicing import show_gland
from napari_trusseg.gui.widgets.dialogs import ask_for_folder
from napari_trusseg.gui.widgets.dock import Dock
from napari_trusseg.gui.widgets.job import plain_label
from napari_trusseg.gui.widgets.pin_tool import start_pinning
from napari_trusseg.progress import Progress, Work
from napari_trusseg.results.verdict import Status

_MODEL_IS_GONE = "Its model is not in the folder, so a new pin refits it with the built-in one."


@dataclass(frozen=True)
class _Open:
    """The case on the screen."""

    board: Board
    document: ScanDocument
    filing: Filing


class ReviewDock(Dock):
    """Shows one case at a time. Each edit is saved at once, and its files when the user goes on."""

    KEYS: ClassVar = {"Accept": "Shift+A", "Fix": "Shift+F", "Next": "Shift+N"}
    SEGMENTS: ClassVar = False

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self._reset_view = napari_viewer.reset_view
        self._queue: ReviewQueue | None = None
        self._open: _Open | None = None
        self._remarks: list[str] = []
        """What saving the last case had to say, which is shown with the next."""
        self.summary = plain_label()
        self.cases = QListWidget(toolTip="Confidence, name and state. Double-click to open one.")
        self.cases.itemActivated.connect(self._go_to_item)

        self.add_buttons(
            ("Open folder...", "Review what `trusseg segment` or Export wrote.", self._ask)
        )
        self.add_buttons(
            ("Accept", "Save this outline as right, and go on.", partial(self._next, accept=True)),
            ("Fix", "Pin the true boundary.", partial(start_pinning, self)),
            ("Next", "Go on, and leave this one undecided.", partial(self._next, accept=False)),
        )
        self.add_buttons(
            ("Add accepted to training", "List every accepted case.", self._add_to_training)
        )
        self.body.addWidget(self.summary)
        self.body.addWidget(self.cases, stretch=1)
        self.session.touched.connect(lambda: self.attempt(self._save_edits))
        self.session.corrected.connect(self._tell)

    @property
    def queue(self) -> ReviewQueue:
        """The cases of the folder that is open."""
        if self._queue is None:
            raise TrussegError("Open an output folder first.")
        return self._queue

    def open(self, path: Path) -> None:
        """List an output folder, and show its least confident case that is not yet accepted."""
        ReviewQueue(path)  # which refuses a folder with no results, before the open case is left

        def show_folder() -> None:
            self._close()
            self._queue = ReviewQueue(path)
            self._list()
            self._open_case(self.queue.next_undecided() or 0)

        self._leave(accept=False, then=show_folder)

    def _ask(self) -> None:
        if path := ask_for_folder(self, "Review the results in"):
            self.open(path)

    def _next(self, accept: bool) -> None:
        self._go(self.queue.next_undecided(), accept)

    def _go_to_item(self, item: QListWidgetItem) -> None:
        self.attempt(lambda: self._go(self.cases.row(item), accept=False))

    def _go(self, place: int | None, accept: bool) -> None:
        """Leave the case that is open, and open another."""
        if not self.job.busy:
            self._leave(accept, then=partial(self._open_case, place))

    def _leave(self, accept: bool, then: Callable[[], object]) -> None:
        """Write the files of the open case if they are behind, and `then` go on."""
        self._save_edits()
        case = self._open
        if accept:
            self._require_showing(case)
        if case is None or not (accept or case.filing.is_behind):
            then()
            return

        def saving() -> Work[list[str]]:
            yield Progress("Saving", 0.2)
            return case.filing.write_files(case.document.model, accept)

        def finish(remarks: list[str]) -> None:
            self._remarks = remarks
            self._follow(case.filing)
            then()

        self.job.start(saving(), finish, may_cancel=False)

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
        folder, record = self.queue.folder, self.queue.records[place]

        def opening() -> Work[ScanDocument | TrussegError]:
            yield Progress(f"Opening {record.name}", 0.6)
            try:
                return ScanDocument.of_case(folder, record)
            except TrussegError as error:
                return error

        self.job.start(opening(), partial(self._show, place))

    def _show(self, place: int, opened: ScanDocument | TrussegError) -> None:
        self._save_edits()  # any that were made while the next case was being read
        self._close()
        self.queue.place = place
        self._list()
        if isinstance(opened, TrussegError):
            self._say(str(opened), error=True)
            return
        board = self.session.open_document(opened)
        self._open = _Open(board, opened, opened.filing_in(self.queue.folder.path))
        self._follow(self._open.filing)
        result = opened.result
        show_gland(self.session.dims, board.image, result)
        self._reset_view()
        if not self.queue.folder.has_model(result.model):
            self._remarks.append(_MODEL_IS_GONE)
        self._say(f"Result: {result}", error=result.status is not Status.OK)

    def _close(self) -> None:
        case, self._open = self._open, None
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
        self._follow(case.filing)

    def _follow(self, filing: Filing) -> None:
        if filing.record and self.queue.update(filing.record):
            self._list()

    def _say(self, message: str, error: bool = False) -> None:
        remarks, self._remarks = self._remarks, []
        self.job.say(" ".join([message, *remarks]), error or bool(remarks))

    def _tell(self, message: str, is_warning: bool) -> None:
        if self._open:
            self.job.say(message, is_warning)

    def _list(self) -> None:
        queue = self.queue
        self.cases.clear()
        for record in queue.records:
            state = record.review or record.row["status"]
            self.cases.addItem(f"{record.confidence:.2f}  {record.stem}  ({state})")
        self.cases.setCurrentRow(queue.place)
        self.summary.setText(
            f"{len(queue.accepted)} of {len(queue.records)} accepted in {queue.folder.path.name}"
        )

    def _add_to_training(self) -> None:
        if not self.queue.accepted:
            raise TrussegError("Accept some cases first.")

        def finish(cases: list[Case]) -> None:
            for case in cases:
                self.session.add_case(case)
            self.job.say(f"Listed {len(cases)} cases. Press Adapt in the Training dock.")

        self.job.start(self.queue.reading_accepted(), finish)
