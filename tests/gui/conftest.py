import napari
import pytest
from qtpy.QtCore import QSettings, Qt, QThreadPool
from qtpy.QtWidgets import QFileDialog, QPushButton
from superqt import QCollapsible

from napari_trusseg.gui.plugin.window import DOCKS, PLUGIN, set_up


class Window:
    """A real viewer with the docks, worked by their buttons."""

    def __init__(self, viewer, qtbot, monkeypatch):
        self.viewer, self.qtbot, self.monkeypatch = viewer, qtbot, monkeypatch
        self.docks = {name: viewer.window.add_plugin_dock_widget(PLUGIN, name)[1] for name in DOCKS}
        self.session = self.docks["Pose"].session

    def press(self, dock, label, wait=True):
        """Return the dock's message afterwards."""
        widget = self.docks[dock]
        (button,) = (each for each in widget.findChildren(QPushButton) if each.text() == label)
        for panel in widget.findChildren(QCollapsible):
            if panel.isAncestorOf(button):
                self.show(dock)
                self.qtbot.wait(50)
                panel.expand(animate=False)
                self.qtbot.waitUntil(lambda: button.height() > 10)
        self.qtbot.mouseClick(button, Qt.MouseButton.LeftButton)
        if wait:
            self.qtbot.waitUntil(lambda: not widget.job.busy, timeout=120_000)
        return widget.job.status.text()

    def show(self, dock):
        """Bring a dock's tab to the front."""
        self.docks[dock].parent().raise_()
        return self.docks[dock]

    def layer(self, role):
        return self.session.board().layer(role)

    def names(self):
        return [layer.name for layer in self.viewer.layers]

    def choose(self, path):
        """Answer the next file dialogs."""
        for dialog in "getOpenFileName", "getSaveFileName":
            self.monkeypatch.setattr(QFileDialog, dialog, lambda *_: (str(path), ""))
        self.monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(path))


@pytest.fixture(autouse=True)
def _forgetful(tmp_path_factory):
    folder = str(tmp_path_factory.mktemp("settings"))
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, folder)


@pytest.fixture
def viewer(qtbot):
    viewer = napari.Viewer()
    yield viewer
    QThreadPool.globalInstance().waitForDone()
    if napari.current_viewer() is viewer:
        viewer.close()


@pytest.fixture
def window(viewer, qtbot, monkeypatch, phantom):
    set_up(viewer, [phantom.scan])
    return Window(viewer, qtbot, monkeypatch)
