"""Opens napari with the docks, for ``trusseg gui`` and ``trusseg demo``."""

import gc
from collections.abc import Sequence
from pathlib import Path

import napari
from napari.layers import Layer
from qtpy.QtCore import QObject, Qt, QTimer
from qtpy.QtWidgets import QDockWidget, QMainWindow, QTabWidget

from napari_trusseg.data.scan import Scan
from napari_trusseg.gui.images.scans import layer_data
from napari_trusseg.gui.session.desk import Page
from napari_trusseg.gui.session.session import Session
from napari_trusseg.gui.session.warming import start_warming

PLUGIN = "napari-trusseg"
DOCKS = ("Segment", "Measure", "Two views", "Live", "Review", "Training", "Pose", "Deformation")

_NAPARIS_PANELS = ("layer controls", "layer list")
_SETTLE_MS = 300  # for the desktop to resize the window, before the scan is fitted to it


def set_up(
    viewer: "napari.Viewer",
    scans: Sequence[Scan],
    segment: bool = False,
    review: Path | None = None,
) -> QMainWindow:
    """Add the docks as tabs and `scans` as layers. Then perhaps `segment`, or `review` a folder."""
    # napari collects garbage for each layer that goes. Going through all that the libraries and
    # the kernels hold would take a fifth of a second each time.
    start_warming().finished.connect(gc.freeze)
    for scan in scans:
        viewer.add_layer(Layer.create(*layer_data(scan)))
    docks = [viewer.window.add_plugin_dock_widget(PLUGIN, name, tabify=True) for name in DOCKS]
    for name, (dock, _) in zip(DOCKS, docks, strict=True):
        dock.setWindowTitle(name)  # for its tab
    window: QMainWindow = docks[0][0].parent()
    window.setTabPosition(Qt.DockWidgetArea.RightDockWidgetArea, QTabWidget.TabPosition.East)
    _Panels(window, viewer)
    first, widget = docks[DOCKS.index("Review" if review else "Segment")]
    QTimer.singleShot(0, first.raise_)  # tabs exist only once the event loop has run
    if review:
        widget.attempt(lambda: widget.open(review))
    elif segment:
        widget.attempt(widget.segment)
    return window


class _Panels(QObject):
    """Gives the views the room of napari's own panels, which serve only its canvas."""

    def __init__(self, window: QMainWindow, viewer: "napari.Viewer") -> None:
        super().__init__(window)
        self._desk = Session.of(viewer).desk
        self._panels = [window.findChild(QDockWidget, name) for name in _NAPARIS_PANELS]
        self._was_canvas = True
        self._fitting = QTimer(self, singleShot=True, interval=0)
        self._fitting.timeout.connect(viewer.reset_view)
        self._desk.changed.connect(self._suit_page)
        self._suit_page()

    def _suit_page(self) -> None:
        is_canvas = self._desk.page is Page.LAYERS
        if is_canvas != self._was_canvas:
            self._was_canvas = is_canvas
            for panel in self._panels:
                panel.setVisible(is_canvas)
            self._fitting.start()


def run_window(scans: Sequence[Scan], segment: bool = False, review: Path | None = None) -> None:
    """Show a viewer until the user closes it."""
    viewer = napari.Viewer(title="napari-trusseg")
    window = set_up(viewer, scans, segment, review)
    window.showMaximized()  # at napari's own size, a laptop's docks leave little of the canvas
    QTimer.singleShot(0, lambda: QTimer.singleShot(_SETTLE_MS, viewer.reset_view))
    napari.run()
