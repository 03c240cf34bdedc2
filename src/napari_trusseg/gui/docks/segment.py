"""The Segment dock: the whole pipeline in one press, and the corrections after it."""

from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from qtpy.QtWidgets import QComboBox, QWidget

from napari_trusseg.data.cases import Case
from napari_trusseg.data.edits import Edits
from napari_trusseg.data.geometry import Kind
from napari_trusseg.document import changes
from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.images.scans import scan_of
from napari_trusseg.gui.session.desk import Page
from napari_trusseg.gui.session.runs import Run
from napari_trusseg.gui.widgets.dock import Dock, row_of
from napari_trusseg.gui.widgets.loop_panel import LoopPanel
from napari_trusseg.gui.widgets.readout import Readout
from napari_trusseg.gui.widgets.saving import export, save_mask
from napari_trusseg.gui.widgets.tool_row import tool_row, undo_buttons
from napari_trusseg.numerics.arrays import IndexPoints
from napari_trusseg.probe.geometry import ScanPlane
from napari_trusseg.results.result import Result

_FOUND = "find it"
_ELSEWHERE = 0.3  # share of the gland's size, within which a place counts as seen


class SegmentDock(Dock):
    """Outlines the selected image, shows only the result, and lets the user correct it."""

    KEYS: ClassVar = {
        "Segment": "G",
        "Look": "Shift+Q",
        "Pin": "K",
        "Draw": "Shift+K",
        "Box": "Shift+G",
        "Most doubtful": "N",
        "Undo": "U",
        "Redo": "Shift+U",
        "Accept slice": "H",
        "Apex here": "Q",
        "Base here": "W",
        "Add to training": "J",
    }

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self._toured: Result | None = None
        self._visited: list[IndexPoints] = []
        """The doubtful places of that result that the user has been shown."""
        self.readout = Readout()
        self._shown: Result | None = None
        self._hint = ""
        self.plane = QComboBox(toolTip="Set it if a frame's plane is mistaken.")
        self.plane.addItems([_FOUND, *ScanPlane])
        self.plane.textActivated.connect(lambda name: self.attempt(partial(self._set_plane, name)))
        self.require(self.plane, self.has_scan)
        self._header.addRow("Plane", self.plane)

        segment = "Segment", "Outline the prostate in the selected scan.", self.segment
        self.body.addWidget(self.button(segment, self.has_scan, is_main=True))
        self.body.addWidget(self.readout)
        self.body.addLayout(tool_row(self))
        clear = "Clear", "Take back all corrections of the gland. Undo restores them.", self._clear
        self.body.addLayout(row_of(*undo_buttons(self), self.button(clear, self._is_edited)))
        doubt = "Most doubtful", "Go to the next place to check.", self._go_to_doubt
        accept = "Accept slice", "Keep this transverse slice as it is, and go on.", self._accept
        base = "Base here", "End the gland at the crosshair.", partial(self._set_end, "base")
        apex = "Apex here", "End the gland at the crosshair.", partial(self._set_end, "apex")
        self._for_volumes = QWidget()
        self._for_volumes.setLayout(self.buttons(accept, base, apex, needs=self._has_volume))
        self._for_volumes.layout().setContentsMargins(0, 0, 0, 0)
        self.loop = LoopPanel(self, self._segment_if_idle)
        training = (
            "Add to training",
            "Accept this outline as a training case.",
            self._add_to_training,
        )
        self.body.addWidget(self._for_volumes)
        self.body.addWidget(self.loop)
        self.body.addLayout(
            row_of(self.button(doubt, self.has_gland), self.button(training, self._can_train))
        )
        self.add_buttons(
            ("Export...", "Write the mask, a report or DICOM files.", partial(export, self)),
            ("Save mask...", "Save the mask, with your edits.", partial(save_mask, self)),
            needs=self._has_outline,
        )
        self.session.desk.box_drawn.connect(self._segment_if_idle)
        self.session.shown.connect(self._show_readout)
        self.follow(self._show_scan)

    def segment(self) -> None:
        """Start the work."""
        run = Run(self.session)

        def finish(_: object) -> None:
            is_showing = self.session.image is run.board.image
            self.job.say("Check every view. Pin the boundary where the outline is off.")
            if not is_showing:
                self.report(run.result, run.board)

        if self.session.desk.page is Page.CASES:
            self.session.desk.show_scan()
        self.job.start(run.advance(), finish, run.show)

    def _has_volume(self) -> bool:
        scene = self.session.scene
        return bool(scene and scene.sections and scene.scan.kind is Kind.VOLUME)

    def _has_outline(self) -> bool:
        """Tell whether there is a result, or perhaps a layer of the user's own."""
        work, active = self.session.work, self.session.layers.selection.active
        has_result = work is not None and work.last_document.has_result
        return has_result or (self.has_scan() and active not in (None, *self.session.scans))

    def _can_train(self) -> bool:
        return self._has_outline() and self.session.kind is not Kind.CINE

    def _is_edited(self) -> bool:
        scene = self.session.scene
        return bool(scene and scene.result and scene.state.edits.are_made)

    def _show_scan(self) -> None:
        work = self.session.work
        hint = "Press Segment." if self.has_scan() else "Open a scan first."
        if work and work.last_document.has_result:
            hint = "The scan has changed since it was outlined. Press Segment."
        self._hint = hint
        self._show_readout()
        kind = self.session.kind
        self._for_volumes.setVisible(kind is Kind.VOLUME)
        self.loop.setVisible(kind is Kind.CINE)
        self.loop.refresh()
        self._header.setRowVisible(self.plane, self.session.kind is not Kind.VOLUME)
        self.plane.setCurrentText((work and work.last_document.plane) or _FOUND)

    def _show_readout(self) -> None:
        """Show the result, or of a loop that of the frame on the screen."""
        work = self.session.work
        result = work.scene.result if work else None
        if work and result and result.scan.kind is Kind.CINE:
            doubts = result.verdict.doubts
            frame = result.frame(round(work.cursor[0]))
            notes = (*frame.verdict.notes, *(["The whole loop:", *doubts] if doubts else []))
            result = replace(frame, verdict=replace(frame.verdict, notes=notes))
        if result is not self._shown or result is None:
            self._shown = result
            self.readout.show_result(result, self._hint)

    def _set_plane(self, name: str) -> None:
        document = self.session.corrections().document
        document.plane = None if name == _FOUND else ScanPlane(name)
        if document.has_result:
            self._segment_if_idle()

    def _segment_if_idle(self) -> None:
        if not self.job.busy:
            self.attempt(self.segment)

    def _go_to_doubt(self) -> None:
        work = self.session.corrections()
        work.move_to(np.rint(self._next_doubtful_place(work.result)))
        work.marked = self._visited[-1]
        self.session.desk.show_scan()
        self.session.shown.emit()
        self.job.say(f"Doubtful place {len(self._visited)} is ringed.")

    def _next_doubtful_place(self, result: Result) -> IndexPoints:
        """Return the most doubtful place that is far from those shown so far, or start again."""
        places = result.doubtful_places
        if not len(places):
            raise TrussegError("No prostate was found, so there is no outline to check.")
        if result is not self._toured:
            self._toured, self._visited = result, []
        size = np.ptp(places, axis=0).clip(min=1)
        unseen = places
        for seen in self._visited:
            unseen = unseen[np.linalg.norm((unseen - seen) / size, axis=1) > _ELSEWHERE]
        if not len(unseen):
            unseen, self._visited = places, []
        self._visited.append(unseen[0])
        return unseen[0]

    def _accept(self) -> None:
        work = self.session.corrections()
        findings = work.findings
        index = work.scene.cuts[0].index_of(work.cursor)
        mask, axis = findings.result.mask, findings.result.slice_axis
        work.change_state(lambda state: changes.accepted(state, mask, axis, index))
        work.move_to(np.rint(work.cursor) - findings.anatomy.directions["base"])

    def _set_end(self, end: str) -> None:
        work = self.session.corrections()
        findings = work.findings
        index = work.scene.cuts[0].index_of(work.cursor)
        work.change_state(lambda state: changes.with_end(state, findings, end, index))

    def _clear(self) -> None:
        self.session.corrections().change(lambda _: Edits())

    def _add_to_training(self) -> None:
        _, mask = self.session.selected_mask()
        message = self.session.add_case(Case(scan_of(self.session.board().image), mask))
        self.job.say(f"{message} Press Adapt in the Training dock to learn from it.")
