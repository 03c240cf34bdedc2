"""The fields for what no scan shows: the PSA, the patient's sides and the margins."""

from dataclasses import fields, replace
from functools import partial
from typing import Any

from qtpy.QtCore import QSignalBlocker
from qtpy.QtWidgets import QComboBox, QDoubleSpinBox, QFormLayout, QLineEdit, QWidget

from napari_trusseg.gui.widgets.dock import Dock
from napari_trusseg.measure.size import parse_psa
from napari_trusseg.probe.geometry import AXES
from napari_trusseg.results.findings import Details
from napari_trusseg.results.margins import WIDEST_MM, Margins

_UNSAID = "not confirmed"


class DetailsForm:
    """Shows and sets the selected image's details. `sides` and `margins` are forms to lay out."""

    def __init__(self, dock: Dock) -> None:
        self._dock, self._session = dock, dock.session
        self.psa = QLineEdit(placeholderText="ng/mL", toolTip="The serum PSA, for its density.")
        self.psa.editingFinished.connect(partial(dock.attempt, self._store_psa))
        self.sides, self.margins = QWidget(), QWidget()

        form = QFormLayout(self.sides)
        self.choices: dict[str, QComboBox] = {}
        for name, label, values, text, tip in (
            ("left", "Patient's left", AXES, "image's {}", "L marks it in the viewer."),
            (
                "base",
                "Base",
                ("first", "last"),
                "{} slice",
                "It is marked in the viewer.",
            ),
        ):
            box = self.choices[name] = QComboBox(toolTip=f"{tip} A guess has a question mark.")
            box.setMinimumWidth(120)
            box.addItem(_UNSAID, None)
            for value in values:
                box.addItem(text.format(value), value)
            box.currentIndexChanged.connect(partial(self._store, "sides", name, box.currentData))
            form.addRow(label, box)

        form = QFormLayout(self.margins)
        self.widths: dict[str, QDoubleSpinBox] = {}
        for name in (field.name for field in fields(Margins)):
            width = self.widths[name] = QDoubleSpinBox(decimals=1, maximum=WIDEST_MM, suffix=" mm")
            width.setToolTip(f"The margin on the patient's {name} side.")
            width.valueChanged.connect(partial(self._store, "margins", name, width.value))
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

    def _store_psa(self) -> None:
        board, text = self._session.board(), self.psa.text().strip()
        self.psa.setModified(False)
        details = replace(self._session.details(board), psa=parse_psa(text) if text else None)
        self._session.use_details(board, details)

    def _store(self, part: str, name: str, value: Any, _: object) -> None:
        def store() -> None:
            details = self._session.details(board := self._session.board())
            changed = replace(getattr(details, part), **{name: value()})
            self._session.use_details(board, replace(details, **{part: changed}))

        self._dock.attempt(store)
