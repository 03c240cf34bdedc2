"""The fields in which the user says what a file does not: its spacing, and what a stack is."""

import numpy as np
from qtpy.QtCore import QSignalBlocker
from qtpy.QtWidgets import (
    QCheckBox,
    QDoubleSpinBox,
    QHBoxLayout,
    QInputDialog,
    QPushButton,
    QWidget,
)

from napari_trusseg.data.geometry import Geometry, Kind
from napari_trusseg.gui.images.scans import layer_geometry
from napari_trusseg.gui.session.session import Session
from napari_trusseg.gui.session.sketching import RULER, start_line
from napari_trusseg.gui.widgets.job import WARNING, plain_label
from napari_trusseg.numerics.arrays import Array


class LengthBox(QDoubleSpinBox):
    """A field for mm, in which 0 reads as unknown."""

    def __init__(self, tooltip: str) -> None:
        super().__init__(decimals=4, maximum=20, specialValueText="unknown", toolTip=tooltip)
        self.setSuffix(" mm")
        self.setKeyboardTracking(False)
        self.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)

    def stepBy(self, steps: int) -> None:  # noqa: N802
        """Ignore the wheel and the arrows: a stray turn must not recalibrate a scan."""


class Calibration(QWidget):
    """Shows and sets the geometry of the selected image. `stack` holds the fields for 3D."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.pixel_size = LengthBox("Type it if the file has none. Sizes in mm need it.")
        self.slice_step = LengthBox("The stepper's increment. Typing it makes a loop a volume.")
        self.cine = QCheckBox("cine loop", toolTip="The images are frames in time, not slices.")
        self.ruler = QPushButton("Ruler", toolTip="Calibrate by a line of known length.")
        self.confirm = QPushButton("Confirm", toolTip="The lengths above are right.")
        self.stack, self.doubt, self._why = QWidget(), QWidget(), plain_label()
        self._why.setStyleSheet(WARNING)
        for holder, fields in (
            (self, [self.pixel_size, self.ruler]),
            (self.doubt, [self._why, self.confirm]),
            (self.stack, [self.slice_step, self.cine]),
        ):
            layout = QHBoxLayout(holder)
            layout.setContentsMargins(0, 0, 0, 0)
            for field in fields:
                layout.addWidget(field, stretch=int(field is fields[0]))
        self.ruler.clicked.connect(lambda: start_line(session, RULER, self._ask_length))
        self.confirm.clicked.connect(self._confirm)
        self.pixel_size.valueChanged.connect(self._set_pixel_size)
        self.slice_step.valueChanged.connect(self._set_step)
        self.cine.toggled.connect(self._set_cine)
        session.changed.connect(self._load)
        self._load()

    @property
    def in_doubt(self) -> bool:
        """Whether the selected image's file gives a spacing that the user must confirm."""
        image = self._session.image
        return image is not None and bool(layer_geometry(image).doubts)

    @property
    def _geometry(self) -> Geometry:
        return layer_geometry(self._session.board().image)

    def _load(self) -> None:
        is_open = self._session.image is not None
        self.setEnabled(is_open)
        self.setToolTip("" if is_open else "Open a scan first.")
        geometry = self._geometry if is_open else Geometry(Kind.FRAME)
        self._why.setText(" ".join(geometry.doubts))
        if self.doubt.parent():
            self.doubt.setVisible(self.in_doubt)
        with (
            QSignalBlocker(self.pixel_size),
            QSignalBlocker(self.slice_step),
            QSignalBlocker(self.cine),
        ):
            self.pixel_size.setValue(geometry.pixel[0].mm or 0)
            self.slice_step.setValue((geometry.step.mm or 0) if geometry.kind is Kind.VOLUME else 0)
            self.cine.setChecked(geometry.kind is Kind.CINE)
        self.confirm.setVisible(any(length.doubt and length.mm for length in geometry.lengths))

    def _confirm(self) -> None:
        self._use(self._geometry.confirmed())

    def _set_pixel_size(self, height: float) -> None:
        geometry = self._geometry  # oblong pixels keep their shape
        self._use(geometry.with_pixel_size(height or None, height * geometry.aspect or None))

    def _set_step(self, step: float) -> None:
        self._use(self._geometry.with_step(step or None))

    def _set_cine(self, is_cine: bool) -> None:
        geometry = self._geometry
        self._use(geometry.as_cine() if is_cine else geometry.as_volume())

    def _ask_length(self, ends: Array) -> None:
        geometry, line = self._geometry, ends[1] - ends[0]
        rows, columns = np.delete(line, geometry.step_axis) if len(line) == 3 else line
        mm, answered = QInputDialog.getDouble(
            self, "Ruler", "The line's length in mm", 10, 0.1, 500, 2
        )
        if answered and (rows or columns):
            self._set_pixel_size(mm / float(np.hypot(rows, columns * geometry.aspect)))

    def _use(self, geometry: Geometry) -> None:
        self._session.board().calibrate(geometry)
        self._session.changed.emit()
