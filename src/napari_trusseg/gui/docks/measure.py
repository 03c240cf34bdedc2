"""The Measure dock: sizes that follow every edit, margins, other structures, and the export."""

from functools import partial
from itertools import cycle
from typing import Any, ClassVar

from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QCheckBox, QComboBox, QFormLayout, QGridLayout, QVBoxLayout, QWidget

from napari_trusseg.errors import TrussegError
from napari_trusseg.exporting.formats import FORMATS
from napari_trusseg.gui.images.scans import scan_of
from napari_trusseg.gui.layers.structures import structure_layer
from napari_trusseg.gui.session import preferences
from napari_trusseg.gui.session.measure_layers import MeasureLayers
from napari_trusseg.gui.session.sketching import line_in, start_line
from napari_trusseg.gui.session.slicing import go_to_slice, slice_across
from napari_trusseg.gui.widgets.details_form import DetailsForm
from napari_trusseg.gui.widgets.dock import Dock
from napari_trusseg.gui.widgets.fold import Fold
from napari_trusseg.gui.widgets.job import plain_label
from napari_trusseg.gui.widgets.saving import export, ticked_formats
from napari_trusseg.measure.size import Measures, length_mm

_DIAMETERS = ("width", "height", "length")


class MeasureDock(Dock):
    """Measures the final mask. It adds its layers only once it can be seen."""

    SEGMENTS: ClassVar = False

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self._stale = True
        self._turns = cycle(_DIAMETERS)
        self._layers = MeasureLayers.of(self.session)
        self.table = plain_label()
        self.by_hand = plain_label()
        self.details = DetailsForm(self)
        psa = QFormLayout()
        psa.addRow("PSA", self.details.psa)
        self.body.addWidget(self.table)
        self.body.addLayout(psa)
        self.add_buttons(
            ("Next caliper", "Go to the slice of the width, height or length.", self._next_caliper),
            ("Export...", "Write the ticked formats to a folder.", partial(export, self)),
        )
        self.body.addLayout(self._format_boxes())
        self.body.addWidget(Fold("Patient's sides", self.details.sides))
        self.body.addWidget(Fold("Margins", self.details.margins))
        self.body.addWidget(Fold("Other structures", self._structures_page()))
        self.body.addWidget(Fold("Your own calipers", self._calipers_page()))
        self.session.changed.connect(self.details.load)
        self.session.touched.connect(self._outdate)

    def paintEvent(self, event: Any) -> None:  # noqa: N802
        """Catch up. A dock behind another's tab is never painted."""
        if self._stale:
            self._stale = False
            QTimer.singleShot(0, self.refresh)

    def refresh(self) -> None:
        """Measure, and draw."""
        self.details.load()
        self._read_own_calipers()
        try:
            findings = self._layers.update(self.session.board())
            words = findings.in_words()
        except TrussegError as error:
            self.table.setText(str(error))
            return
        self.table.setText("\n".join([_listed(words), findings.message]).strip())

    def turn_to_scan(self) -> None:
        """Take the measures away at once. They come back for this scan when the user pauses."""
        self.table.clear()
        if not self.job.busy:
            self.job.say("")

    def _outdate(self) -> None:
        self._stale = True
        self.update()

    def _format_boxes(self) -> QGridLayout:
        grid = QGridLayout()
        self.formats: dict[str, QCheckBox] = {}
        for number, each in enumerate(FORMATS.values()):
            box = QCheckBox(each.label, toolTip=each.about, checked=each.name in ticked_formats())
            box.toggled.connect(self._remember_formats)
            grid.addWidget(box, *divmod(number, 2))
            self.formats[each.name] = box
        return grid

    def _remember_formats(self) -> None:
        ticked = [name for name, box in self.formats.items() if box.isChecked()]
        preferences.remember("formats", " ".join(ticked))

    def _structures_page(self) -> QWidget:
        self.structure = QComboBox(editable=True, toolTip="The structure's name in DICOM exports.")
        self.structure.addItems(["Urethra", "Rectum", "Bladder"])
        row = self.buttons(("Draw", "Paint this structure, on a layer of its own.", self._draw))
        row.insertWidget(0, self.structure, stretch=1)
        page = QWidget()
        page.setLayout(row)
        return page

    def _draw(self) -> None:
        layer = structure_layer(self.session.board(), self.structure.currentText().strip())
        self.session.layers.selection.active = layer
        layer.mode = "paint"
        self.job.say(
            "Paint it. In a volume, the slices between those that you paint are filled in."
        )

    def _calipers_page(self) -> QWidget:
        page = QVBoxLayout(holder := QWidget())
        planes = ("a transverse", "a transverse", "a sagittal")
        actions = (
            (name.capitalize(), f"Drag the {name} on {plane} frame.", partial(self._place, name))
            for name, plane in zip(_DIAMETERS, planes, strict=True)
        )
        page.addLayout(self.buttons(*actions))
        page.addWidget(self.by_hand)
        return holder

    def _place(self, name: str) -> None:
        if scan_of(self.session.board().image).spacing is None:
            raise TrussegError("Calipers need the pixel size. Type it, or press Ruler.")
        start_line(self.session, name, lambda _: self._outdate())
        for board in self.session.boards:  # or one patient's length could meet another's width
            if board is not self.session.board() and line_in(board, name) is not None:
                board.set_aside(name)
        self.job.say(f"Drag across the gland's {name}.")

    def _read_own_calipers(self) -> None:
        lines = {
            name: (board, ends)
            for board in self.session.boards
            for name in _DIAMETERS
            if (ends := line_in(board, name)) is not None
        }
        mm = {name: length_mm(ends, scan_of(board.image)) for name, (board, ends) in lines.items()}
        psa = next(filter(None, (self.session.details(b).psa for b, _ in lines.values())), None)
        frames = ", ".join(dict.fromkeys(board.image.name for board, _ in lines.values()))
        words = Measures.of_diameters(**mm).with_psa(psa).in_words()
        self.by_hand.setText(_listed(words | {"On": frames}) if words else "")

    def _next_caliper(self) -> None:
        result = self.session.corrections().result
        calipers = result.calipers
        if not (calipers and result.view):
            raise TrussegError(
                "There are no calipers, as the mask is empty or this is a cine loop."
            )
        name = next(name for name in self._turns if name in calipers)
        if result.mask.ndim == 3:
            lateral_axis = int(abs(calipers["width"][1] - calipers["width"][0]).argmax())
            axis = lateral_axis if name == "length" else result.view.probe.slice_axis
            slice_across(self.session.dims, axis)
            go_to_slice(self.session.dims, self.session.board().image, axis, calipers[name][0])
        self.job.say(f"Showing the {name}.")


def _listed(words: dict[str, str]) -> str:
    return "\n".join(f"{title}: {text}" for title, text in words.items())
