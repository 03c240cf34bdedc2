"""Count the clicks of the main jobs, in a real window of 1366 x 768 on the real scans.

Usage: python benchmarks/clicks.py [FOLDER FOR SCREENSHOTS]     (needs TRUSSEG_DATA and a display)

Each click goes to the window, as the window system's would, so it only reaches what is in sight.
The scripted user knows the true outline, and pins the worst miss in the three planes on the screen.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import napari
import numpy as np
import pydicom
from qtpy.QtCore import QMimeData, QPoint, QPointF, QSettings, Qt, QUrl
from qtpy.QtGui import QDragEnterEvent, QDropEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QAbstractButton, QApplication, QTabBar, QWidget
from scipy.spatial import KDTree

import napari_trusseg as ts
from napari_trusseg.gui.plugin.window import DOCKS, PLUGIN, set_up
from napari_trusseg.gui.views.workstation import Workstation
from napari_trusseg.gui.widgets.export_dialog import ExportDialog
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.shapes.regions import boundary_points

BRACHY = Path(os.environ.get("TRUSSEG_DATA", ""), "brachy-3d")
WANTED_DICE = 0.935
LEFT = Qt.MouseButton.LeftButton
NO_KEY = Qt.KeyboardModifier.NoModifier


class User:
    """Works a new window, and counts every click and every drop."""

    def __init__(self, settings: Path, pictures: Path | None = None) -> None:
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(settings))
        self.viewer = napari.Viewer()
        self.window = set_up(self.viewer, [])
        self.window.setGeometry(0, 0, 1366, 768)
        self.docks = {n: self.viewer.window.add_plugin_dock_widget(PLUGIN, n)[1] for n in DOCKS}
        self.session = self.docks["Segment"].session
        self.window.activateWindow()
        self.clicks = 0
        self._pictures = pictures
        self.wait()
        self.views = self.window.findChild(Workstation)

    def wait(self) -> None:
        """Let the window finish what it is doing."""
        QTest.qWait(400)
        while any(dock.job.busy for dock in self.docks.values()):
            QTest.qWait(400)

    def click(self, widget: QWidget, at: QPoint | None = None) -> None:
        """Click a place of a widget, by default its left end, where a tick box has its box."""
        assert widget.isVisible()
        assert widget.isEnabled()
        at = QPoint(12, widget.height() // 2) if at is None else at
        top = widget.window()
        QTest.mouseClick(top.windowHandle(), LEFT, NO_KEY, widget.mapTo(top, at), 500)
        self._count()

    def press(self, parent: QWidget, label: str) -> None:
        """Click a button."""
        (button,) = (b for b in parent.findChildren(QAbstractButton) if b.text() == label)
        self.click(button)

    def tab(self, title: str) -> QWidget:
        """Click a dock's tab, and return the dock."""
        for bar in self.window.findChildren(
            QTabBar, options=Qt.FindChildOption.FindDirectChildrenOnly
        ):
            for number in range(bar.count()):
                if bar.isVisible() and bar.tabText(number) == title:
                    self.click(bar, bar.tabRect(number).center())
        return self.docks[title]

    def point(self, pane: int, point: Array) -> None:
        """Click a place of the scan in one of the planes."""
        view = self.views.planes.panes[pane]
        self.click(view, QPointF(*view.viewports()[0].to_screen(point)).toPoint())

    def type(self, text: str) -> None:
        """Type into the field in hand. It takes effect with the next click."""
        QTest.keyClicks(QApplication.focusWidget(), text)

    def drop(self, *paths: Path) -> None:
        """Drop files on the window."""
        files = QMimeData()
        files.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        rest = Qt.DropAction.CopyAction, files, LEFT, NO_KEY
        QApplication.sendEvent(self.views, QDragEnterEvent(QPoint(9, 9), *rest))
        QApplication.sendEvent(self.views, QDropEvent(QPointF(9, 9), *rest))
        self._count()

    def export(self, dock: QWidget, folder: Path, *labels: str) -> None:
        """Type a folder, which has the focus at first, click some `labels`, and export."""
        self.press(dock, "Export...")
        dialog = self.window.findChild(ExportDialog)
        dialog.folder.selectAll()
        QTest.keyClicks(dialog.folder, str(folder))
        for label in (*labels, "Export"):
            self.press(dialog, label)

    def pin_worst_miss(self, truth: Array) -> None:
        """Pin the point of the true boundary that is farthest off, on any slice in sight."""
        result = self.session.result()
        true_points = boundary_points(truth)
        misses, _ = KDTree(boundary_points(result.mask)).query(true_points)
        panes = self.views.planes.panes
        in_sight = np.array([true_points[:, p.cut.axis] == p.viewports()[0].index for p in panes])
        pane, worst = np.unravel_index((in_sight * misses).argmax(), in_sight.shape)
        self.point(pane, true_points[worst])

    def _count(self) -> None:
        self.clicks += 1
        self.wait()
        if self._pictures:
            self._pictures.mkdir(parents=True, exist_ok=True)
            screen = QApplication.primaryScreen().grabWindow(0)
            screen.save(str(self._pictures / f"{self.clicks:02}.png"))


def volume_study(user: User, scratch: Path) -> None:
    """Go from opening `brachy-3d` to an RTSTRUCT with four structures, and a report."""
    (case,) = ts.read_cases(BRACHY)
    segment = user.docks["Segment"]
    user.drop(*case.scan.header.files)
    user.press(segment, "Segment")
    user.press(segment, "Pin")
    while ts.compare(user.session.result().mask, case.mask).dice < WANTED_DICE:
        user.pin_worst_miss(case.mask)
    measure = user.tab("Measure")
    user.press(measure, "Urethra")
    for index, row in (35, 68), (80, 77), (125, 72):  # on the catheter
        user.point(1, np.array([index, row, 0]))
    user.press(measure, "Rectal wall")
    user.click(measure.margins.all_sides, measure.margins.all_sides.rect().center())
    user.type("3")
    user.export(measure, scratch, "RTSTRUCT", "Confirm sides")

    path = scratch / "p01_rtstruct.dcm"
    names = [roi.ROIName for roi in pydicom.dcmread(path).StructureSetROISequence]
    dice = ts.compare(ts.read_mask(path, "Prostate", case.scan), case.mask).dice
    pins = len(user.session.result().edits.pins)
    has_report = (scratch / "p01_report.html").exists()
    print(f"Volume study: {user.clicks} clicks, {pins} of them pins. Dice {dice:.3f}.")
    print(f"  Structures: {', '.join(names)}. Report: {has_report}.")


def two_views(user: User, scratch: Path) -> None:
    """Go from the middle cuts of `brachy-3d` to an exported volume."""
    (case,) = ts.read_cases(BRACHY)
    index, _, column = np.rint(np.argwhere(case.mask).mean(axis=0)).astype(int)
    cuts: dict[str, Callable[[Array], Array]] = {
        "sagittal": lambda array: array[:, :, column].T,
        "transverse": lambda array: array[index],
    }
    frames = [
        ts.Case(ts.Scan(cut(case.scan.pixels), 0.5), cut(case.mask), n) for n, cut in cuts.items()
    ]
    ts.write_cases(scratch / "frames", frames)
    user.drop(*sorted((scratch / "frames" / "images").iterdir()))
    dock = user.tab("Two views")
    user.press(dock, "Measure")
    user.export(dock, scratch / "out")

    views = dock.views()
    along, across = (frame.mask for frame in frames)
    true_mm = 0.5 * np.array([across.sum(1).max(), across.sum(0).max(), along.sum(1).max()])
    measures = views.measures
    found_mm = measures.width_mm, measures.height_mm, measures.length_mm
    is_written = (scratch / "out" / "results.csv").exists()
    print(f"Two views: {user.clicks} clicks. Exported: {is_written}. Status: {views.status}.")
    for name, found, true in zip(("Width", "Height", "Length"), found_mm, true_mm, strict=True):
        print(f"  {name} {found:.1f} mm, and truly {true:.1f} mm: {found / true - 1:+.1%}")


def pin_and_die(scratch: Path) -> None:
    """Place a pin, and end the process the moment that the mouse button is up."""
    user = User(scratch)
    user.drop(BRACHY / "images" / "p01.nrrd")
    for label in "Segment", "Pin":
        user.press(user.docks["Segment"], label)

    def die() -> None:
        np.save(scratch / "mask.npy", user.session.scene.result.mask)
        os.abort() if os.name == "nt" else os.kill(os.getpid(), 9)

    user.wait = die
    user.point(0, np.array([0, 90, 19]))


def after_a_kill(user: User, scratch: Path) -> None:
    """Open the scan of a window that was killed, and take up its work."""
    subprocess.run([sys.executable, __file__, "--die", scratch], check=False)
    user.drop(BRACHY / "images" / "p01.nrrd")
    user.press(user.views.bar, "Resume")
    result = user.session.result()
    lost = np.count_nonzero(result.mask != np.load(scratch / "mask.npy"))
    print(f"After a kill: {len(result.edits.pins)} pin is back, and {lost} voxels differ.")


def main(*arguments: str) -> None:
    """Do each job in a window of its own, with no settings from before."""
    if arguments[:1] == ("--die",):
        pin_and_die(Path(arguments[1]))
    for job in volume_study, two_views, after_a_kill:
        with tempfile.TemporaryDirectory() as scratch:
            user = User(Path(scratch), Path(arguments[0], job.__name__) if arguments else None)
            job(user, Path(scratch))
            user.viewer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
