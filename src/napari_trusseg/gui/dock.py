"""What every dock has: the selected scan, its pixel size, the model, and a job bar."""

from collections.abc import Callable
from typing import Any

from qtpy.QtCore import QSignalBlocker, QSize, Qt
from qtpy.QtWidgets import (
    QDoubleSpinBox,
    QFormLayout,
    QHBoxLayout,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.images import calibrate, layer_geometry
from napari_trusseg.gui.job import JobBar, plain_label
from napari_trusseg.gui.session import Session
from napari_trusseg.stages import ResultStep, Step


class Dock(QWidget):
    """A scrolling `body` between a header and a job bar, so that any screen holds it."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        self.session = Session.of(napari_viewer)
        self.job = JobBar()
        self._scan_name, self._model_name = plain_label(), plain_label()
        self.pixel_size = pixel_size_box("Type it if the file has none. Areas in mm² need it.")
        self.pixel_size.valueChanged.connect(self._calibrate)
        header = QFormLayout()
        header.addRow("Scan", self._scan_name)
        header.addRow("Pixel size", self.pixel_size)
        header.addRow("Model", self._model_name)

        content = QWidget()
        self.body = QVBoxLayout(content)
        self.body.setContentsMargins(0, 0, 0, 0)
        self.body.setAlignment(Qt.AlignmentFlag.AlignTop)
        scroll = QScrollArea(widgetResizable=True, frameShape=QScrollArea.Shape.NoFrame)
        scroll.setWidget(content)
        layout = QVBoxLayout(self)
        layout.addLayout(header)
        layout.addWidget(scroll, stretch=1)
        layout.addWidget(self.job)
        self.setMinimumWidth(320)

        self.session.changed.connect(self._show_header)
        self._show_header()

    def sizeHint(self) -> QSize:  # noqa: N802
        """Ask for all the height there is; napari would otherwise pad below the dock."""
        return QSize(340, 2000)

    def buttons(self, *actions: tuple[str, str, Callable[[], object]]) -> QHBoxLayout:
        """Make a row of buttons from (label, tooltip, action). They rest while a job runs."""
        row = QHBoxLayout()
        for label, tooltip, action in actions:
            button = QPushButton(label, toolTip=tooltip)
            button.clicked.connect(lambda _=False, action=action: self.attempt(action))
            self.job.busy_changed.connect(button.setDisabled)
            row.addWidget(button)
        return row

    def attempt(self, action: Callable[[], object]) -> None:
        """Do something for the user, and show any reason why it cannot be done."""
        try:
            action()
        except TrussegError as error:
            self.job.say(str(error), error=True)

    def report(self, last: Step) -> None:
        """Show the verdict, if a run ended in a result."""
        if isinstance(last, ResultStep):
            self.job.say(f"Result: {last.result}", error=last.result.status != "ok")

    def _show_header(self) -> None:
        image = self.session.image
        geometry = None if image is None else layer_geometry(image)
        self._scan_name.setText("none is open" if image is None else image.name)
        self._model_name.setText(self.session.model_name)
        with QSignalBlocker(self.pixel_size):
            self.pixel_size.setEnabled(image is not None)
            self.pixel_size.setValue(geometry.spacing[-2] if geometry and geometry.spacing else 0)
            self.pixel_size.setSuffix(
                f" mm ({geometry.source})" if geometry and geometry.spacing else ""
            )

    def _calibrate(self, spacing: float) -> None:
        if (image := self.session.image) is not None:
            calibrate(image, spacing)
            self.session.changed.emit()


def pixel_size_box(tooltip: str) -> QDoubleSpinBox:
    """Make a field for mm a pixel, in which 0 reads as unknown. Only typing changes it."""
    box = _TypedBox(decimals=4, maximum=10, specialValueText="unknown", toolTip=tooltip)
    box.setKeyboardTracking(False)
    box.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
    return box


class _TypedBox(QDoubleSpinBox):
    def stepBy(self, steps: int) -> None:  # noqa: N802
        """Ignore the wheel and the arrows: a stray turn must not recalibrate a scan."""
