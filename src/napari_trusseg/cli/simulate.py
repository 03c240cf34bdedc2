"""``trusseg simulate``."""

from pathlib import Path
from typing import Annotated

import typer

from napari_trusseg.cli import options
from napari_trusseg.cli.terminal import run, say
from napari_trusseg.progress import Progress, Work


def simulate(
    out: Annotated[Path, typer.Option(help="The dataset folder to write.")],
    count: Annotated[int, typer.Option(min=1, max=2000, help="Frames to make.")] = 12,
    seed: Annotated[int, typer.Option(min=0, help="Seed of the first; the rest count on.")] = 0,
    rows: Annotated[int, typer.Option(help="Height of a frame.")] = 768,
    columns: Annotated[int, typer.Option(help="Width of a frame.")] = 1024,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a dataset of calibrated phantoms with their true outlines."""
    from napari_trusseg.io.dataset import holds_dataset, writing_cases
    from napari_trusseg.phantom import frames

    def simulating() -> Work[list[frames.Phantom]]:
        phantoms = []
        for number in range(count):
            yield Progress("Simulating", number / count)
            phantoms.append(frames.simulate(seed + number, (rows, columns)))
        return phantoms

    if holds_dataset(out):
        options.refuse_existing(out, overwrite)
    run(writing_cases(out, run(simulating()), overwrite))
    say(f"Wrote {count} phantoms in {out}")
