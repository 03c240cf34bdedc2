"""What the Segment dock has for a cine loop: its curve, its best frame, and making a volume."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.document.taking_out import frame_document
from napari_trusseg.gui.widgets.curve import Curve
from napari_trusseg.gui.widgets.dock import Dock, row_of
from napari_trusseg.gui.widgets.sweep_dialog import SweepDialog
from napari_trusseg.progress import Progress, Work


class LoopPanel(QWidget):
    """Works inside `dock`. It takes the place of the buttons for a volume."""

    def __init__(self, dock: Dock, segment: Callable[[], object]) -> None:
        super().__init__()
        self._dock = dock
        self._session = dock.session
        self._segment = segment
        self.curve = Curve()
        self.curve.chosen.connect(self._go_to)
        best = "Best frame", "Go to the widest section among the surest frames.", self._go_to_best
        take = "Take out", "Open this frame as a case of its own.", self._take_out
        sweep = "Sweep...", "Make a volume of these frames, by their angles.", self._ask_of_sweep
        buttons = dock.button(best, dock.has_gland), dock.button(take), dock.button(sweep)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.curve)
        layout.addLayout(row_of(*buttons))
        self._session.shown.connect(self.refresh)

    def refresh(self) -> None:
        """Plot the selected loop."""
        work = self._session.work
        if work and work.scene.scan.kind is Kind.CINE:
            result = work.last_document.fitting_result
            self.curve.show_frames(result.frames if result else (), round(work.cursor[0]))

    def _go_to(self, number: int) -> None:
        work = self._session.corrections()
        work.move_to(np.array([number, *work.cursor[1:]]))

    def _go_to_best(self) -> None:
        best = self._session.corrections().result.best_frame
        assert best is not None
        self._go_to(best)

    def _take_out(self) -> None:
        work = self._session.corrections()
        document = frame_document(work.document, round(work.cursor[0]))
        self._session.open_document(document, self._session.store)
        self._dock.job.say("The frame is a case of its own now. The loop is still open.")

    def _ask_of_sweep(self) -> None:
        dialog = SweepDialog(self, self._session.corrections().document.scan)
        dialog.stated.connect(lambda making: self._dock.attempt(partial(self._reconstruct, making)))
        dialog.open()

    def _reconstruct(self, making: Callable[[], Scan]) -> None:
        def reconstructing() -> Work[Scan]:
            yield Progress("Reconstructing the sweep", 0.3)
            return making()

        def finish(volume: Scan) -> None:
            self._session.open(replace(volume, name=f"{volume.name} volume"))
            self._segment()

        self._dock.job.start(reconstructing(), finish)
