"""Following a scanner's images as they arrive."""

from collections.abc import Generator
from contextlib import closing
from threading import Event

from napari_trusseg.data.geometry import Spacing
from napari_trusseg.errors import TrussegError
from napari_trusseg.live.link import Link, Notice
from napari_trusseg.live.messages import Address, Arrival, Packed, pyigtl
from napari_trusseg.models.model import Model
from napari_trusseg.pipeline.tracker import Tracker
from napari_trusseg.results.result import Result

_WAIT_SECONDS = 0.1  # for an image, before it looks whether it should stop


class LiveStream:
    """The outlines of an OpenIGTLink server's images. Iterate over it to connect.

    It yields a `Result` for the newest frame, and a `Notice` when the connection is made or lost,
    or an image is refused. Frames that arrive meanwhile are dropped. It goes on until `stop`.

    Parameters
    ----------
    address : str
        ``HOST:PORT``. No other is ever connected to, and nothing is listened on.
    model : Model, optional
    spacing : float or (float, float), optional
        The size of a pixel in mm, in place of the stream's own.
    method, plane : str, optional
        As for `segment`.
    device : str, optional
        The name of the images to follow. By default that of the first one.
    send_mask : bool, optional
        Whether to send each mask back, as an image named ``Prostate``.

    Attributes
    ----------
    send_mask : bool
        It may be changed at any time.

    Raises
    ------
    TrussegError
        If an argument is malformed, or pyigtl is not installed.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> from napari_trusseg.live.player import Player
    >>> scan = ts.simulate(0, (192, 256)).scan
    >>> with Player(scan, port=0) as player:
    ...     stream = ts.LiveStream(str(player.address))
    ...     for item in stream:
    ...         if isinstance(item, ts.Result):
    ...             stream.stop()
    >>> print(stream.freeze().status)
    ok
    """

    def __init__(
        self,
        address: str,
        model: Model | None = None,
        spacing: Spacing = None,
        method: str | None = None,
        plane: str | None = None,
        device: str | None = None,
        send_mask: bool = False,
    ) -> None:
        pyigtl()
        self.send_mask = send_mask
        self._address = Address.parse(address)
        self._device = device
        self._tracker = Tracker(model, spacing, method, plane=plane)
        self._is_stopped = Event()
        self._latest: Result | None = None

    def __iter__(self) -> Generator[Result | Notice, None, None]:
        refusal = None
        with closing(Link(self._address, self._device)) as link:
            while not self._is_stopped.is_set():
                news = link.take(_WAIT_SECONDS)
                if isinstance(news, Packed):
                    news_of_image = self._follow(news, link)
                    if news_of_image != refusal:
                        yield news_of_image
                    refusal = news_of_image if isinstance(news_of_image, Notice) else None
                elif news:
                    yield news

    def stop(self) -> None:
        """End the iteration and the connection, for good. Any thread may call this."""
        self._is_stopped.set()

    def calibrate(self, spacing: Spacing) -> None:
        """State the spacing from now on, as after a change of depth. Any thread may call this.

        Parameters
        ----------
        spacing : float, (float, float) or None
            The size of a pixel in mm. With None the stream's own is trusted again.
        """
        self._tracker.calibrate(spacing)

    def freeze(self) -> Result:
        """Keep the frame that was outlined last. Any thread may call this.

        Returns
        -------
        Result
            An ordinary one, whose `scan` is that frame. It takes pins, and can be exported.

        Raises
        ------
        TrussegError
            If no frame has come yet.
        """
        if self._latest is None:
            raise TrussegError("No frame has come yet.")
        return self._latest

    def _follow(self, packed: Packed, link: Link) -> Result | Notice:
        try:
            arrival = Arrival.of(packed)
            result = self._tracker.update(arrival.scan)
        except TrussegError as error:
            return Notice(str(error), is_connected=True)
        self._latest = result
        if self.send_mask:
            link.send(arrival.answer(result.mask))
        return result
