"""What every dock has: the selected scan, its pixel size, the model, and a job bar."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

from qtpy.QtCore import QEvent, QObject, QSize, Qt
from qtpy.QtWidgets import (
    QAbstractSpinBox,
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.images.scans import layer_geometry
from napari_trusseg.gui.layers.board import Board
from napari_trusseg.gui.session.session import Session
from napari_trusseg.gui.widgets.calibration import Calibration
from napari_trusseg.gui.widgets.job import JobBar, plain_label
from napari_trusseg.results.result import Result
from napari_trusseg.results.verdict import Status

Action = tuple[str, str, Callable[[], object]]
"""A button's label, its tooltip, and what it does."""


class _WheelGuard(QObject):
    """Leaves the wheel to scroll the dock. It would change each field that passes under it."""

    def eventFilter(self, field: Any, event: QEvent) -> bool:  # noqa: N802
        if is_wheel := event.type() == QEvent.Type.Wheel:
            event.ignore()
        return is_wheel


class Dock(QWidget):
    """A scrolling `body` between a header and a job bar, so that any screen holds it."""

    KEYS: ClassVar[dict[str, str]] = {}
    """The key of each button that has one, by its label."""

    SEGMENTS: ClassVar[bool] = True
    """Whether the header shows the model and the method."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        self.session = Session.of(napari_viewer)
        self.job = JobBar()
        self._wheel_guard = _WheelGuard(self)
        self._scan_name = plain_label()
        self._model_name = plain_label()
        self.calibration = Calibration(self.session)
        header = self._header = QFormLayout()
        header.addRow("Scan", self._scan_name)
        header.addRow("Pixel size", self.calibration)
        header.addRow("Slice step", self.calibration.stack)
        header.addRow(self.calibration.doubt)
        self.calibration.doubt.setVisible(self.calibration.in_doubt)
        self.method = QComboBox(toolTip="The first is the default, and the most accurate of ours.")
        self.method.textActivated.connect(self.session.use_method)
        if self.SEGMENTS:
            header.addRow("Model", self._model_name)
            header.addRow("Method", self.method)

        content = QWidget()
        self.body = QVBoxLayout(content)
        self.body.setContentsMargins(0, 0, 0, 0)
        self.body.setAlignment(Qt.AlignmentFlag.AlignTop)
        scroll = QScrollArea(widgetResizable=True, frameShape=QScrollArea.Shape.NoFrame)
        scroll.setWidget(content)
        scroll.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        layout = QVBoxLayout(self)
        layout.addLayout(header)
        layout.addWidget(scroll, stretch=1)
        layout.addWidget(self.job)
        self.setMinimumWidth(350)

        self._subject: object = self._present_subject()
        self.session.changed.connect(self._show_header)
        self.session.changed.connect(self._follow_subject)
        self._show_header()

    def sizeHint(self) -> QSize:  # noqa: N802
        """Ask for all the height there is; napari would otherwise pad below the dock."""
        return QSize(350, 2000)

    def showEvent(self, event: Any) -> None:  # noqa: N802
        """Let the session see the window close, and guard the fields. Again changes nothing."""
        holder = self.parentWidget()
        main = holder.parentWidget() if holder else None  # also when the dock is floating
        (main or self).window().installEventFilter(self.session)
        for field in (*self.findChildren(QComboBox), *self.findChildren(QAbstractSpinBox)):
            field.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
            field.installEventFilter(self._wheel_guard)

    def buttons(self, *actions: Action) -> QHBoxLayout:
        """Make a row of buttons. They rest while a job runs."""
        row = QHBoxLayout()
        for label, tooltip, action in actions:
            button = QPushButton(label, toolTip=tooltip)
            if key := self.KEYS.get(label):
                button.setShortcut(key)
                button.pressed.connect(self._come_forward)
                button.setToolTip(f"{tooltip} Key: {key}")
            button.clicked.connect(lambda _=False, action=action: self.attempt(action))
            self.job.busy_changed.connect(partial(_rest, button, button.toolTip()))
            row.addWidget(button)
        return row

    def add_buttons(self, *actions: Action) -> None:
        """Add a row of buttons to the body."""
        self.body.addLayout(self.buttons(*actions))

    def attempt(self, action: Callable[[], object]) -> None:
        """Do something for the user, and show any reason why it cannot be done."""
        try:
            action()
        except (TrussegError, OSError) as error:
            self.job.say(str(error), error=True)

    def report(self, result: Result | None, board: Board | None = None) -> None:
        """Show the verdict on the scan of `board`, by default the selected one, if there is one."""
        if result:
            message = self.session.about(board or self.session.board(), f"Result: {result}")
            self.job.say(message, error=result.status is not Status.OK)

    def turn_to_scan(self) -> None:
        """Stop showing what was true of another scan, or of this one before it changed."""
        if not self.job.busy:
            self.job.say("")
            self.report(self.session.result())

    def _present_subject(self) -> object:
        image = self.session.image
        return None if image is None else (image.unique_id, id(image.data), layer_geometry(image))

    def _follow_subject(self) -> None:
        before, self._subject = self._subject, self._present_subject()
        if before != self._subject:
            self.turn_to_scan()

    def _come_forward(self) -> None:
        """Raise this dock's tab. Its keys work from others, where its messages do not show."""
        if holder := self.parentWidget():
            holder.raise_()

    def _show_header(self) -> None:
        image = self.session.image
        source = "" if image is None else f"\nspacing: {layer_geometry(image).source}"
        self._scan_name.setText("none is open" if image is None else image.name + source)
        self._scan_name.setMinimumHeight(self._scan_name.heightForWidth(10_000))  # unwrapped
        self._model_name.setText(self.session.model_name)
        self.method.clear()
        self.method.addItems(self.session.choice.methods_for(self.session.kind))
        self.method.setCurrentText(self.session.method)
        for widget in (self.calibration.stack, self._header.labelForField(self.calibration.stack)):
            widget.setVisible(image is not None and image.ndim == 3)


def _rest(button: QPushButton, tooltip: str, busy: bool) -> None:
    button.clearFocus()  # or Qt hands it on, and scrolls the dock to where it went
    button.setDisabled(busy)
    button.setToolTip("Wait for the work below to end, or cancel it." if busy else tooltip)
