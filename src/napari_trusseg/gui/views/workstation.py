"""Takes the middle of napari's window: the list of cases, and the pages under it.

napari's own canvas is one of the pages. It stays where it is, and is only hidden or shown.
"""

from functools import partial
from pathlib import Path
from typing import Any

from napari.utils.notifications import Notification, NotificationSeverity, notification_manager
from qtpy.QtCore import QEvent, QTimer
from qtpy.QtGui import QKeySequence, QShortcut
from qtpy.QtWidgets import QBoxLayout, QMainWindow, QStackedWidget, QVBoxLayout, QWidget

from napari_trusseg.document.history import REDO, UNDO
from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.controls.labels import plain_label
from napari_trusseg.gui.session.desk import Page, Tool
from napari_trusseg.gui.session.session import Session
from napari_trusseg.gui.views.case_bar import CaseBar
from napari_trusseg.gui.views.cases import CasesPage
from napari_trusseg.gui.views.gallery import Gallery
from napari_trusseg.gui.views.live_view import LiveView
from napari_trusseg.gui.views.opening import are_outlines, open_paths
from napari_trusseg.gui.views.pair import Pair
from napari_trusseg.gui.views.planes import Planes

_MIXED_UNITS = "Inconsistent units"  # napari's words, when some open scan is not calibrated


class Workstation(QWidget):
    """There is one in a window, for as long as any of the docks is there."""

    def __init__(self, window: QMainWindow, session: Session) -> None:
        super().__init__()
        self._session = session
        self._docks = 0
        self._leaving = QTimer(self, singleShot=True, interval=0)  # never fires if all is closing
        self._leaving.timeout.connect(self._leave)
        self.bar = CaseBar(session)
        self.cases = CasesPage(session)
        self.planes = Planes(session)
        self.gallery = Gallery(session)
        self.pair = Pair(session)
        self.live = LiveView(session.desk)
        self._problem = plain_label()
        self._pages = QStackedWidget()
        for page in (self.cases, self.planes, self.gallery, self.pair, self.live, self._problem):
            self._pages.addWidget(page)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(self.bar)
        layout.addWidget(self._pages, stretch=1)
        self.setAcceptDrops(True)
        keys = {
            QKeySequence.StandardKey.Cancel: partial(session.desk.take, Tool.LOOK),
            QKeySequence.StandardKey.Undo: partial(self._step, UNDO),
            QKeySequence.StandardKey.Redo: partial(self._step, REDO),
        }
        for key, action in keys.items():  # they act wherever the focus is, while the pages show
            QShortcut(QKeySequence(key), self._pages).activated.connect(action)

        self._middle = window.centralWidget().layout()
        self._canvas = self._middle.itemAt(0).widget()
        self._middle.setDirection(QBoxLayout.Direction.TopToBottom)
        self._middle.insertWidget(0, self)
        for widget in (self._canvas, *self._canvas.findChildren(QWidget)):
            if widget.acceptDrops():
                widget.installEventFilter(self)
        for signal in (session.desk.changed, session.shown, session.changed):
            signal.connect(self._show)
        notification_manager.notification_ready.connect(self._pass_on)

    @classmethod
    def of(cls, window: QMainWindow, session: Session) -> "Workstation":
        """Return the one that a window has."""
        return window.findChild(cls) or cls(window, session)

    def serve(self, dock: QWidget) -> None:
        """Stay until this dock, and every other that asked, is deleted."""
        self._docks += 1
        dock.destroyed.connect(self._let_go)
        self._show()

    def dragEnterEvent(self, event: Any) -> None:  # noqa: N802
        """Take files."""
        if _paths_in(event):
            event.acceptProposedAction()

    def dropEvent(self, event: Any) -> None:  # noqa: N802
        """Open them, once the program that they came from is free again."""
        opening = partial(open_paths, self, self._session, _paths_in(event))
        QTimer.singleShot(0, partial(self._session.attempt, opening))
        event.acceptProposedAction()

    def eventFilter(self, canvas: Any, event: QEvent) -> bool:  # noqa: N802
        """Take outlines that are dropped on napari's canvas, which would open them as images."""
        if event.type() != QEvent.Type.Drop or not self._docks or self._session.image is None:
            return False
        if is_ours := are_outlines(_paths_in(event)):
            self.dropEvent(event)
        return is_ours

    def _step(self, way: int) -> None:
        self._session.attempt(lambda: self._session.corrections().step(way))

    def _pass_on(self, notification: Notification) -> None:
        """Repeat a warning that napari shows on its canvas, if that is hidden."""
        is_warning = notification.severity >= NotificationSeverity.WARNING
        is_of_canvas = _MIXED_UNITS in notification.message
        if is_warning and not is_of_canvas and self._session.desk.page is not Page.LAYERS:
            self._session.said.emit(notification.message, True)

    def _let_go(self) -> None:
        self._docks -= 1
        self._leaving.start()

    def _leave(self) -> None:
        if not self._docks:
            self._session.desk.show(Page.LAYERS)
            self.hide()

    def _show(self) -> None:
        desk = self._session.desk
        is_ours = desk.page is not Page.LAYERS
        self.setVisible(bool(self._docks))
        self._middle.setStretchFactor(self, int(is_ours))
        self._middle.setStretchFactor(self._canvas, int(not is_ours))
        self._pages.setVisible(is_ours)
        self._canvas.setVisible(not is_ours)

        page: QWidget = self.cases
        work = None
        if desk.page is Page.LIVE:
            page = self.live
        elif desk.page is Page.TWO_VIEWS and desk.pair:
            page = self.pair
        elif desk.shows_views and self._session.image is not None:
            try:
                work = self._session.corrections()
                page = self.gallery if desk.page is Page.GALLERY else self.planes
            except TrussegError as error:
                self._problem.setText(str(error))
                page = self._problem
        self._pages.setCurrentWidget(page)
        self.planes.show_work(work if page is self.planes else None)
        self.gallery.show_work(work if page is self.gallery else None)
        self.pair.show_pair(desk.pair)


def _paths_in(event: Any) -> list[Path]:
    return [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
