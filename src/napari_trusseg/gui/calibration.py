"""The fields in which the user says what a file does not: its spacing, and what a stack is."""

from dataclasses import replace
from typing import Any

import numpy as np
from qtpy.QtCore import QSignalBlocker
from qtpy.QtWidgets import QCheckBox, QDoubleSpinBox, QHBoxLayout, QWidget

from napari_trusseg.gui.images import layer_geometry, shape_of
from napari_trusseg.gui.session import Session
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
        self.slice_step = LengthBox("The distance between slices. A volume in mL needs it.")
        self.cine = QCheckBox("cine loop", toolTip="The images are frames in time, not slices.")
        self.stack = QWidget()
        for holder, fields in (
            (self, [self.pixel_size]),
            (self.stack, [self.slice_step, self.cine]),
        ):
            layout = QHBoxLayout(holder)
            layout.setContentsMargins(0, 0, 0, 0)
            for field in fields:
                layout.addWidget(field)
        self.pixel_size.valueChanged.connect(lambda mm: self._set_length(mm, across_slices=False))
        self.slice_step.valueChanged.connect(lambda mm: self._set_length(mm, across_slices=True))
        self.cine.toggled.connect(self._set_cine)
        session.changed.connect(self._load)
        self._load()

    def _lengths(self) -> tuple[list[float], list[bool]]:
        """Return each axis's spacing, with 0 for unknown, and whether it runs across slices."""
        image = self._session.board().image
        geometry, shape = layer_geometry(image), shape_of(image)
        spacing = geometry.spacing if len(geometry.spacing or ()) == len(shape) else None
        axis = -1
        if len(shape) == 3:
            known = spacing if geometry.source != "given" else None  # typing must not move the axis
            axis = 0 if geometry.cine else likely_slice_axis(shape, known)
        return list(spacing or np.zeros(len(shape))), [n == axis for n in range(len(shape))]

    def _load(self) -> None:
        image = self._session.image
        self.setEnabled(image is not None)
        if image is None:
            return
        geometry, (spacing, is_step) = layer_geometry(image), self._lengths()
        with (
            QSignalBlocker(self.pixel_size),
            QSignalBlocker(self.slice_step),
            QSignalBlocker(self.cine),
        ):
            self.pixel_size.setValue(spacing[is_step.index(False)])
            self.pixel_size.setSuffix(f" mm ({geometry.source})")
            self.slice_step.setValue(spacing[is_step.index(True)] if any(is_step) else 0)
            self.slice_step.setEnabled(not geometry.cine)
            self.cine.setChecked(geometry.cine)

    def _set_length(self, mm: float, across_slices: bool) -> None:
        lengths = zip(*self._lengths(), strict=True)
        self._change(
            spacing=tuple(mm if step == across_slices else float(old) for old, step in lengths),
            source="given",
        )

    def _set_cine(self, cine: bool) -> None:
        self._change(cine=cine)

    def _change(self, **changes: Any) -> None:
        board = self._session.board()
        board.calibrate(replace(layer_geometry(board.image), **changes))
        self._session.changed.emit()
