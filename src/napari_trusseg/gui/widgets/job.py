"""Runs one piece of work at a time off the window's thread, with progress and Cancel."""

from collections import deque
from collections.abc import Callable, Generator
from dataclasses import dataclass
from threading import Event
from time import perf_counter
from typing import Any

from qtpy.QtCore import QTimer, Signal
from qtpy.QtWidgets import QGridLayout, QProgressBar, QPushButton, QWidget
from superqt.utils import create_worker

from napari_trusseg.errors import TrussegError, describe_fault
from napari_trusseg.gui.controls.labels import Message
from napari_trusseg.gui.session.warming import warm_up_napari
from napari_trusseg.progress import Progress

Job = Generator[Any, None, Any]

_TICK_MS = 5
_LINES = 4  # of the message
_IDLE = "Nothing is running."


@dataclass(frozen=True)
class _Ended:
    value: Any = None
    error: Exception | None = None


class JobBar(QWidget):
    """A progress bar, a Cancel button and a line of text.

    A job yields `Progress`, or anything else for the dock to show. The window takes a few
    such items at a time, and so draws and answers between them.
    """

    busy_changed = Signal(bool)

    def __init__(self) -> None:
        super().__init__()
        self.bar = QProgressBar(maximum=100, textVisible=False)
        self.cancel_button = QPushButton("Cancel", enabled=False, toolTip=_IDLE)
        self.cancel_button.clicked.connect(self.cancel)
        self.status = Message(_LINES)
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        self.bar.setFixedHeight(8)
        layout.addWidget(self.bar, 0, 0)
        layout.addWidget(self.cancel_button, 0, 1)
        layout.addWidget(self.status, 1, 0, 1, 2)

        self._timer = QTimer(self, interval=_TICK_MS)
        self._timer.timeout.connect(self._take_some)
        self._items: deque[Any] = deque()
        self._stop = Event()
        self._may_cancel = True

    @property
    def busy(self) -> bool:
        """Whether a job is running."""
        return bool(self._timer.isActive())

    def start(
        self,
        job: Job,
        done: Callable[[Any], object],
        show: Callable[[Any], object] = lambda _: None,
        may_cancel: bool = True,
    ) -> None:
        """Run `job`, pass what it yields to `show`, and what it returns to `done`.

        A job that saves must not be let go of while it writes, so it is started without
        `may_cancel`.
        """
        if self.busy:
            raise TrussegError("Wait for the work in this dock to end, or cancel it.")
        self._may_cancel = may_cancel
        self._done = done
        self._show = show
        self._items = deque()  # new ones, since a cancelled job may still hold the old
        self._stop = Event()
        self.destroyed.connect(self._stop.set)  # a lambda could be collected before it is called
        self._set_busy(True)
        self.say("Starting. The first run after installing compiles for some seconds.")
        create_worker(_drain, job, self._items, self._stop).start()

    def when_ready(self, action: Callable[[], object]) -> None:
        """Call `action` once napari can make layers without freezing the window."""
        self.start((nothing for nothing in range(0)), lambda _: action())

    def cancel(self) -> None:
        """Let go of the job at once. It ends at its next yield, and nothing more is shown."""
        if self.busy and self._may_cancel:
            self._stop.set()
            self._set_busy(False)
            self.say("Cancelled.")

    def say(self, text: str, error: bool = False) -> None:
        """Show a message under the bar."""
        self.status.say(text, error)

    def _set_busy(self, busy: bool) -> None:
        if busy:
            self._timer.start()
        else:
            self._timer.stop()
        self.bar.setValue(0)
        self.cancel_button.setEnabled(busy and self._may_cancel)
        self.cancel_button.setToolTip("Stop this work." if busy else _IDLE)
        self.busy_changed.emit(busy)

    def _take_some(self) -> None:
        """Take items for one tick's time, so that those which show nothing cost no tick each."""
        deadline = perf_counter() + _TICK_MS / 1000
        while self._items and self.busy and perf_counter() < deadline:
            self._take_one()

    def _take_one(self) -> None:
        item = self._items.popleft()
        if isinstance(item, Progress):
            self.bar.setValue(round(100 * item.share))
            self.say(f"{item.doing}...")
            return
        if not isinstance(item, _Ended):
            self._show(item)
            return
        self._set_busy(False)
        if item.error is None:
            try:
                self._done(item.value)
            except (TrussegError, OSError) as error:
                self.say(str(error), error=True)
        elif isinstance(item.error, TrussegError | OSError):
            self.say(str(item.error), error=True)
        else:
            fault = describe_fault(item.error)
            self.say(fault, error=True)
            raise RuntimeError(fault).with_traceback(item.error.__traceback__) from None


def _drain(job: Job, items: deque[Any], stop: Event) -> None:
    """Queue all that a job gives. Errors too, since a worker would swallow a RuntimeError."""
    try:
        warm_up_napari()
        while not stop.is_set():
            items.append(next(job))
        job.close()
    except StopIteration as end:
        items.append(_Ended(end.value))
    except Exception as error:
        items.append(_Ended(error=error))
