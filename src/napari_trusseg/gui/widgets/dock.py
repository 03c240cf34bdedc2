"""What every dock has: the selected scan's pixel size, the model, buttons, and a job bar."""

from collections.abc import Callable
from typing import Any, ClassVar

from qtpy.QtCore import QEvent, QObject, QSize, Qt
from qtpy.QtWidgets import (
    QAbstractSpinBox,
    QComboBox,
    QDockWidget,
    QFormLayout,
    QHBoxLayout,
    QMainWindow,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.controls.fields import finish_typing
from napari_trusseg.gui.controls.icons import icon
from napari_trusseg.gui.controls.labels import MAIN_BUTTON, plain_label
from napari_trusseg.gui.images.scans import layer_geometry
from napari_trusseg.gui.layers.board import Board
from napari_trusseg.gui.session.desk import Page
from napari_trusseg.gui.session.session import Session
from napari_trusseg.gui.views.workstation import Workstation
from napari_trusseg.gui.widgets.calibration import Calibration
from napari_trusseg.gui.widgets.job import JobBar
from napari_trusseg.methods.registry import title_of
from napari_trusseg.results.result import Result
from napari_trusseg.results.verdict import Status

Action = tuple[str, str, Callable[[], object]]
"""A button's label, its tooltip, and what it does."""

Need = Callable[[], object]
"""Is true when a control can act."""

_WIDTH = 366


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

    CALIBRATES: ClassVar[bool] = True
    """Whether the header shows the pixel size."""

    SEGMENTS: ClassVar[bool] = True
    """Whether it shows the model and the method."""

    FILLS: ClassVar[bool] = False
    """Whether the body takes all the height there is, for a list."""

    SHOWS_CALIPERS: ClassVar[bool] = False
    """Whether the views show the calipers while it is in front."""

    PAGE: ClassVar[Page | None] = Page.PLANES
    """What the middle of the window turns to when this dock comes to the front."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        self.session = Session.of(napari_viewer)
        self.job = JobBar()
        self.is_in_front = False
        self._holder: QDockWidget | None = None
        self._needs: dict[QWidget, Need] = {}
        self._followers: list[Callable[[], object]] = []
        self._wheel_guard = _WheelGuard(self)
        self._model_name = plain_label()
        self._model_name.setWordWrap(False)
        header = self._header = QFormLayout()
        header.setVerticalSpacing(3)
        if self.CALIBRATES:
            self.calibration = Calibration(self.session, header)
        self.method = QComboBox(toolTip="The first is the default, and the most accurate of ours.")
        self.method.activated.connect(lambda: self.session.use_method(self.method.currentData()))
        if self.SEGMENTS:
            header.addRow("Model", self._model_name)
            header.addRow("Method", self.method)

        content = QWidget()
        self.body = QVBoxLayout()
        padded = QVBoxLayout(content)
        padded.setContentsMargins(0, 0, 0, 0)
        padded.addLayout(self.body, stretch=int(self.FILLS))
        padded.addStretch(int(not self.FILLS))
        self.body.setContentsMargins(0, 0, 0, 0)
        self.body.setSpacing(5)
        scroll = QScrollArea(widgetResizable=True, frameShape=QScrollArea.Shape.NoFrame)
        scroll.setWidget(content)
        scroll.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 4, 6, 0)
        layout.addLayout(header)
        layout.addWidget(scroll, stretch=1)
        layout.addWidget(self.job)
        self.setMinimumWidth(_WIDTH)

        self._subject: object = self._present_subject()
        self.session.changed.connect(self._show_header)
        self.session.changed.connect(self._follow_subject)
        self.session.said.connect(self._hear)
        session = self.session
        changes = session.changed, session.corrected, session.touched, session.desk.changed
        for signal in (*changes, self.job.busy_changed):
            signal.connect(self.suit_controls)
        self._show_header()

    def sizeHint(self) -> QSize:  # noqa: N802
        """Ask for all the height there is; napari would otherwise pad below the dock."""
        return QSize(_WIDTH, 2000)

    def showEvent(self, event: Any) -> None:  # noqa: N802
        """Join the window that napari has put this in."""
        holder = self.parentWidget()
        window = holder.parentWidget() if holder else None  # also when the dock is floating
        if holder is self._holder or not isinstance(window, QMainWindow):
            return
        self._holder = holder
        window.installEventFilter(self.session)
        Workstation.of(window, self.session).serve(self)
        holder.visibilityChanged.connect(self._follow_tab)
        for field in (*self.findChildren(QComboBox), *self.findChildren(QAbstractSpinBox)):
            field.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
            field.installEventFilter(self._wheel_guard)

    def button(
        self, action: Action, needs: Need | None = None, is_main: bool = False
    ) -> QPushButton:
        """Make a button. It rests while a job runs, and until its need is met."""
        label, tooltip, act = action
        button = QPushButton(icon(label, is_on_blue=is_main), label, toolTip=tooltip)
        if is_main:
            button.setStyleSheet(MAIN_BUTTON)
            button.setMinimumHeight(36)
        if key := self.KEYS.get(label):
            button.setShortcut(key)
            button.setToolTip(f"{tooltip} Key: {key}")
        button.clicked.connect(finish_typing)  # a key, or a click on macOS, leaves the focus
        button.clicked.connect(lambda: self.attempt(act))
        self.require(button, needs or (lambda: True))
        return button

    def buttons(self, *actions: Action, needs: Need | None = None) -> QHBoxLayout:
        """Make a row of buttons that have the same need."""
        return row_of(*(self.button(action, needs) for action in actions))

    def add_buttons(self, *actions: Action, needs: Need | None = None) -> None:
        """Add such a row to the body."""
        self.body.addLayout(self.buttons(*actions, needs=needs))

    def require(self, control: QWidget, need: Need) -> None:
        """Let a control act only when a need is met, and no job runs."""
        self._needs[control] = need
        control.setEnabled(bool(need()))

    def follow(self, follower: Callable[[], object]) -> None:
        """Call something now, and whenever the scan, the work on it or the tool changes."""
        self._followers.append(follower)
        follower()

    def suit_controls(self) -> None:
        """Bring the controls up to date, and enable those that can act now."""
        for follower in self._followers:
            follower()
        met = {need: not self.job.busy and bool(need()) for need in set(self._needs.values())}
        for control, need in self._needs.items():
            if not met[need]:
                control.clearFocus()  # or Qt hands it on, and scrolls the dock to where it went
            control.setEnabled(met[need])

    def has_scan(self) -> bool:
        """Tell whether a scan is selected."""
        return self.session.image is not None

    def has_result(self) -> bool:
        """Tell whether the selected scan has a result that fits it."""
        scene = self.session.scene
        return bool(scene and scene.result)

    def has_gland(self) -> bool:
        """Tell whether that result has an outline."""
        scene = self.session.scene
        return bool(scene and scene.sections)

    def attempt(self, action: Callable[[], object]) -> None:
        """Do something for the user, and show any reason why it cannot be done."""
        try:
            action()
        except (TrussegError, OSError) as error:
            self.job.say(str(error), error=True)
            if not self.is_in_front:  # its keys work from other tabs
                self.session.said.emit(str(error), True)

    def report(self, result: Result | None, board: Board | None = None) -> None:
        """Show the verdict on the scan of `board`, by default the selected one, if there is one."""
        if result:
            message = self.session.about(board or self.session.board(), f"Result: {result}")
            self.job.say(message, error=result.status is not Status.OK)

    def turn_to_scan(self) -> None:
        """Stop showing what was true of another scan, or of this one before it changed."""
        if not self.job.busy:
            self.job.say("")

    def come_to_front(self) -> None:
        """Show this dock's page, unless the user is at work on a layer of napari's."""
        desk, layers = self.session.desk, self.session.layers
        active = layers.selection.active
        if self.PAGE is Page.LAYERS:
            desk.show(Page.LAYERS)
        elif self.PAGE and (active is None or active in self.session.scans):
            desk.show_scan()

    def _follow_tab(self, is_in_front: bool) -> None:
        was_in_front, self.is_in_front = self.is_in_front, is_in_front
        if is_in_front and not was_in_front:
            self.session.desk.shows_calipers = self.SHOWS_CALIPERS
            self.come_to_front()
            self.session.shown.emit()
            self.suit_controls()

    def _hear(self, message: str, is_warning: bool) -> None:
        if self.is_in_front and not self.job.busy:
            self.job.say(message, is_warning)

    def _present_subject(self) -> object:
        image = self.session.image
        return None if image is None else (image.unique_id, id(image.data), layer_geometry(image))

    def _follow_subject(self) -> None:
        before, self._subject = self._subject, self._present_subject()
        if before != self._subject:
            self.turn_to_scan()

    def _show_header(self) -> None:
        if not self.SEGMENTS:
            return
        session = self.session
        self._model_name.setText(session.model_name)
        kind = session.kind
        self.method.clear()
        for name in session.choice.methods_for(kind):
            self.method.addItem(title_of(name), name)
        self.method.setCurrentIndex(self.method.findData(session.choice.method_for(kind)))


def row_of(*widgets: QWidget) -> QHBoxLayout:
    """Lay some controls out side by side."""
    row = QHBoxLayout()
    row.setSpacing(4)
    for widget in widgets:
        row.addWidget(widget)
    return row
