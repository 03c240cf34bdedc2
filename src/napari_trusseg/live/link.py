"""A connection that keeps only the newest image, and is made again when it is lost."""

import socket
from contextlib import suppress
from dataclasses import dataclass
from threading import Condition, Event, Thread

from napari_trusseg.errors import TrussegError
from napari_trusseg.live.messages import MASK_DEVICE, Address, Packed, receive

RETRY_SECONDS = 1.0
SILENCE_SECONDS = 5.0
"""A cable that is pulled closes nothing, so a connection that is silent for so long is lost."""

_MOST_NEWS = 8


@dataclass(frozen=True)
class Notice:
    """News of a live stream, as a `text` for the user, and whether it `is_connected` now."""

    text: str
    is_connected: bool


class Link:
    """Receives on a thread of its own, from one `device` or else the first that sends an image."""

    def __init__(self, address: Address, device: str | None) -> None:
        self._address = address
        self._device = device
        self._has_news = Condition()
        self._news: list[Packed | Notice] = []
        self._last_notice: Notice | None = None
        self._has_passed_over = False
        self._connection: socket.socket | None = None
        self._is_closed = Event()
        Thread(target=self._keep_connected, name="trusseg live", daemon=True).start()

    def take(self, seconds: float) -> Packed | Notice | None:
        """Return the next notice, or the newest image. Wait some `seconds` for either."""
        with self._has_news:
            self._has_news.wait_for(lambda: self._news, seconds)
            return self._news.pop(0) if self._news else None

    def send(self, message: bytes) -> None:
        """Send a message if there is a connection. If that fails, drop the connection."""
        connection = self._connection
        if connection:
            try:
                connection.sendall(message)
            except OSError:  # half a message may have gone, after which no other could be read
                _hang_up(connection)

    def close(self) -> None:
        """End the connection and its thread."""
        self._is_closed.set()
        connection = self._connection
        if connection:
            _hang_up(connection)

    def _keep_connected(self) -> None:
        address = self._address
        while not self._is_closed.is_set():
            failure = f"There is no connection to {address}."
            try:
                with socket.create_connection((address.host, address.port), SILENCE_SECONDS) as own:
                    failure = f"The connection to {address} was lost."
                    self._connection = own
                    self._tell(Notice(f"Connected to {address}.", is_connected=True))
                    self._receive_from(own)
            except (OSError, TrussegError) as error:
                text = f"{failure} {_cause_of(error)} Trying again."
                self._tell(Notice(text, is_connected=False))
            self._connection = None
            self._is_closed.wait(RETRY_SECONDS)

    def _receive_from(self, connection: socket.socket) -> None:
        device = self._device
        while not self._is_closed.is_set():
            packed = receive(connection)
            if not packed.is_image or packed.device == MASK_DEVICE:  # a hub may echo our masks
                continue
            if device is None:
                device = packed.device
            if packed.device == device:
                self._add(packed)
            elif not self._has_passed_over:
                self._has_passed_over = True
                text = f"Following the images named {device!r}, and not {packed.device!r}."
                self._tell(Notice(text, is_connected=True))

    def _tell(self, notice: Notice) -> None:
        if notice != self._last_notice:
            self._last_notice = notice
            self._add(notice)

    def _add(self, news: Packed | Notice) -> None:
        """Queue a notice, or an image in place of any that was not taken."""
        with self._has_news:
            earlier = self._news[-_MOST_NEWS:]
            if isinstance(news, Packed):
                earlier = [each for each in earlier if isinstance(each, Notice)]
            self._news = [*earlier, news]
            self._has_news.notify()


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):  # it may be closed already
        connection.shutdown(socket.SHUT_RDWR)


def _cause_of(error: OSError | TrussegError) -> str:
    if isinstance(error, TimeoutError):
        return f"Nothing came for {SILENCE_SECONDS:g} s."
    if isinstance(error, OSError):
        return f"{error.strerror or error}."
    return str(error)
