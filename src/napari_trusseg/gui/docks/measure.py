"""The Measure dock: sizes that follow every edit, the structures, the margin, and the export."""

from functools import partial
from itertools import cycle
from typing import Any, ClassVar

import numpy as np
from qtpy.QtWidgets import QLabel

from napari_trusseg.data.edits import DIAMETERS
from napari_trusseg.data.geometry import Kind
from napari_trusseg.gui.controls.labels import Message
from napari_trusseg.gui.session.desk import Page
from napari_trusseg.gui.widgets.dock import Dock, row_of
from napari_trusseg.gui.widgets.margin_form import MarginForm
from napari_trusseg.gui.widgets.psa_field import PsaField
from napari_trusseg.gui.widgets.saving import export
from napari_trusseg.gui.widgets.sides_row import SidesRow
from napari_trusseg.gui.widgets.structure_list import StructureList
from napari_trusseg.results.details import Details

# Measures that share a line, with what stands before each there.
_LINES = (
    {"Area": "Area ", "Volume": "Volume ", "90% interval": "90%: "},
    {"Width": "W ", "Height": "H ", "Length": "L "},
    {"Ellipsoid (π/6)": "Ellipsoid ", "Bullet (π/4.8)": "Bullet "},
    {"PSA density": "PSA density "},
)


class MeasureDock(Dock):
    """Measures the final mask. The views show the calipers while it is in front."""

    CALIBRATES: ClassVar = False
    SEGMENTS: ClassVar = False
    SHOWS_CALIPERS: ClassVar = True

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self._turns = cycle(DIAMETERS)
        self.table = Message(lines=len(_LINES))
        self.psa = PsaField(self, lambda: self.session.work)
        self.structures = StructureList(self)
        self.margins = MarginForm(self)
        self.sides = SidesRow(self.session)
        caliper = "Next caliper", "Go to the width, the height or the length.", self._next_caliper
        exporting = "Export...", "Write the mask, a report or DICOM files.", partial(export, self)

        self.body.addWidget(self.table)
        self.body.addLayout(
            row_of(QLabel("PSA"), self.psa, self.button(caliper, self._has_calipers))
        )
        for widget in (self.structures, self.margins, self.sides):
            self.body.addSpacing(2)
            self.body.addWidget(widget)
        self.body.addWidget(self.button(exporting, self.has_result, is_main=True))
        self._said = ""
        self.session.corrected.connect(self.refresh)
        self.session.touched.connect(self.refresh)

    def refresh(self) -> None:
        """Measure, if anyone can see it."""
        if not self.is_in_front:
            return
        scene = self.session.scene
        self.margins.load(scene.details if scene else Details())
        if not (scene and scene.result):
            self.table.say("There is no outline that fits the scan. Press Segment.")
            self.structures.refresh()
            return
        words = scene.result.measures.with_psa(scene.details.psa).in_words()
        lines = (
            [line[title] + words[title] for title in line if title in words] for line in _LINES
        )
        self.table.say("\n".join(filter(None, map(",   ".join, lines))))
        work = self.session.work
        if work and work.is_settled:  # a margin and a reference's distances take a moment
            self.structures.refresh()
            self._say(scene.problem or work.last_document.findings.message)

    def turn_to_scan(self) -> None:
        """Show the other scan's measures at once."""
        super().turn_to_scan()
        self._said = ""
        self.refresh()

    def come_to_front(self) -> None:
        """Catch up."""
        super().come_to_front()
        self.refresh()

    def _say(self, remarks: str) -> None:
        """Show remarks when they change, and otherwise leave the tool's hint."""
        if remarks != self._said and not self.job.busy:
            self._said = remarks
            self.job.say(remarks, error=bool(remarks))

    def _has_calipers(self) -> bool:
        scene = self.session.scene
        return bool(scene and scene.sections and scene.scan.kind is Kind.VOLUME)

    def _next_caliper(self) -> None:
        work = self.session.corrections()
        name = next(self._turns)
        work.move_to(np.rint(work.result.calipers[name].mean(axis=0)))
        self.session.desk.show(Page.PLANES)
        self.job.say(f"The crosshair is on the {name}. Drag an end to change it.")
