"""Opens napari with the docks, for ``trusseg gui`` and ``trusseg demo``."""

from collections.abc import Sequence
from pathlib import Path

import napari
from napari.layers import Layer
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QMainWindow, QTabWidget

from napari_trusseg.data.scan import Scan
from napari_trusseg.gui.images.scans import layer_data

PLUGIN = "napari-trusseg"
DOCKS = ("Segment", "Measure", "Training", "Review", "Pose", "Deformation")

_SETTLE_MS = 300  # for the desktop to resize the window, before the scan is fitted to it


def set_up(
    viewer: "napari.Viewer",
    scans: Sequence[Scan],
    segment: bool = False,
    review: Path | None = None,
) -> QMainWindow:
    """Add the docks as tabs and `scans` as layers. Then perhaps `segment`, or `review` a folder."""
    for scan in scans:
        viewer.add_layer(Layer.create(*layer_data(scan)))
    docks = [viewer.window.add_plugin_dock_widget(PLUGIN, name, tabify=True) for name in DOCKS]
    for name, (dock, _) in zip(DOCKS, docks, strict=True):
        dock.setWindowTitle(name)  # for its tab
    window: QMainWindow = docks[0][0].parent()
    window.setTabPosition(Qt.DockWidgetArea.RightDockWidgetArea, QTabWidget.TabPosition.East)
    first, widget = docks[DOCKS.index("Review" if review else "Segment")]
    QTimer.singleShot(0, first.raise_)  # tabs exist only once the event loop has run
    if review:
        widget.attempt(lambda: widget.open(review))
    elif segment:
        widget.attempt(widget.segment)
    return window


def run_window(scans: Sequence[Scan], segment: bool = False, review: Path | None = None) -> None:
    """Show a viewer until the user closes it."""
    viewer = napari.Viewer(title="napari-trusseg")
    window = set_up(viewer, scans, segment, review)
    window.showMaximized()  # at napari's own size, a laptop's docks leave little of the canvas
    QTimer.singleShot(0, lambda: QTimer.singleShot(_SETTLE_MS, viewer.reset_view))
    napari.run()
