"""The fields in which the user says what a file does not: its spacing, and what a stack is."""

from dataclasses import replace
from typing import Any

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

from napari_trusseg.arrays import Array
from napari_trusseg.gui.images import layer_geometry, scan_of, shape_of
from napari_trusseg.gui.job import WARNING, plain_label
from napari_trusseg.gui.session import Session
from napari_trusseg.gui.sketching import RULER, start_line
from napari_trusseg.probe.stack import likely_slice_axis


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
        self.confirm = QPushButton("Confirm", toolTip="The pixel size above is right.")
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
        self.confirm.clicked.connect(lambda: self._set_length(self.pixel_size.value(), False))
        self.pixel_size.valueChanged.connect(lambda mm: self._set_length(mm, across_slices=False))
        self.slice_step.valueChanged.connect(lambda mm: self._set_length(mm, across_slices=True))
        self.cine.toggled.connect(self._set_cine)
        session.changed.connect(self._load)
        self._load()

    @property
    def in_doubt(self) -> bool:
        """Whether the selected image's file gives a spacing that the user must confirm."""
        return bool(self._why.text())

    def _lengths(self) -> tuple[list[float], list[bool]]:
        """Return each axis's spacing, with 0 for unknown, and whether it runs across slices."""
        image = self._session.board().image
        geometry, shape = layer_geometry(image), shape_of(image)
        spacing = geometry.spacing if len(geometry.spacing or ()) == len(shape) else None
        axis = -1
        if len(shape) == 3:
            known = (
                spacing if not geometry.source.endswith("given") else None
            )  # typing must not move the axis
            axis = 0 if geometry.cine else likely_slice_axis(shape, known)
        return list(spacing or np.zeros(len(shape))), [n == axis for n in range(len(shape))]

    def _load(self) -> None:
        image = self._session.image
        self.setEnabled(image is not None)
        self.setToolTip("Open a scan first." * (image is None))
        self._why.setText("" if image is None else layer_geometry(image).header.doubt)
        if self.doubt.parent():
            self.doubt.setVisible(self.in_doubt)
        if image is None:
            return
        geometry, (spacing, is_step) = layer_geometry(image), self._lengths()
        with (
            QSignalBlocker(self.pixel_size),
            QSignalBlocker(self.slice_step),
            QSignalBlocker(self.cine),
        ):
            self.pixel_size.setValue(spacing[is_step.index(False)])
            self.slice_step.setValue(spacing[is_step.index(True)] if any(is_step) else 0)
            self.confirm.setVisible(self.pixel_size.value() > 0)
            self.cine.setChecked(geometry.cine)

    def _set_length(self, mm: float, across_slices: bool) -> None:
        geometry = layer_geometry(self._session.board().image)
        spacing, is_step = map(np.array, self._lengths())
        if across_slices:
            spacing[is_step] = mm
            source = geometry.source + ", step given" * (not geometry.source.endswith("given"))
            self._change(
                spacing=tuple(spacing.tolist()), source=source, cine=geometry.cine and not mm
            )
            return
        plane = spacing[~is_step]  # oblong pixels keep their shape
        spacing[~is_step] = mm * (
            plane / plane[0] if plane.all() else np.array([1, geometry.header.aspect])
        )
        header = replace(geometry.header, doubt="")
        self._change(spacing=tuple(spacing.tolist()), source="given", header=header)

    def _ask_length(self, ends: Array) -> None:
        spacing, is_step = map(np.array, self._lengths())
        plane, step = spacing[~is_step], (ends[1] - ends[0])[~is_step]
        aspect = plane / plane[0] if plane.all() else scan_of(self._session.board().image).aspect
        mm, answered = QInputDialog.getDouble(
            self, "Ruler", "The line's length in mm", 10, 0.1, 500, 2
        )
        if answered and step.any():
            self._set_length(mm / float(np.hypot(*(step * aspect))), across_slices=False)

    def _set_cine(self, cine: bool) -> None:
        self._change(cine=cine)

    def _change(self, **changes: Any) -> None:
        board = self._session.board()
        board.calibrate(replace(layer_geometry(board.image), **changes))
        self._session.changed.emit()
