"""The Review dock: an output folder's results from the least confident, saved as it goes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from qtpy.QtWidgets import QListWidget

from napari_trusseg.cohort.folder import Folder
from napari_trusseg.cohort.record import Record
from napari_trusseg.data.cases import Case
from napari_trusseg.data.geometry import Kind
from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.layers.board import Board
from napari_trusseg.gui.layers.structures import structure_layer
from napari_trusseg.gui.session.final import final_findings
from napari_trusseg.gui.widgets.dialogs import ask_for_folder
from napari_trusseg.gui.widgets.dock import Dock
from napari_trusseg.gui.widgets.job import plain_label
from napari_trusseg.gui.widgets.pin_tool import start_pinning
from napari_trusseg.gui.widgets.saving import recipe_for, save_case
from napari_trusseg.progress import Progress, Work
from napari_trusseg.results.findings import Findings

_MODEL_IS_GONE = "Its model is not in the folder, so a new pin refits it with the built-in one."


@dataclass
class _Open:
    """The case on the screen, and the findings that are safe on the disk."""

    place: int
    board: Board
    saved: Findings
    exported: bool = True


class ReviewDock(Dock):
    """Shows one case at a time. Each edit is saved at once, and its files when the user goes on."""

    KEYS: ClassVar = {"Accept": "Shift+A", "Fix": "Shift+F", "Next": "Shift+N"}
    SEGMENTS: ClassVar = False

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self._reset_view = napari_viewer.reset_view
        self._folder, self._records = Folder(Path()), list[Record]()
        self._open: _Open | None = None
        self.summary = plain_label()
        self.cases = QListWidget(toolTip="Confidence, name and state. Double-click to open one.")
        self.cases.itemActivated.connect(
            lambda item: self.attempt(lambda: self._go(self.cases.row(item)))
        )
        self.body.addLayout(
            self.buttons(
                ("Open folder...", "Review what `trusseg segment` or Export wrote.", self._ask)
            )
        )
        self.body.addLayout(
            self.buttons(
                ("Accept", "Save this outline as right, and go on.", lambda: self._next(True)),
                ("Fix", "Pin the true boundary.", lambda: start_pinning(self)),
                ("Next", "Go on, and leave this one undecided.", lambda: self._next(False)),
            )
        )
        self.body.addLayout(
            self.buttons(
                ("Add accepted to training", "List every accepted case for training.", self._teach)
            )
        )
        self.body.addWidget(self.summary)
        self.body.addWidget(self.cases, stretch=1)
        self.session.touched.connect(lambda: self.attempt(self._save_edits))
        self.session.corrected.connect(self._tell)

    def open(self, path: Path) -> None:
        """List an output folder, and show its least confident case that is not yet accepted."""
        folder = Folder(path.absolute())
        if not folder.records():
            raise TrussegError(f"{path}: This has no results. Run `trusseg segment --out` into it.")

        def show_folder() -> None:
            self._close()
            self._folder, self._records = folder, folder.records()
            self._list()
            self._open_case(self._undecided_after(-1) or 0)

        self._leave(accept=False, then=show_folder)

    def _ask(self) -> None:
        if path := ask_for_folder(self, "Review the results in"):
            self.open(path)

    def _next(self, accept: bool) -> None:
        if not self._records:
            raise TrussegError("Open an output folder first.")
        place = self._open.place if self._open else self.cases.currentRow()
        self._go(self._undecided_after(place), accept)

    def _undecided_after(self, place: int) -> int | None:
        later = [*range(place + 1, len(self._records)), *range(place)]
        return next((n for n in later if self._records[n].review != "accepted"), None)

    def _go(self, place: int | None, accept: bool = False) -> None:
        """Leave the case that is open, and open another."""
        if not self.job.busy:
            self._leave(accept, then=lambda: self._open_case(place))

    def _leave(self, accept: bool, then: Callable[[], object]) -> None:
        """Write the files of the open case if they are behind, and `then` go on."""
        self._save_edits()
        case, folder = self._open, self._folder
        if accept and case is None:
            raise TrussegError("No case is open. Press Next.")
        if accept and case and self.session.image is not case.board.image:
            self.session.layers.selection.active = case.board.image
            raise TrussegError("Another scan was showing. This is the case: look, and press again.")
        if case is None or (case.exported and not accept):
            then()
            return
        record, findings = self._records[case.place], case.saved

        def work() -> Work[Record]:
            yield Progress("Saving", 0.2)
            present = folder.record(record.stem) or record
            reviewed = replace(present, review="accepted" if accept else "corrected")
            return save_case(folder, reviewed, findings, keep=False)

        def finish(saved: Record) -> None:
            self._records[case.place] = saved
            case.exported = case.saved is findings
            self._list()
            then()

        self.job.start(work(), finish, may_cancel=False)

    def _open_case(self, place: int | None) -> None:
        if place is None:
            self.job.say("There is no other case left to review.")
            return
        folder, listed = self._folder, self._records[place]

        def work() -> Work[tuple[Record, Findings] | TrussegError]:
            yield Progress(f"Opening {listed.name}", 0.6)
            try:
                return folder.reopen(folder.record(listed.stem) or listed)
            except TrussegError as error:
                return error

        self.job.start(work(), lambda opened: self._show(place, opened))

    def _show(self, place: int, opened: tuple[Record, Findings] | TrussegError) -> None:
        self._save_edits()  # any that were made while the next case was being read
        self._close()
        self.cases.setCurrentRow(place)
        if isinstance(opened, TrussegError):
            self.job.say(str(opened), error=True)
            return
        record, findings = opened
        self._records[place] = record
        self._list()
        session, result = self.session, findings.result
        board = session.open(result.scan)
        session.saved_as[board, self._folder.path.resolve()] = record.stem
        session.corrections(board).resume(result)
        session.use_details(board, findings.details)
        for name, mask in findings.others.items():
            structure_layer(board, name, mask)
        self._open = _Open(place, board, findings, exported=record.review != "corrected")
        session.show_gland(result)
        self._reset_view()
        self.report(result)
        if not self._folder.has_model(record.recipe.model):
            self.job.say(f"{self.job.status.text()} {_MODEL_IS_GONE}", error=True)

    def _close(self) -> None:
        case, self._open = self._open, None
        if case:
            case.board.close()

    def _save_edits(self) -> None:
        if self._open and self._open.board not in self.session.boards:
            self._open = None
        if not (case := self._open) or self.job.busy:
            return
        findings = final_findings(self.session, case.board)
        if _differ(findings, case.saved):
            record, recipe = self._records[case.place], None
            if (findings.result.scan, findings.result.model) != (
                case.saved.result.scan,
                case.saved.result.model,
            ):
                recipe = recipe_for(self.session, findings, self._folder, record.recipe.formats)
            self._records[case.place] = self._folder.note(record.stem, findings, recipe)
            case.saved, case.exported = findings, False
            self._list()

    def _tell(self, message: str, warning: bool) -> None:
        if self._open:
            self.job.say(message, warning)

    def _list(self) -> None:
        row = self.cases.currentRow()
        self.cases.clear()
        self.cases.addItems(
            [
                f"{r.confidence:.2f}  {r.stem}  ({r.review or r.row['status']})"
                for r in self._records
            ]
        )
        self.cases.setCurrentRow(row)
        accepted = sum(record.review == "accepted" for record in self._records)
        self.summary.setText(
            f"{accepted} of {len(self._records)} accepted in {self._folder.path.name}"
        )

    def _teach(self) -> None:
        folder, accepted = self._folder, [r for r in self._records if r.review == "accepted"]
        if not accepted:
            raise TrussegError("Accept some cases first.")

        def work() -> Work[list[Case]]:
            cases = []
            for number, record in enumerate(accepted):
                yield Progress(f"Reading {record.name}", number / len(accepted))
                result = folder.reopen(record)[1].result
                if result.mask.any() and result.scan.kind is not Kind.CINE:
                    cases.append(Case(result.scan, result.mask, record.stem))
            return cases

        def finish(cases: list[Case]) -> None:
            for case in cases:
                self.session.add_case(case)
            self.job.say(f"Listed {len(cases)} cases. Press Adapt in the Training dock.")

        self.job.start(work(), finish)


def _differ(now: Findings, before: Findings) -> bool:
    return (
        now.details != before.details
        or now.others.keys() != before.others.keys()
        or now.result.scan is not before.result.scan
        or now.result.edits.ends != before.result.edits.ends
        or len(now.result.edits.slices) != len(before.result.edits.slices)
        or not np.array_equal(now.result.mask, before.result.mask)
        or not np.array_equal(now.result.edits.pins, before.result.edits.pins)
        or any(not np.array_equal(mask, before.others[name]) for name, mask in now.others.items())
    )
