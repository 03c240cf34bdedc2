"""The Live dock: a scanner's images as they arrive, with their outline and its measures."""

from collections import deque
from datetime import datetime
from threading import Thread
from typing import Any, ClassVar

from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QCheckBox, QFormLayout, QLineEdit

from napari_trusseg.data.geometry import Kind
from napari_trusseg.document.taking_out import document_of
from napari_trusseg.errors import TrussegError, describe_fault
from napari_trusseg.gui.controls import preferences
from napari_trusseg.gui.controls.fields import LengthBox
from napari_trusseg.gui.session.desk import Page
from napari_trusseg.gui.widgets.dock import Dock, row_of
from napari_trusseg.gui.widgets.readout import Readout
from napari_trusseg.io.files import unused
from napari_trusseg.live.link import Notice
from napari_trusseg.live.stream import LiveStream
from napari_trusseg.results.result import Result

_TICK_MS = 15
_KEPT_NEWS = 4  # frames and notices, between two ticks
_HINT = "Type the address of an OpenIGTLink server, and press Connect."


class LiveDock(Dock):
    """Connects only when the user says, and shows only the newest frame."""

    KEYS: ClassVar = {"Freeze": "F9"}
    CALIBRATES: ClassVar = False
    SEGMENTS: ClassVar = False
    PAGE: ClassVar = None

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self._stream: LiveStream | None = None
        self._model = self.session.choice.model
        self._newest: deque[Result | Notice] = deque()
        self._timer = QTimer(self, interval=_TICK_MS)
        self._timer.timeout.connect(self._take_news)

        self.address = QLineEdit(preferences.recall("address"), placeholderText="127.0.0.1:18944")
        self.address.setToolTip("HOST:PORT of the server. Nothing else is connected to.")
        self.address.textChanged.connect(self.suit_controls)
        self.pixel_size = LengthBox("Type it if the stream has none, or after a change of depth.")
        self.pixel_size.setSpecialValueText("the stream's own")
        self.pixel_size.valueChanged.connect(self._calibrate)
        self.send_mask = QCheckBox("Send each mask back", toolTip="As an image named Prostate.")
        self.send_mask.toggled.connect(self._set_sending)
        self.readout = Readout(lines=5)
        self.require(self.address, lambda: self._stream is None)

        form = QFormLayout()
        form.addRow("Server", self.address)
        form.addRow("Pixel size", self.pixel_size)
        form.addRow(self.send_mask)
        connect = "Connect", "Follow the server's images, with the model in use.", self.start
        disconnect = "Disconnect", "Stop following.", self.stop
        freeze = "Freeze", "Make a case of the frame that is showing.", self.freeze
        self.body.addLayout(form)
        self.body.addLayout(
            row_of(self.button(connect, self._can_connect), self.button(disconnect, self._is_on))
        )
        self.body.addWidget(self.readout)
        self.body.addWidget(self.button(freeze, lambda: self.session.desk.live, is_main=True))
        self.readout.show_figure("", "", None, _HINT)

    def start(self) -> None:
        """Follow the stream on a thread of its own, until Disconnect or until the dock is gone."""
        address = self.address.text().strip()
        choice = self.session.choice
        self._model = choice.model
        stream = self._stream = LiveStream(
            address,
            self._model,
            self.pixel_size.value() or None,
            choice.method_for(Kind.FRAME),
            send_mask=self.send_mask.isChecked(),
        )
        preferences.remember("address", address)
        self.destroyed.connect(stream.stop)
        self._newest = deque(maxlen=_KEPT_NEWS)
        Thread(target=_drain, args=(stream, self._newest), daemon=True).start()
        self._timer.start()
        self.job.say(f"Connecting to {address}...")
        self.session.desk.show(Page.LIVE)

    def stop(self) -> None:
        """End the connection."""
        if self._stream:
            self._stream.stop()
        self._stream = None
        self._timer.stop()
        self._show(None, _HINT)
        self.job.say("Disconnected.")

    def freeze(self) -> None:
        """Open the frame that is showing as a case. The stream goes on."""
        result = self.session.desk.live
        assert result
        file = unused(preferences.frozen_folder() / f"live-{datetime.now():%Y%m%d-%H%M%S}.nrrd")
        document = document_of(result, self._model, file)
        self.session.open_document(document, self.session.store)
        self.job.say(f"The frame is a case now, and is saved as {file}")

    def come_to_front(self) -> None:
        """Show the stream, if there is one."""
        if self._stream:
            self.session.desk.show(Page.LIVE)

    def turn_to_scan(self) -> None:
        """Leave the message, which is about the stream."""

    def _can_connect(self) -> bool:
        return self._stream is None and bool(self.address.text().strip())

    def _is_on(self) -> bool:
        return self._stream is not None

    def _calibrate(self, mm: float) -> None:
        if self._stream:
            self._stream.calibrate(mm or None)

    def _set_sending(self, is_on: bool) -> None:
        if self._stream:
            self._stream.send_mask = is_on

    def _take_news(self) -> None:
        newest = None
        while self._newest:
            newest = self._newest.popleft()
            if isinstance(newest, Notice):
                self.job.say(newest.text, error=not newest.is_connected)
        if isinstance(newest, Result):
            self._show(newest)
        elif newest:  # an outline that is no longer live must not look so
            self._show(None, newest.text)

    def _show(self, result: Result | None, hint: str = "") -> None:
        desk = self.session.desk
        was_showing = desk.live is not None
        desk.live = result
        desk.frame_arrived.emit()
        self.readout.show_result(result, hint)
        if was_showing != (result is not None) or result is None:
            desk.changed.emit()


def _drain(stream: LiveStream, news: deque[Result | Notice]) -> None:
    """Queue what the stream gives. The oldest is dropped if the window falls behind."""
    try:
        for item in stream:
            news.append(item)
    except Exception as error:
        text = str(error) if isinstance(error, TrussegError) else describe_fault(error)
        news.append(Notice(f"{text} Disconnect, and connect again.", is_connected=False))
