"""Shows what a model learned: its patterns, and its mean shape with a slider for each mode."""

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFormLayout, QSlider, QVBoxLayout, QWidget

from napari_trusseg.data.geometry import Kind
from napari_trusseg.gui.session.session import Session
from napari_trusseg.gui.widgets.plots import Plot
from napari_trusseg.methods.base import PatternModel, PoseModel

_TICKS_PER_DEVIATION = 10


class ModelView(QWidget):
    """Follows the session's model. Of one for frames and volumes, it shows the selected kind."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.patterns = Plot(150, "The boundary pattern of each sector, with the beam going up.")
        self.shape = Plot(120, "The mean shape, and the shape that the sliders give.")
        self.sliders: list[QSlider] = []
        self._form = QFormLayout()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSizeConstraint(QVBoxLayout.SizeConstraint.SetMinimumSize)
        layout.addWidget(self.patterns)
        layout.addWidget(self.shape)
        layout.addLayout(self._form)
        self._shown: PoseModel | None = None
        session.changed.connect(self._show_model)
        self._show_model()

    def _show_model(self) -> None:
        trained, volume = self._session.trained, self._session.shows_volume
        kinds = (Kind.VOLUME, Kind.FRAME) if volume else (Kind.FRAME, Kind.VOLUME)
        methods = list((trained.methods_for(kinds[0]) or trained.methods_for(kinds[1])).values())
        model = methods[0]
        if model is self._shown:
            return
        self._shown = model
        self.patterns.clear()
        if isinstance(methods[-1], PatternModel):
            self.patterns.show_patterns(methods[-1].patterns.templates)
        while self._form.rowCount():
            self._form.removeRow(0)
        variances = (model.shapes.modes**2).sum(axis=(1, 2))
        self.sliders = []
        for number, share in enumerate(variances / (variances.sum() or 1), 1):
            slider = QSlider(Qt.Orientation.Horizontal, toolTip="From -3 to +3 deviations.")
            slider.setRange(-3 * _TICKS_PER_DEVIATION, 3 * _TICKS_PER_DEVIATION)
            slider.valueChanged.connect(self._show_shape)
            self._form.addRow(f"Mode {number} ({share:.0%})", slider)
            self.sliders.append(slider)
        self._show_shape()

    def _show_shape(self) -> None:
        assert self._shown
        shapes = self._shown.shapes
        deviations = np.array([slider.value() for slider in self.sliders]) / _TICKS_PER_DEVIATION
        self.shape.show_shape(shapes.mean, shapes.instance(deviations))
