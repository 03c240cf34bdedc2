"""``trusseg live``."""

import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from napari_trusseg.cli import options
from napari_trusseg.cli.terminal import say

if TYPE_CHECKING:
    from napari_trusseg.results.result import Result

_SECONDS_A_LINE = 0.5


def live(
    address: Annotated[
        str, typer.Argument(metavar="HOST:PORT", help="The OpenIGTLink server, such as PLUS.")
    ],
    model: Annotated[Path | None, typer.Option(help="By default the built-in one.")] = None,
    method: options.Method = None,
    spacing: Annotated[
        str | None,
        typer.Option(metavar="MM[,MM]", help="The pixel size, in place of the stream's own."),
    ] = None,
    plane: Annotated[
        str | None, typer.Option(metavar="transverse|sagittal", help="By default it is found.")
    ] = None,
    device: Annotated[
        str | None, typer.Option(help="The name of the images to follow. By default the first.")
    ] = None,
    send_mask: Annotated[
        bool, typer.Option("--send-mask", help="Send each mask back, as the image Prostate.")
    ] = False,
    frames: Annotated[
        int | None, typer.Option(min=1, help="Stop after so many. By default Ctrl+C stops.")
    ] = None,
) -> None:
    """Outline a scanner's images as they arrive, and print their measures."""
    from napari_trusseg.live.link import Notice
    from napari_trusseg.live.stream import LiveStream
    from napari_trusseg.models.model import Model

    loaded = Model.load(model) if model else None
    given = options.parse_spacing(spacing)
    stream = LiveStream(address, loaded, given, method, plane, device, send_mask)
    count = 0
    next_line = 0.0
    with suppress(KeyboardInterrupt):
        for item in stream:
            if isinstance(item, Notice):
                say(item.text)
                continue
            count += 1
            if count == frames:
                stream.stop()
            if count == frames or time.monotonic() >= next_line:
                say(f"Frame {count}: {_in_words(item)}")
                next_line = time.monotonic() + _SECONDS_A_LINE
    say(f"Frames outlined: {count}")


def _in_words(result: "Result") -> str:
    if not result.found:
        return "no gland"
    sizes = (f"{title.lower()} {text}" for title, text in result.measures.in_words().items())
    parts = (result.status, f"confidence {result.confidence:.2f}", str(result.plane), *sizes)
    return f"{', '.join(parts)}. {result.message}".strip()
