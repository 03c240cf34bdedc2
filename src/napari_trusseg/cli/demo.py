"""``trusseg demo``."""

from pathlib import Path
from typing import Annotated

import typer

from napari_trusseg.cli.gui import why_no_window
from napari_trusseg.cli.terminal import say


def demo(
    volume: Annotated[
        bool, typer.Option("--volume", help="Segment a volume, not a frame.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(help="Write the mask and an overlay here, and open no window.")
    ] = None,
) -> None:
    """Segment a simulated scan and show it in napari, or with no display write it to files."""
    from napari_trusseg.exporting.saving import export
    from napari_trusseg.io.files import unused
    from napari_trusseg.measure.agreement import dice
    from napari_trusseg.phantom.samples import sample_frame, sample_volume
    from napari_trusseg.pipeline.segmentation import segment

    phantom = sample_volume() if volume else sample_frame()
    obstacle = why_no_window()
    if out is None and obstacle is None:
        from napari_trusseg.gui.plugin.window import run_window

        run_window([phantom.scan], segment=True)
        return

    if out is None:
        say(f"{obstacle} Writing files instead.")
        out = unused(Path("trusseg-demo"))
    result = segment(phantom.scan)
    export(result, out, ("mask", "png"), "demo")
    say(f"{result} Dice with the true outline: {dice(result.mask, phantom.mask):.3f}")
    say(f"Wrote the mask and an overlay in {out.resolve()}")
