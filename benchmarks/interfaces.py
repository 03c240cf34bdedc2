"""Time every feature through each interface, on a small input and on one ten times as large.

Usage: python benchmarks/interfaces.py [FEATURE...]     (needs a display, and Linux for /proc)

`interfaces.md` holds the table, and says what it measures.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path
from time import sleep

import numpy as np
from clicks import User
from features import FEATURES, Inputs, Ways
from qtpy.QtWidgets import QApplication
from real_sets import row
from speed import peak_mb, run_command, timed

REPEATS = 3
SLOW = {"adapt"}  # which is timed once
POLL_S = 0.001
WRITE_A_FOLDER = {"segment", "two-view"}


class CloseUser(User):
    """Can wait for just as long as the window is at work."""

    def wait_closely(self) -> None:
        """Return when no dock is busy."""
        QApplication.processEvents()
        while any(dock.job.busy for dock in self.docks.values()):
            sleep(POLL_S)
            QApplication.processEvents()

    def start_afresh(self) -> None:
        """Close every scan, and forget the work on them."""
        for kept in self.session.store.recent():
            self.session.forget(kept)
        self.viewer.layers.clear()
        self.wait()


def in_python(ways: Ways, repeats: int) -> tuple[float, float]:
    """Return the ms and the MB of the call."""
    megabytes = peak_mb(ways.python) if repeats == 1 else 0  # which warms it too
    milliseconds = np.median(timed([ways.python], repeats, warm=repeats > 1))
    return milliseconds, megabytes or peak_mb(ways.python)


def as_command(ways: Ways, repeats: int, inputs: Inputs) -> tuple[float, float]:
    """Return the ms and the MB of the whole process."""
    peaks = []

    def run() -> None:
        out = ["--out", inputs.new_folder()] if ways.command[0] in WRITE_A_FOLDER else []
        peaks.append(run_command([*ways.command, *out]))

    return np.median(timed([run], repeats, warm=False)), max(peaks)


def in_window(ways: Ways, repeats: int, user: CloseUser) -> tuple[float, float]:
    """Return the ms from the press until the window has finished, and the MB meanwhile."""
    figures = []
    for measure in peak_mb, *[lambda press: timed([press], 1, warm=False)[0]] * repeats:
        user.start_afresh()
        press = ways.window(user)
        user.wait = user.wait_closely
        figures.append(measure(press))
        del user.wait
    return np.median(figures[1:]), figures[0]


def cell(small: tuple[float, float], large: tuple[float, float]) -> str:
    """Write both times, and how the time and the memory grow."""
    time_growth, memory_growth = np.divide(large, small)
    return f"{small[0]:,.0f} to {large[0]:,.0f} (x{time_growth:.1f}, x{memory_growth:.1f})"


def main(names: list[str], scratch: Path) -> None:
    """Print the table."""
    user = CloseUser(scratch)
    sizes = [Inputs(Path(tempfile.mkdtemp(dir=scratch)), times) for times in (1, 10)]
    row("In ms (growth of time, and of memory)", ["Python", "Command", "Window"])
    row("---", ["---"] * 3)
    for feature in FEATURES:
        if names and feature.__name__ not in names:
            continue
        repeats = 1 if feature.__name__ in SLOW else REPEATS
        small, large = both = [feature(inputs) for inputs in sizes]
        cells = [cell(in_python(small, repeats), in_python(large, repeats)), "", ""]
        if small.command:
            cells[1] = cell(*map(as_command, both, [repeats] * 2, sizes))
        if small.window:
            cells[2] = cell(*map(partial(in_window, repeats=repeats, user=user), both))
        row(feature.__doc__.rstrip("."), cells)
    user.viewer.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1:], Path(folder))
