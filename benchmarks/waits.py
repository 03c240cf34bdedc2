"""Time what the user waits for in a real window of 1366 x 768.

Usage: python benchmarks/waits.py     (needs a display)

Each wait runs from the click until every view has painted the new outline. The window is free
again somewhat later, once the work is saved and napari's layers have followed.
"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter, sleep

import numpy as np
from clicks import User
from qtpy.QtCore import QEvent, QObject
from qtpy.QtWidgets import QApplication
from real_sets import row
from speed import scans, spread

import napari_trusseg as ts
from napari_trusseg.gui.session.result_layers import ResultLayers

PIN_MISS_MM = 4
POLL_S = 0.0005


class TimedUser(User, QObject):
    """Notes how long each click takes to show, to finish, and how much of that is napari's."""

    def __init__(self, settings: Path) -> None:
        QObject.__init__(self)
        self._start = 0.0
        self._in_layers = 0.0
        User.__init__(self, settings)
        for pane in self.views.planes.panes:
            pane.installEventFilter(self)
        draw = ResultLayers.draw

        def timed_draw(*arguments: object) -> None:
            start = perf_counter()
            draw(*arguments)
            self._in_layers += perf_counter() - start

        ResultLayers.draw = timed_draw

    def timed(self, click: Callable[[], object]) -> list[float]:
        """Return the ms until the outline shows, until the window is free, and in the layers."""
        self.wait()
        self._before = self.session.result()
        self._painted: dict[QObject, float] = {}
        self._in_layers = 0.0
        self.wait = self._wait_closely
        self._start = perf_counter()
        click()
        del self.wait
        start, self._start = self._start, 0.0
        seconds = max(self._painted.values()) - start, self._end - start, self._in_layers
        return [1e3 * each for each in seconds]

    def eventFilter(self, pane: QObject, event: QEvent) -> bool:  # noqa: N802
        """Paint a view here, to note when it has finished with a new result."""
        scene = self.session.scene
        is_new = self._start and scene and scene.result and scene.result is not self._before
        if event.type() != QEvent.Type.Paint or not is_new or pane in self._painted:
            return False
        pane.paintEvent(event)
        self._painted[pane] = perf_counter()
        return True

    def _wait_closely(self) -> None:
        while not self._painted or any(dock.job.busy for dock in self.docks.values()):
            QApplication.processEvents()
            sleep(POLL_S)
        self._end = perf_counter()


def segmenting_and_pinning(user: TimedUser, kind: str) -> None:
    """Segment each scan, and pin it three times."""
    dock, presses, pins = user.tab("Segment"), [], []
    for scan in scans(kind):
        board = user.session.open(scan)
        presses.append(user.timed(partial(user.press, dock, "Segment")))
        user.press(dock, "Pin")
        outline = user.session.result().outline
        points = outline.vertices + PIN_MISS_MM * outline.normals / scan.spacing
        if kind == "volume":
            level = user.session.work.cursor[0]
            points = points[np.argsort(np.abs(points[:, 0] - level))[:3]]
        for point in points[:: len(points) // 3][:3]:
            pins.append(user.timed(partial(user.point, 0, point)))
        user.session.close(board)
    report(f"Segment, {kind}", presses)
    report(f"Pin, {kind}", pins)


def reviewing(user: TimedUser, kind: str, scratch: Path) -> None:
    """Go through a folder of results, and then accept each."""
    ts.write_cases(scratch / kind, [ts.Case(scan, scan.pixels > 0) for scan in scans(kind)])
    ts.segment_folder(scratch / kind / "images", scratch / kind / "out")
    dock = user.tab("Review")
    dock.open(scratch / kind / "out")
    for label in "Next", "Accept":
        press = partial(user.press, dock, label)
        report(f"{label} in Review, {kind}", [user.timed(press) for _ in scans(kind)[1:]])


def report(title: str, times: list[list[float]]) -> None:
    """Print a row, without the first time, which loads the kernels."""
    row(title, [spread(column) for column in np.transpose(times[1:])])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        user = TimedUser(Path(scratch))
        row("Click", ["Outline shows", "Window is free", "Of that, in napari's layers"])
        for kind in "frame", "volume":
            segmenting_and_pinning(user, kind)
        for kind in "frame", "volume":
            reviewing(user, kind, Path(scratch))
        user.viewer.close()
