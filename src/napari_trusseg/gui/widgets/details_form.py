"""The fields for what no scan shows: the PSA, the patient's sides and the margins."""

from collections.abc import Mapping
from dataclasses import fields, replace
from functools import partial
from typing import Any

from qtpy.QtCore import QSignalBlocker
from qtpy.QtWidgets import QComboBox, QDoubleSpinBox, QFormLayout, QLineEdit, QWidget

from napari_trusseg.gui.widgets.dock import Dock
from napari_trusseg.measure.size import parse_psa
from napari_trusseg.probe.geometry import AXES
from napari_trusseg.results.details import Details
from napari_trusseg.results.margins import WIDEST_MM, Margins

_UNSAID = "not confirmed"


class DetailsForm:
    """Shows and sets the selected image's details. `sides` and `margins` are forms to lay out."""

    def __init__(self, dock: Dock) -> None:
        self._dock = dock
        self._session = dock.session
        self.psa = QLineEdit(placeholderText="ng/mL", toolTip="The serum PSA, for its density.")
        self.psa.editingFinished.connect(partial(dock.attempt, self._store_psa))

        lefts = {side: f"image's {side}" for side in AXES}
        bases = {end: f"{end} slice" for end in ("first", "last")}
        self.choices = {
            "left": self._side_box("left", lefts, "L marks it in the viewer."),
            "base": self._side_box("base", bases, "It is marked in the viewer."),
        }
        self.sides = QWidget()
        form = QFormLayout(self.sides)
        form.addRow("Patient's left", self.choices["left"])
        form.addRow("Base", self.choices["base"])

        self.widths = {field.name: self._margin_box(field.name) for field in fields(Margins)}
        self.margins = QWidget()
        form = QFormLayout(self.margins)
        for name, width in self.widths.items():
            form.addRow(name.capitalize(), width)

    def load(self) -> None:
        """Show the selected image's details."""
        session = self._session
        details = Details() if session.image is None else session.details(session.board())
        if not (self.psa.hasFocus() and self.psa.isModified()):
            self.psa.setText(f"{details.psa:g}" if details.psa else "")
        for name, box in self.choices.items():
            with QSignalBlocker(box):
                box.setCurrentIndex(max(box.findData(getattr(details.sides, name)), 0))
        for name, width in self.widths.items():
            with QSignalBlocker(width):
                if width.value() != (mm := getattr(details.margins, name)):
                    width.setValue(mm)

    def _side_box(self, name: str, labels: Mapping[Any, str], tooltip: str) -> QComboBox:
        box = QComboBox(toolTip=f"{tooltip} A guess has a question mark.")
        box.setMinimumWidth(120)
        box.addItem(_UNSAID, None)
        for value, label in labels.items():
            box.addItem(label, value)
        box.currentIndexChanged.connect(partial(self._store, "sides", name, box.currentData))
        return box

    def _margin_box(self, name: str) -> QDoubleSpinBox:
        box = QDoubleSpinBox(decimals=1, maximum=WIDEST_MM, suffix=" mm")
        box.setToolTip(f"The margin on the patient's {name} side.")
        box.valueChanged.connect(partial(self._store, "margins", name, box.value))
        return box

    def _store_psa(self) -> None:
        board = self._session.board()
        text = self.psa.text().strip()
        self.psa.setModified(False)
        details = replace(self._session.details(board), psa=parse_psa(text) if text else None)
        self._session.use_details(board, details)

    def _store(self, part: str, name: str, value: Any, _: object) -> None:
        def store() -> None:
            board = self._session.board()
            details = self._session.details(board)
            changed = replace(getattr(details, part), **{name: value()})
            self._session.use_details(board, replace(details, **{part: changed}))

        self._dock.attempt(store)
