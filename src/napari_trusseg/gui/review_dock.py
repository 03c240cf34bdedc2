"""The Review dock: an output folder's results from the least confident, saved as it goes."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from qtpy.QtWidgets import QListWidget

from napari_trusseg.cases import Case
from napari_trusseg.cohort.folder import Folder
from napari_trusseg.cohort.record import Recipe, Record
from napari_trusseg.errors import TrussegError
from napari_trusseg.findings import Findings
from napari_trusseg.gui.board import Board
from napari_trusseg.gui.dialogs import ask_for_folder
from napari_trusseg.gui.dock import Dock
from napari_trusseg.gui.final import final_findings
from napari_trusseg.gui.job import plain_label
from napari_trusseg.gui.pin_tool import start_pinning
from napari_trusseg.gui.saving import save_case
from napari_trusseg.gui.structures import structure_layer
from napari_trusseg.io.scans import Given
from napari_trusseg.progress import Progress, Work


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
        if not (records := Folder(path).records()):
            raise TrussegError(f"{path}: This has no results. Run `trusseg segment --out` into it.")
        if case := self._leave(False):
            save_case(self._folder, self._records[case.place], case.saved, keep=False)
        self._close()
        self._folder, self._records = Folder(path), records
        self._list()
        self._go(self._undecided_after(-1) or 0)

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
        """Write the files of the case that is open, if they are behind, and open another."""
        if self.job.busy:
            return
        left, folder, records = self._leave(accept), self._folder, self._records

        def work() -> Work[Findings | TrussegError | None]:
            if left:
                yield Progress("Saving", 0.2)
                record = records[left.place]
                record = replace(record, review="accepted") if accept else record
                records[left.place] = save_case(folder, record, left.saved, keep=False)
                left.exported = True
            if place is None:
                return None
            yield Progress(f"Opening {records[place].name}", 0.6)
            try:
                records[place], findings = folder.reopen(records[place])
            except TrussegError as error:
                return error
            return findings

        self.job.start(work(), lambda opened: self._show(place, opened))

    def _leave(self, accept: bool) -> _Open | None:
        """Return the open case if its files need writing."""
        self._save_edits()
        if accept and not self._open:
            raise TrussegError("No case is open. Press Next.")
        return self._open if self._open and (accept or not self._open.exported) else None

    def _show(self, place: int | None, opened: Findings | TrussegError | None) -> None:
        self._list()
        if place is None or opened is None:
            self.job.say("There is no other case left to review.")
            return
        self._close()
        self.cases.setCurrentRow(place)
        if isinstance(opened, TrussegError):
            self.job.say(str(opened), error=True)
            return
        session, result = self.session, opened.result
        board = session.open(result.scan)
        session.corrections(board).resume(result)
        session.use_details(board, opened.details)
        for name, mask in opened.others.items():
            structure_layer(board, name, mask)
        self._open = _Open(place, board, opened, self._records[place].review != "corrected")
        session.show_gland(result)
        self._reset_view()
        self.report(result)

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
            record, result = self._records[case.place], findings.result
            if result.scan is not case.saved.result.scan:  # the user pressed Segment again
                self._folder.keep_model(self.session.model)
                anew = Recipe(result.model, self.session.method, Given.of(result.scan))
                record = replace(record, recipe=replace(anew, formats=record.recipe.formats))
            self._records[case.place] = self._folder.note(record, findings)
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
                if result.mask.any() and result.scan.kind != "cine":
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
        or not np.array_equal(now.result.mask, before.result.mask)
        or not np.array_equal(now.result.edits.pins, before.result.edits.pins)
        or any(not np.array_equal(mask, before.others[name]) for name, mask in now.others.items())
    )
