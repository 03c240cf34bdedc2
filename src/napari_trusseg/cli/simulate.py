"""``trusseg simulate``."""

import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from napari_trusseg.cli import options
from napari_trusseg.cli.terminal import run, say
from napari_trusseg.errors import TrussegError
from napari_trusseg.progress import Progress, Work

if TYPE_CHECKING:
    from napari_trusseg.data.scan import Scan


def simulate(
    out: Annotated[Path | None, typer.Option(help="The dataset folder to write.")] = None,
    count: Annotated[int, typer.Option(min=1, max=2000, help="Scans to make.")] = 12,
    seed: Annotated[int, typer.Option(min=0, help="Seed of the first; the rest count on.")] = 0,
    slices: Annotated[
        int | None, typer.Option(min=5, max=512, help="Make volumes of so many slices.")
    ] = None,
    rows: Annotated[int | None, typer.Option(help="By default 768, or 192 in a volume.")] = None,
    columns: Annotated[
        int | None, typer.Option(help="By default 1024, or 256 in a volume.")
    ] = None,
    spacing: Annotated[
        str | None, typer.Option(metavar="MM[,MM...]", help="By default, what fits the whole fan.")
    ] = None,
    difficulty: Annotated[
        float, typer.Option(min=0, max=1, help="From a textbook scan, 0, to the whole range, 1.")
    ] = 0.25,
    plane: Annotated[
        str, typer.Option(metavar="transverse|sagittal", help="That of frames.")
    ] = "transverse",
    overwrite: options.Overwrite = False,
    serve: Annotated[
        bool,
        typer.Option("--serve", help="Play a loop on 127.0.0.1 for `live`, and write nothing."),
    ] = False,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="That of --serve. 0 takes a free one.")
    ] = 18944,
    rate: Annotated[float, typer.Option(min=1, max=1000, help="Its frames a second.")] = 20,
) -> None:
    """Write a dataset of calibrated phantoms with their true outlines, or play one."""
    from napari_trusseg.io.dataset import holds_dataset, writing_cases
    from napari_trusseg.phantom import scans
    from napari_trusseg.phantom.loops import simulate_loop

    shape = (slices, rows or 192, columns or 256) if slices else (rows or 768, columns or 1024)
    given = options.parse_spacing(spacing)
    if serve:
        if out or slices or plane != "transverse":
            raise TrussegError("--serve plays transverse frames, with no --out or --slices.")
        loop = simulate_loop(seed, (shape[-2], shape[-1]), given, difficulty)
        _play(loop.scan, port, rate)
        return
    if out is None:
        raise TrussegError("Give the folder to write with --out, or pass --serve.")

    def simulating() -> Work[list[scans.Phantom]]:
        phantoms = []
        for number in range(count):
            yield Progress("Simulating", number / count)
            phantoms.append(
                scans.simulate(
                    seed + number, shape, spacing=given, difficulty=difficulty, plane=plane
                )
            )
        return phantoms

    if holds_dataset(out):
        options.refuse_existing(out, overwrite)
    run(writing_cases(out, run(simulating()), overwrite))
    say(f"Wrote {count} phantoms in {out}")


def _play(loop: "Scan", port: int, rate: float) -> None:
    from napari_trusseg.live.player import Player

    with Player(loop, port, rate) as player, suppress(KeyboardInterrupt):
        say(f"Playing a phantom. Follow it with `trusseg live {player.address}`. Ctrl+C stops.")
        _wait()


def _wait() -> None:
    while True:  # in short sleeps, which Ctrl+C ends on every system
        time.sleep(1)
