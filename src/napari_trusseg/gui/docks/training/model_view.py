"""Shows what a model learned: its patterns, and its mean shape with a slider for each mode."""

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFormLayout, QLabel, QSlider, QVBoxLayout, QWidget

from napari_trusseg.gui.session.session import Session
from napari_trusseg.gui.widgets.dock import row_of
from napari_trusseg.gui.widgets.plots import Plot
from napari_trusseg.models.model import Model
from napari_trusseg.shapes.distribution import ShapeModel

_TICKS_PER_DEVIATION = 10


class ModelView(QWidget):
    """Follows the session's model. Of one for frames and volumes, it shows the selected kind."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.patterns = Plot(
            270, "Each sector's pattern, with the beam going up. 0° faces the probe."
        )
        self.shape = Plot(120, "The mean shape, and the shape that the sliders give.")
        self.sliders: list[QSlider] = []
        self._form = QFormLayout()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSizeConstraint(QVBoxLayout.SizeConstraint.SetMinimumSize)
        layout.addWidget(self.patterns)
        layout.addWidget(self.shape)
        layout.addLayout(self._form)
        self._shown: ShapeModel | None = None
        self._shown_of: Model | None = None
        session.changed.connect(self._show_model)
        self._show_model()

    def _show_model(self) -> None:
        trained = self._session.choice.trained
        methods = list((trained.methods_for(self._session.kind) or trained.parts).values())
        shapes = methods[0].poses.shapes
        if shapes is self._shown:
            return
        if self._shown_of is trained and self._session.image is None:
            return  # between two cases, whose kind is most likely the same
        self._shown_of = trained
        self._shown = shapes
        self.patterns.clear()
        for method in methods:
            if method.templates is not None:
                self.patterns.show_patterns(method.templates)
        while self._form.rowCount():
            self._form.removeRow(0)
        variances = (shapes.modes**2).sum(axis=(1, 2))
        self.sliders = []
        for number, share in enumerate(variances / (variances.sum() or 1), 1):
            slider = QSlider(
                Qt.Orientation.Horizontal, toolTip="From -3 to +3 standard deviations."
            )
            slider.setRange(-3 * _TICKS_PER_DEVIATION, 3 * _TICKS_PER_DEVIATION)
            slider.valueChanged.connect(self._show_shape)
            value = QLabel(_in_deviations(0), minimumWidth=52)
            slider.valueChanged.connect(
                lambda ticks, label=value: label.setText(_in_deviations(ticks))
            )
            self._form.addRow(f"Mode {number} ({share:.0%})", row_of(slider, value))
            self.sliders.append(slider)
        self._show_shape()

    def _show_shape(self) -> None:
        assert self._shown
        shapes = self._shown
        deviations = np.array([slider.value() for slider in self.sliders]) / _TICKS_PER_DEVIATION
        self.shape.show_shape(shapes.mean, shapes.instance(deviations))


def _in_deviations(ticks: int) -> str:
    return f"{ticks / _TICKS_PER_DEVIATION:+.1f} SD"
