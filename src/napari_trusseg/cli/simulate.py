"""``trusseg simulate``."""

from pathlib import Path
from typing import Annotated

import typer

from napari_trusseg.cli import options
from napari_trusseg.cli.terminal import run, say
from napari_trusseg.progress import Progress, Work


def simulate(
    out: Annotated[Path, typer.Option(help="The dataset folder to write.")],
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
) -> None:
    """Write a dataset of calibrated phantoms with their true outlines."""
    from napari_trusseg.io.dataset import holds_dataset, writing_cases
    from napari_trusseg.phantom import scans

    shape = (slices, rows or 192, columns or 256) if slices else (rows or 768, columns or 1024)
    given = options.parse_spacing(spacing)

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
