import gc

import napari
import numpy as np
import pytest
from qtpy.QtCore import QMimeData, QPointF, QSettings, Qt, QThreadPool, QUrl
from qtpy.QtGui import QDragEnterEvent, QDropEvent, QMouseEvent
from qtpy.QtWidgets import QApplication, QDialog, QFileDialog, QPushButton
from superqt import QCollapsible

from napari_trusseg.gui.plugin.window import DOCKS, PLUGIN, set_up
from napari_trusseg.gui.views.workstation import Workstation

LEFT, NO_BUTTON = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
NO_KEY = Qt.KeyboardModifier.NoModifier


class Window:
    """A real viewer with the docks, worked by their buttons and by the mouse in its views."""

    def __init__(self, viewer, qtbot, monkeypatch):
        self.viewer, self.qtbot, self.monkeypatch = viewer, qtbot, monkeypatch
        self.docks = {name: viewer.window.add_plugin_dock_widget(PLUGIN, name)[1] for name in DOCKS}
        self.session = self.docks["Pose"].session
        self.main = self.docks["Pose"].window()
        qtbot.waitUntil(lambda: sum(dock.is_in_front for dock in self.docks.values()) == 1)
        self.show("Segment")
        self.views = self.main.findChild(Workstation)

    @property
    def work(self):
        return self.session.corrections()

    def button(self, parent, label):
        parent = self.docks.get(parent, parent)
        buttons = parent.findChildren(QPushButton)
        (button,) = (
            each
            for each in buttons
            if label in (each.text().replace("&", ""), each.accessibleName())
        )
        return button

    def click(self, parent, label):
        button = self.button(parent, label)
        assert button.isEnabled(), f"{label} is disabled"
        self.qtbot.mouseClick(button, LEFT)

    def press(self, dock, label, wait=True):
        """Return all that the dock says afterwards."""
        widget = self.show(dock)
        button = self.button(dock, label)
        for panel in widget.findChildren(QCollapsible):
            if panel.isAncestorOf(button):
                panel.expand(animate=False)
                self.qtbot.waitUntil(lambda: button.height() > 10)
        self.click(dock, label)
        if wait:
            self.wait(dock)
        return self.said(dock)

    def wait(self, dock):
        self.qtbot.waitUntil(lambda: not self.docks[dock].job.busy, timeout=120_000)

    def said(self, dock):
        widget = self.docks[dock]
        readout = widget.readout.text() if hasattr(widget, "readout") else ""
        return f"{readout} {widget.job.status.text()}".strip()

    def show(self, dock):
        """Bring a dock's tab to the front."""
        self.docks[dock].parent().raise_()
        self.qtbot.waitUntil(lambda: self.docks[dock].is_in_front)
        return self.docks[dock]

    def mouse(self, *points, pane=0, button=LEFT):
        """Press at the first of the scan's `points`, and release at the last, on their slice."""
        view = self.views.planes.panes[pane] if isinstance(pane, int) else pane
        QApplication.processEvents()
        points = np.array(points, float)
        if not any(each.holds(points[0]) for each in view.viewports()):
            view.work.move_to(points[0])
        viewport = next(each for each in view.viewports() if each.holds(points[0]))
        kinds = QMouseEvent.Type
        events = [(kinds.MouseMove, NO_BUTTON, button, point) for point in points[1:]]
        events.insert(0, (kinds.MouseButtonPress, button, button, points[0]))
        events.append((kinds.MouseButtonRelease, button, NO_BUTTON, points[-1]))
        for kind, changed, down, point in events:
            at = QPointF(*viewport.to_screen(point))
            event = QMouseEvent(kind, at, view.mapToGlobal(at), changed, down, NO_KEY)
            QApplication.sendEvent(view, event)

    def drop(self, *paths, on=None):
        """Drop files, and return any dialog that opens."""
        files = QMimeData()
        files.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        rest = Qt.DropAction.CopyAction, files, LEFT, NO_KEY
        QApplication.sendEvent(on or self.views, QDragEnterEvent(QPointF(9, 9).toPoint(), *rest))
        QApplication.sendEvent(on or self.views, QDropEvent(QPointF(9, 9), *rest))
        self.qtbot.wait(20)
        return self.dialog()

    def dialog(self):
        dialogs = [each for each in self.main.findChildren(QDialog) if each.isModal()]
        return next((each for each in dialogs if each.isVisible()), None)

    def export(self, folder, *formats, dock="Segment"):
        """Go through the Export dialog, and return what the dock says."""
        self.press(dock, "Export...")
        if dialog := self.dialog():
            dialog.folder.setText(str(folder))
            for name in formats:
                dialog.formats[name].setChecked(True)
            self.click(dialog, "Export")
            self.wait(dock)
        return self.said(dock)

    def layer(self, role):
        return self.session.board().layer(role)

    def names(self):
        return [layer.name for layer in self.viewer.layers]

    def choose(self, path):
        """Answer the next file dialogs."""
        for dialog in "getOpenFileName", "getSaveFileName":
            self.monkeypatch.setattr(QFileDialog, dialog, lambda *_: (str(path), ""))
        self.monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: ([str(path)], ""))
        self.monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(path))


@pytest.fixture(autouse=True)
def settings_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("settings")
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(folder))
    return folder


@pytest.fixture
def viewer(qtbot):
    gc.collect()
    gc.freeze()  # or napari would go through all that earlier tests left, for each layer that goes
    viewer = napari.Viewer()
    yield viewer
    QThreadPool.globalInstance().waitForDone()
    if napari.current_viewer() is viewer:
        viewer.close()


@pytest.fixture
def window(viewer, qtbot, monkeypatch, phantom):
    set_up(viewer, [phantom.scan]).resize(1366, 768)
    return Window(viewer, qtbot, monkeypatch)


@pytest.fixture
def volume_window(viewer, qtbot, monkeypatch, volume):
    """The same with a volume, which has been segmented."""
    set_up(viewer, [volume.scan]).resize(1366, 768)
    window = Window(viewer, qtbot, monkeypatch)
    window.press("Segment", "Segment")
    return window
