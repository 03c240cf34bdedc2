"""A picture of a result over its scan."""

from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage.measure import find_contours

from napari_trusseg import colours
from napari_trusseg.arrays import Array, Mask
from napari_trusseg.result import Result
from napari_trusseg.shapes.contour import Contour
from napari_trusseg.verdict import FAINTEST_PROBE

_FRAME_SIDE, _PANEL_SIDE = 512, 320
_ACROSS = 3  # panels in a row
_STROKE = 0.015  # share of the screen's height; no letter's stroke is as thick
_BLACK = 0.1  # of a stroke's brightness


def draw_overlay(
    result: Result, truth: Mask | None = None, margin: Mask | None = None
) -> Image.Image:
    """Draw the outline and any `margin`, and with a `truth` also that and the initial outline.

    A volume is shown in four transverse slices and two along the probe, and a loop in six frames.
    All but the field of view is blanked, because scanners burn names in around it. Where
    no probe was found, the field of view is unknown, and so all is blanked.
    """
    shape = result.mask.shape
    masks = ({} if margin is None else {colours.MARGIN: margin}) | {colours.CONTOUR: result.mask}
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
    return picture


def _blanked(result: Result) -> Array:
    pixels, grey = result.scan.pixels, np.zeros(result.mask.shape, np.uint8)
    if result.view and result.view.probe_score >= FAINTEST_PROBE:
        source, target = (
            np.moveaxis(a, result.view.probe.slice_axis, 0) if a.ndim == 3 else a[None]
            for a in (pixels, grey)
        )
        seen = Contour(result.view.fan).to_mask(source.shape[1:])
        seen &= ~_thin_on_black(source[:: 1 + len(source) // 24].mean(axis=0, dtype=np.float32))
        values = source[:, seen].astype(np.float32)
        if values.size:
            target[:, seen] = np.interp(values, np.percentile(values, [0, 99.9]), [0, 255])
    return grey


def _thin_on_black(image: Array) -> Mask:
    """Mark lettering, which the field of view takes in where a block of it touches the fan."""
    ground = ndimage.grey_opening(image, max(5, round(_STROKE * min(image.shape))))
    return ground - image.min() < _BLACK * (image - image.min())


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
