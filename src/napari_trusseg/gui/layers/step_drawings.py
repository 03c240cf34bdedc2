"""From the figures that a step describes to layers. No method is named here."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.gui.layers.drawings import Drawing
from napari_trusseg.gui.layers.frame_drawings import draw_on_frame
from napari_trusseg.gui.layers.volume_drawings import draw_in_volume
from napari_trusseg.methods.figures import Chart
from napari_trusseg.methods.steps import MethodStep, Step


def draw_step(
    step: MethodStep, so_far: Sequence[Step], choice: int, scan: Scan
) -> Iterator[Drawing | Chart]:
    """Draw a step's figures. A chart is no layer, so it is passed on as it is."""
    draw = draw_on_frame if scan.kind is Kind.FRAME else draw_in_volume
    for figure in step.figures(so_far, choice if step.choices else 0):
        if isinstance(figure, Chart):
            yield figure
            continue
        for drawing in draw(figure, step.frame, scan):
            yield replace(drawing, stage=step.stage)
