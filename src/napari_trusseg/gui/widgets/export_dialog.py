"""Asking what to export, and where to."""

from dataclasses import dataclass, replace
from pathlib import Path

from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import (
    QCheckBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QGridLayout,
    QLineEdit,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from napari_trusseg.data.geometry import Kind
from napari_trusseg.errors import TrussegError
from napari_trusseg.exporting.formats import FORMATS
from napari_trusseg.exporting.suitability import why_unsuitable
from napari_trusseg.gui.controls import preferences
from napari_trusseg.gui.controls.dialogs import ask_for_folder
from napari_trusseg.gui.controls.fields import NumberBox
from napari_trusseg.gui.controls.labels import MAIN_BUTTON, Message
from napari_trusseg.gui.session.corrections import Corrections
from napari_trusseg.gui.session.session import Session
from napari_trusseg.gui.widgets.dock import row_of
from napari_trusseg.gui.widgets.sides_row import SidesRow
from napari_trusseg.results.details import WIDEST_PLANE_SPACING_MM, Details

_FOLDER_NAME = "trusseg-results"


@dataclass(frozen=True)
class Order:
    """The `formats` to write in a `folder`, and the `details` with what the user typed for them."""

    folder: Path
    formats: tuple[str, ...]
    details: Details


def ticked_formats() -> tuple[str, ...]:
    """Return the formats that were last exported."""
    ticked = preferences.recall("formats", "mask html").split()
    return tuple(name for name in FORMATS if name in ticked)


class ExportDialog(QDialog):
    """For the work on one scan, or on two views. It stays open until all that is ticked can be."""

    ordered = Signal(object)

    def __init__(self, parent: QWidget, session: Session, works: list[Corrections]) -> None:
        super().__init__(parent.window(), windowTitle="Export")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._works = works
        details, scan = works[0].document.details, works[0].document.scan
        self.folder = QLineEdit(preferences.recall("exports", str(Path.home() / _FOLDER_NAME)))
        self.folder.setToolTip("It is made if need be. No other case's files are replaced.")
        browse = QPushButton("Choose...", toolTip="Choose the folder.", autoDefault=False)
        browse.clicked.connect(self._browse)

        grid = QGridLayout()
        self.formats: dict[str, QCheckBox] = {}
        for number, each in enumerate(FORMATS.values()):
            box = QCheckBox(each.label, toolTip=each.about, checked=each.name in ticked_formats())
            if len(works) > 1 and each.is_dicom:  # two frames have no places in the patient
                box.setChecked(False)
                box.setEnabled(False)
            box.toggled.connect(self._check)
            grid.addWidget(box, *divmod(number, 3))
            self.formats[each.name] = box

        self.patient_id = QLineEdit(details.patient_id, placeholderText="left out of the report")
        self.patient_id.setToolTip("It goes into the report, and into RTSTRUCT and SEG.")
        self._own_id = next((str(p.header.get("PatientID") or "") for p in scan.header.planes), "")
        from_dicom = QPushButton("From DICOM", enabled=bool(self._own_id), autoDefault=False)
        from_dicom.setToolTip("Use the scan's own patient ID.")
        from_dicom.clicked.connect(lambda: self.patient_id.setText(self._own_id))
        self.operator = QLineEdit(details.operator, placeholderText="left out")
        self.operator.setToolTip("It goes into the report and the RTSTRUCT.")
        tip = "The distance between the planes of an RTSTRUCT or a SEG."
        self.plane_spacing = NumberBox(tip, decimals=2, maximum=WIDEST_PLANE_SPACING_MM)
        self.plane_spacing.setSpecialValueText("every slice")
        self.plane_spacing.setValue(details.plane_spacing or 0)

        form = QFormLayout()
        form.addRow("Folder", row_of(self.folder, browse))
        form.addRow("Formats", grid)
        form.addRow("Patient ID", row_of(self.patient_id, from_dicom))
        form.addRow("Operator", self.operator)
        if scan.kind is Kind.VOLUME:
            form.addRow("Plane spacing", self.plane_spacing)
        self.sides = SidesRow(session)
        self.problem = Message(lines=3)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.export = buttons.addButton("Export", QDialogButtonBox.ButtonRole.AcceptRole)
        self.export.setStyleSheet(MAIN_BUTTON)
        buttons.accepted.connect(self._order)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        layout.addLayout(form)
        if len(works) == 1:
            layout.addWidget(self.sides)
        layout.addWidget(self.problem)
        layout.addWidget(buttons)
        self.export.setDefault(True)
        for signal in (
            self.folder.textChanged,
            self.patient_id.textChanged,
            self.operator.textChanged,
        ):
            signal.connect(self._check)
        self.plane_spacing.valueChanged.connect(self._check)
        session.corrected.connect(self._check)
        self._check()

    def open_beside(self, dock: QWidget) -> None:
        """Open over a dock, so that the views and their labels stay in sight."""
        self.adjustSize()
        corner = dock.mapToGlobal(dock.rect().bottomRight())
        self.move(max(corner.x() - self.width(), 0), max(corner.y() - self.height() - 40, 0))
        self.open()

    def _browse(self) -> None:
        if folder := ask_for_folder(self, "Export to"):
            self.folder.setText(str(folder))

    def _read(self) -> Order:
        """Return what the fields ask for, or raise the reason why that cannot be done."""
        details = replace(
            self._works[0].document.details,
            patient_id=self.patient_id.text().strip(),
            operator=self.operator.text().strip(),
            plane_spacing=self.plane_spacing.value() or None,
        )
        formats = tuple(name for name, box in self.formats.items() if box.isChecked())
        if not any(FORMATS[name].names_people for name in formats):
            # The folder's hidden record alone would hold them.
            details = replace(details, patient_id="", operator="")
        for name in formats:
            for work in self._works:
                if reason := why_unsuitable(name, replace(work.findings, details=details)):
                    raise TrussegError(f"{FORMATS[name].label}: {reason}")
        folder = Path(self.folder.text().strip().strip('"')).expanduser()
        if not folder.is_absolute():
            raise TrussegError("Choose a folder, or type its whole path.")
        return Order(folder, formats, details)

    def _check(self) -> Order | None:
        try:
            order = self._read()
        except TrussegError as error:
            self.problem.say(str(error), is_warning=True)
            self.export.setEnabled(False)
            return None
        self.problem.say("")
        self.export.setEnabled(True)
        return order

    def _order(self) -> None:
        if order := self._check():
            preferences.remember("exports", str(order.folder))
            barred = [name for name in ticked_formats() if not self.formats[name].isEnabled()]
            preferences.remember("formats", " ".join([*order.formats, *barred]))
            self.accept()
            self.ordered.emit(order)
