"""Playing a scan to OpenIGTLink clients on this machine, as a scanner would."""

import select
import socket
import time
from contextlib import suppress
from itertools import cycle
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Event, Thread
from typing import Self

from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.live.messages import Address, pack_frame, pyigtl, receive

LOOPBACK = "127.0.0.1"
FRAMES_A_SECOND = 20.0

_DEVICE = "Image"
_POLL_SECONDS = 0.05
_STALL_SECONDS = 5.0  # after which a client that reads nothing is dropped


class _Server(ThreadingTCPServer):
    # On Windows this option would let a second server take a port that is in use.
    allow_reuse_address = not hasattr(socket, "SO_EXCLUSIVEADDRUSE")
    daemon_threads = True


class Player:
    """A context in which a frame or a loop is played over and over, on loopback alone.

    Attributes
    ----------
    address : Address
        Where it listens. With a `port` of 0 the system chooses a free one.
    """

    def __init__(self, scan: Scan, port: int, rate: float = FRAMES_A_SECOND) -> None:
        pyigtl()
        self._scan = scan
        self._rate = rate
        self._is_closed = Event()
        play = self._play

        class Handler(BaseRequestHandler):
            def handle(self) -> None:
                with suppress(OSError, TrussegError):  # the client has left, or is none
                    play(self.request)

        try:
            self._server = _Server((LOOPBACK, port), Handler)
        except OSError as error:
            raise TrussegError(f"Port {port}: {error.strerror}. Choose another.") from error
        self.address = Address(*self._server.socket.getsockname())

    def __enter__(self) -> Self:
        Thread(target=self._server.serve_forever, args=[_POLL_SECONDS], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_closed.set()
        self._server.shutdown()
        self._server.server_close()

    def _play(self, client: socket.socket) -> None:
        client.settimeout(_STALL_SECONDS)
        pixels = self._scan.pixels
        for frame in cycle(pixels.reshape(-1, *pixels.shape[-2:])):
            if self._is_closed.is_set():
                return
            due = time.monotonic() + 1 / self._rate
            client.sendall(pack_frame(frame, self._scan.geometry.pixel_size, _DEVICE))
            while select.select([client], [], [], max(due - time.monotonic(), 0))[0]:
                receive(client)  # a mask, which would fill the connection if it were not read
