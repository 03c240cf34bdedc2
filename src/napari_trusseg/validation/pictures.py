"""Pictures of outlines that came from files, and not from the pipeline."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL.Image import Image

from napari_trusseg.data.edits import Edits
from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.given import Given
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError, warn
from napari_trusseg.exporting.blanking import blanked_scan
from napari_trusseg.exporting.overlay import draw_overlay
from napari_trusseg.io.masks import read_mask
from napari_trusseg.io.placing import Label
from napari_trusseg.io.scans import read_source, source_at
from napari_trusseg.models.model import built_in_model
from napari_trusseg.numerics.arrays import Mask
from napari_trusseg.pipeline.refit import NothingFound
from napari_trusseg.probe.hints import Hints
from napari_trusseg.probe.locate import find_view
from napari_trusseg.probe.view import View
from napari_trusseg.results.provenance import Provenance
from napari_trusseg.results.result import Result
from napari_trusseg.shapes.slices import fill_between_slices
from napari_trusseg.validation.comparison import placed_prediction, read_prediction


def draw_files(
    predictions: Sequence[Path],
    truth: Path,
    image: Path | None,
    given: Given,
    label: Label,
    fill: bool,
) -> Image:
    """Draw one or two predictions and the true outline, over the scan in `image` if it fits."""
    if image:
        try:
            return _draw_on(read_source(source_at(image), given), predictions, truth, label, fill)
        except TrussegError as error:
            warn(f"{truth.name} is drawn without its scan. {error}")
    grid = read_prediction(predictions[0], given, label)
    black = replace(grid, pixels=np.zeros(grid.pixels.shape, np.uint8))
    try:
        return _draw_on(black, predictions, truth, label, fill)
    except TrussegError as error:  # the other prediction may have a grid of its own
        warn(f"{truth.name} is drawn without the other prediction. {error}")
        return _draw_on(black, predictions[:1], truth, label, fill)


def draw_masks(scan: Scan, truth: Mask, predicted: Mask, other: Mask | None = None) -> Image:
    """Draw masks over their blanked scan."""
    view = find_view(scan, built_in_model().finder_for(scan.kind), Hints.of_mask(truth))
    # An overlay shows all that lies inside its outline, and a poor prediction may cover a caption.
    blanked = replace(scan, pixels=blanked_scan(_as_result(scan, truth, view)))
    return draw_overlay(_as_result(blanked, predicted, view), truth, margin=other)


def _draw_on(
    scan: Scan, predictions: Sequence[Path], truth: Path, label: Label, fill: bool
) -> Image:
    true_mask = read_mask(truth, label, scan)
    masks = [placed_prediction(path, label, scan) for path in predictions]
    if any(mask.shape != scan.pixels.shape for mask in (true_mask, *masks)):
        raise TrussegError("The shapes differ.")
    if fill and scan.kind is Kind.VOLUME:
        true_mask = fill_between_slices(true_mask)
    return draw_masks(scan, true_mask, *masks)


def _as_result(scan: Scan, mask: Mask, view: View | None) -> Result:
    """Wrap a mask, since overlays are drawn from results."""
    empty = NothingFound(scan, "", Provenance(method="", model="", spacing_source=""))(Edits())
    return replace(empty, mask=mask, view=view)
