"""Asking how a loop's frames lie in space."""

from functools import partial

from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QLineEdit,
    QPushButton,
    QWidget,
)

from napari_trusseg.data.scan import Scan
from napari_trusseg.gui.controls.dialogs import ask_for_file
from napari_trusseg.gui.controls.fields import NumberBox
from napari_trusseg.gui.controls.labels import plain_label
from napari_trusseg.gui.widgets.dock import row_of
from napari_trusseg.io.sweeps import reconstruct

_ROTATIONAL = (
    "The frames must be sagittal, turned evenly about the probe's axis, with the probe's face "
    "along their last row. The volume is only as right as these three numbers."
)
_TRACKED = "This loop has a pose for each frame. If it lacks its calibration, give PLUS's file."


class SweepDialog(QDialog):
    """Asks for the angles of a `loop`, or for the calibration of a tracked one."""

    stated = Signal(object)
    """What makes the volume when it is called."""

    def __init__(self, parent: QWidget, loop: Scan) -> None:
        super().__init__(parent.window(), windowTitle="Make a volume of a sweep")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._loop = loop
        self.first = _angle_box("The angle of the first frame.")
        self.last = _angle_box("The angle of the last frame.")
        self.radius = NumberBox("From the last row to the axis of rotation.", 2, maximum=100)
        self.radius.setMinimum(-0.01)
        self.radius.setValue(-0.01)
        self.radius.setSpecialValueText("unknown")
        self.calibration = QLineEdit(toolTip="The PLUS configuration file.")
        standard = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(standard.Ok | standard.Cancel)
        buttons.accepted.connect(self._state)
        buttons.rejected.connect(self.reject)
        self._ok = buttons.button(standard.Ok)

        form = QFormLayout(self)
        if loop.header.tracking:
            choose = QPushButton("Choose...", toolTip="Choose that file.", autoDefault=False)
            choose.clicked.connect(self._choose)
            form.addRow(plain_label(_TRACKED))
            form.addRow("Calibration", row_of(self.calibration, choose))
        else:
            form.addRow(plain_label(_ROTATIONAL))
            fields = {"First angle": self.first, "Last angle": self.last, "Radius": self.radius}
            for title, field in fields.items():
                form.addRow(title, field)
                field.setKeyboardTracking(True)
                field.valueChanged.connect(self._suit_fields)
            self._suit_fields()
        form.addRow(buttons)
        self.setMinimumWidth(420)

    def _suit_fields(self) -> None:
        """Offer no numbers of our own, since a guess would give a wrong volume."""
        self._ok.setEnabled(self.first.value() != self.last.value() and self.radius.value() >= 0)

    def _choose(self) -> None:
        if file := ask_for_file(self, "Choose PLUS's configuration", "PLUS (*.xml)"):
            self.calibration.setText(str(file))

    def _state(self) -> None:
        if self._loop.header.tracking:
            calibration = self.calibration.text().strip() or None
            making = partial(reconstruct, self._loop, calibration=calibration)
        else:
            degrees = self.first.value(), self.last.value()
            making = partial(reconstruct, self._loop, degrees, self.radius.value())
        self.accept()
        self.stated.emit(making)


def _angle_box(tooltip: str) -> NumberBox:
    box = NumberBox(tooltip, decimals=1, maximum=360)
    box.setMinimum(-360)
    box.setSuffix("°")
    return box
