"""A picture of a result over its scan."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw
from skimage.measure import find_contours

from napari_trusseg import colours
from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.exporting.blanking import (
    Outlined,
    as_slices,
    blanked_slice,
    safe_region,
    without_swept_text,
)
from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.probe.view import View
from napari_trusseg.results.result import Result
from napari_trusseg.results.verdict import FAINTEST_PROBE
from napari_trusseg.shapes.regions import box_of

_FRAME_SIDE = 512  # pixels, at least
_PANEL_SIDE = 320
_ACROSS = 3  # panels in a row
_DOWN = 2
_SAMPLED_SLICES = 8  # from which the brightness is set
_WHITE_PERCENTILE = 99.9


def draw_overlay(
    result: Result, truth: Mask | None = None, margin: Mask | None = None
) -> Image.Image:
    """Draw the outline and any `margin`, and with a `truth` also that and the initial outline.

    A volume is shown in four transverse slices and two along the probe, and a loop in six frames.
    Lettering and all but the field of view are blanked, because scanners burn names in. Where no
    probe was found, the field of view is unknown, and so all is blanked.
    """
    shape = result.mask.shape
    masks: dict[str, Mask] = {}  # by colour, with the topmost last
    if truth is not None:
        masks[colours.TRUTH] = truth
        masks[colours.INITIAL] = result.initial.to_mask(shape)
    if margin is not None:
        masks[colours.MARGIN] = margin
    masks[colours.CONTOUR] = result.mask
    return _picture(result, masks)


def draw_scan(scan: Scan, view: View | None) -> Image.Image:
    """Draw a scan with no outline, in the slices and with the blanking of `draw_overlay`."""
    nothing = np.broadcast_to(False, scan.pixels.shape)
    slice_axis = view.probe.slice_axis if view else 0
    return _picture(_BareScan(scan, nothing, view, slice_axis), masks={})


@dataclass(frozen=True, eq=False)
class _BareScan:
    scan: Scan
    mask: Mask
    view: View | None
    slice_axis: int


def _picture(result: Outlined, masks: dict[str, Mask]) -> Image.Image:
    if result.scan.kind is not Kind.FRAME:
        return _montage(result, masks)
    grey = Screen(result).transverse(0)
    return _panel(grey, masks, result.scan.aspect, max(_FRAME_SIDE, *grey.shape))


def _montage(result: Outlined, masks: dict[str, Mask]) -> Image.Image:
    scan = result.scan
    screen = Screen(result)
    spacing = scan.spacing if scan.spacing and scan.is_metric else (1, *scan.aspect)
    picture = Image.new("RGB", (_ACROSS * _PANEL_SIDE, _DOWN * _PANEL_SIDE))
    for number, (axis, index) in enumerate(_cuts(result)):
        cut = {colour: np.moveaxis(mask, axis, 0)[index] for colour, mask in masks.items()}
        panel = _panel(screen.cut(axis, index), cut, np.delete(spacing, axis), _PANEL_SIDE)
        row, column = divmod(number, _ACROSS)
        picture.paste(panel, (column * _PANEL_SIDE, row * _PANEL_SIDE))
    return picture


class Screen:
    """Gives blanked 8-bit slices of a result's scan, and converts no more of it than those."""

    def __init__(self, result: Outlined) -> None:
        self._pixels = without_swept_text(result.scan)
        self._slices = as_slices(self._pixels, result)
        self._axis = result.slice_axis
        self._region = safe_region(result)
        if result.view and result.view.probe_score < FAINTEST_PROBE:
            self._region[:] = False
        shown = self._slices[:: 1 + len(self._slices) // _SAMPLED_SLICES][:, self._region]
        self._limits = (
            np.percentile(shown.astype(np.float32), [0, _WHITE_PERCENTILE]) if shown.size else None
        )

    def transverse(self, index: int) -> Array:
        """Return one of the images that the scanner showed."""
        return self._as_bytes(blanked_slice(self._slices, index, self._region))

    def cut(self, axis: int, index: int) -> Array:
        """Return a slice across any axis."""
        if axis == self._axis:
            return self.transverse(index)
        region = np.broadcast_to(np.expand_dims(self._region, self._axis), self._pixels.shape)
        at = (slice(None),) * axis + (index,)
        return self._as_bytes(self._pixels[at]) * region[at]

    def _as_bytes(self, pixels: Array) -> Array:
        if self._limits is None:
            return np.zeros(pixels.shape, np.uint8)
        return np.interp(pixels, self._limits, [0, 255]).astype(np.uint8)


def _cuts(result: Outlined) -> Iterator[tuple[int, int]]:
    """Choose six slices through the outline, as (axis, index)."""
    mask = result.mask
    box = box_of(mask) if mask.any() else tuple(slice(0, size) for size in mask.shape)
    along = result.slice_axis
    others = [axis for axis in range(3) if axis != along and result.scan.kind is Kind.VOLUME]
    count = _ACROSS * _DOWN - len(others)
    with_ends = np.linspace(box[along].start, box[along].stop - 1, count + 2)
    for index in with_ends[1:-1]:
        yield along, round(index)
    for axis in others:
        yield axis, (box[axis].start + box[axis].stop) // 2


def _panel(grey: Array, masks: dict[str, Mask], spacing: Array, side: int) -> Image.Image:
    zoom = spacing * side / (spacing * grey.shape).max()
    height, width = np.ceil(zoom * grey.shape - 1e-6).astype(int).tolist()
    panel = Image.fromarray(grey).resize((width, height), Image.Resampling.BILINEAR).convert("RGB")
    for colour, mask in masks.items():
        for line in find_contours(mask, 0.5):
            points = (line + 0.5) * zoom - 0.5
            ImageDraw.Draw(panel).line(points[:, ::-1].ravel().tolist(), colour, width=2)
    return panel
