"""The fields in which the user says what a file does not: its spacing, and what a stack is."""

import numpy as np
from qtpy.QtCore import QSignalBlocker
from qtpy.QtWidgets import (
    QCheckBox,
    QFormLayout,
    QHBoxLayout,
    QInputDialog,
    QPushButton,
    QWidget,
)

from napari_trusseg.data.geometry import Geometry, Kind
from napari_trusseg.gui.controls.fields import LengthBox
from napari_trusseg.gui.controls.icons import icon
from napari_trusseg.gui.controls.labels import TOOL_BUTTON, plain_label
from napari_trusseg.gui.images.scans import layer_geometry
from napari_trusseg.gui.session.desk import Tool
from napari_trusseg.gui.session.session import Session
from napari_trusseg.gui.views.tools import HINTS
from napari_trusseg.numerics.arrays import Array


def with_pixel_height(geometry: Geometry, height: float) -> Geometry:
    """Give pixels a height in mm, or with 0 none. Oblong ones keep their shape."""
    return geometry.with_pixel_size(height or None, height * geometry.aspect or None)


class Calibration(QWidget):
    """Shows and sets the geometry of the selected image, in rows of a `form`."""

    def __init__(self, session: Session, form: QFormLayout) -> None:
        super().__init__()
        self._session = session
        self._form = form
        self.pixel_size = LengthBox("Type it if the file has none. Sizes in mm need it.")
        self.slice_step = LengthBox("The stepper's increment. Typing it makes a loop a volume.")
        self.cine = QCheckBox("cine loop", toolTip="The images are frames in time, not slices.")
        self.ruler = QPushButton(icon("Ruler"), "Ruler", checkable=True, styleSheet=TOOL_BUTTON)
        self.ruler.setToolTip("Calibrate by a line of known length.")
        self.confirm = QPushButton("Confirm", toolTip="The lengths above are right.")
        self._stack, self._doubt, self._why = QWidget(), QWidget(), plain_label(is_warning=True)
        for holder, fields in (
            (self, [self.pixel_size, self.ruler]),
            (self._doubt, [self._why, self.confirm]),
            (self._stack, [self.slice_step, self.cine]),
        ):
            layout = QHBoxLayout(holder)
            layout.setContentsMargins(0, 0, 0, 0)
            for field in fields:
                layout.addWidget(field, stretch=int(field is fields[0]))
        form.addRow("Pixel size", self)
        form.addRow("Slice step", self._stack)
        form.addRow(self._doubt)

        self._is_ruling = False
        self.ruler.clicked.connect(self._take_ruler)
        self.confirm.clicked.connect(self._confirm)
        self.pixel_size.valueChanged.connect(self._set_pixel_size)
        self.slice_step.valueChanged.connect(self._set_step)
        self.cine.toggled.connect(self._set_cine)
        session.desk.line_drawn.connect(self._ask_length)
        session.desk.tool_taken.connect(self._show_tool)
        session.changed.connect(self._load)
        self._load()

    @property
    def _geometry(self) -> Geometry:
        return layer_geometry(self._session.board().image)

    def _load(self) -> None:
        image = self._session.image
        geometry = Geometry(Kind.FRAME) if image is None else layer_geometry(image)
        for holder in (self, self._stack):  # a sweep's voxels follow from its loop's pixels
            holder.setEnabled(image is not None and not geometry.swept)
        self.pixel_size.setToolTip(f"Its source: {geometry.source}. Sizes in mm need it.")
        self._why.setText(" ".join(geometry.doubts))
        self._form.setRowVisible(self._doubt, bool(geometry.doubts))
        self._form.setRowVisible(self._stack, geometry.kind is not Kind.FRAME)
        self.pixel_size.show_value(geometry.pixel[0].mm or 0)
        self.slice_step.show_value((geometry.step.mm or 0) if geometry.kind is Kind.VOLUME else 0)
        with QSignalBlocker(self.cine):
            self.cine.setChecked(geometry.kind is Kind.CINE)
        self.confirm.setVisible(any(length.doubt and length.mm for length in geometry.lengths))

    def _confirm(self) -> None:
        self._use(self._geometry.confirmed())

    def _set_pixel_size(self, height: float) -> None:
        self._use(with_pixel_height(self._geometry, height))

    def _set_step(self, step: float) -> None:
        self._use(self._geometry.with_step(step or None))

    def _set_cine(self, is_cine: bool) -> None:
        geometry = self._geometry
        if is_cine:
            self._use(geometry.as_cine())
        elif geometry.step.mm is None:  # stated as unknown, so that it opens again as a volume
            self._use(geometry.as_volume().with_step(None))
        else:
            self._use(geometry.as_volume())

    def _take_ruler(self) -> None:
        self._session.desk.take(Tool.RULER)
        self._session.said.emit(HINTS[Tool.RULER], False)
        self._is_ruling = True

    def _show_tool(self) -> None:
        is_ruler = self._session.desk.tool is Tool.RULER
        self.ruler.setChecked(is_ruler)
        if is_ruler:
            self._is_ruling = False  # until it turns out to be this dock's that was pressed

    def _ask_length(self, ends: Array) -> None:
        if not self._is_ruling:
            return
        geometry, line = self._geometry, ends[1] - ends[0]
        if len(line) == 3 and line[geometry.step_axis]:
            self._session.said.emit("Draw the ruler's line within one transverse slice.", True)
            return
        rows, columns = np.delete(line, geometry.step_axis) if len(line) == 3 else line
        mm, answered = QInputDialog.getDouble(
            self, "Ruler", "The line's length in mm", 10, 0.1, 500, 2
        )
        if answered and (rows or columns):
            self._set_pixel_size(mm / float(np.hypot(rows, columns * geometry.aspect)))

    def _use(self, geometry: Geometry) -> None:
        self._session.board().calibrate(geometry)
        self._session.changed.emit()
