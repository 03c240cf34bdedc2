"""A picture of a result over its scan."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from skimage.measure import find_contours

from napari_trusseg import colours
from napari_trusseg.arrays import Array, Mask
from napari_trusseg.errors import naming
from napari_trusseg.io.files import writing
from napari_trusseg.result import Result
from napari_trusseg.shapes.contour import Contour

_FRAME_SIDE, _PANEL_SIDE = 512, 320
_ACROSS = 3  # panels in a row


def write_overlay(path: Path, result: Result, truth: Mask | None = None) -> None:
    """Draw the outline, and with a `truth` also that and the initial outline.

    A volume is shown in four transverse slices and two along the probe, and a loop in six frames.
    All but the field of view is blanked, because scanners burn names in around it.
    """
    shape = result.mask.shape
    masks = {colours.CONTOUR: result.mask}
    if truth is not None:
        masks = {colours.TRUTH: truth, colours.INITIAL: result.initial.to_mask(shape)} | masks
    grey = _blanked(result)
    if result.scan.kind == "frame":
        picture = _panel(grey, masks, result.scan.aspect, max(_FRAME_SIDE, *shape))
    else:
        picture = Image.new("RGB", (_ACROSS * _PANEL_SIDE, 2 * _PANEL_SIDE))
        volume = result.scan.kind == "volume"
        spacing = (volume and result.scan.spacing) or (1, *result.scan.aspect)
        for number, (axis, index) in enumerate(_cuts(result)):
            cut = {colour: np.moveaxis(mask, axis, 0)[index] for colour, mask in masks.items()}
            panel = _panel(grey.take(index, axis), cut, np.delete(spacing, axis), _PANEL_SIDE)
            picture.paste(panel, (number % _ACROSS * _PANEL_SIDE, number // _ACROSS * _PANEL_SIDE))
    with naming(path), writing(path) as draft:
        picture.save(draft)


def _blanked(result: Result) -> Array:
    pixels, grey = result.scan.pixels, np.zeros(result.mask.shape, np.uint8)
    if result.view:
        source, target = (
            np.moveaxis(a, result.view.probe.slice_axis, 0) if a.ndim == 3 else a[None]
            for a in (pixels, grey)
        )
        seen = Contour(result.view.fan).to_mask(source.shape[1:])
        values = source[:, seen].astype(np.float32)
        target[:, seen] = np.interp(values, np.percentile(values, [0, 99.9]), [0, 255])
    return grey


def _cuts(result: Result) -> Iterator[tuple[int, int]]:
    """Choose six slices through the outline, as (axis, index)."""
    inside = np.argwhere(result.mask if result.mask.any() else ~result.mask)
    along = result.view.probe.slice_axis if result.view else 0
    others = [axis for axis in range(3) if axis != along and result.scan.kind == "volume"]
    for index in np.linspace(inside[:, along].min(), inside[:, along].max(), 8 - len(others))[1:-1]:
        yield along, round(index)
    for axis in others:
        yield axis, round(inside[:, axis].mean())


def _panel(grey: Array, masks: dict[str, Mask], spacing: Array, side: int) -> Image.Image:
    zoom = spacing * side / (spacing * grey.shape).max()
    height, width = np.ceil(zoom * grey.shape - 1e-6).astype(int).tolist()
    panel = Image.fromarray(grey).resize((width, height), Image.Resampling.BILINEAR).convert("RGB")
    for colour, mask in masks.items():
        for line in find_contours(mask, 0.5):
            points = (line + 0.5) * zoom - 0.5
            ImageDraw.Draw(panel).line(points[:, ::-1].ravel().tolist(), colour, width=2)
    return panel
