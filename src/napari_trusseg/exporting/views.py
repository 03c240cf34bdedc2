"""The report's views: each the right way up, with its name, its orientation and a scale bar."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from napari_trusseg import colours
from napari_trusseg.data.geometry import Kind
from napari_trusseg.exporting.overlay import Screen, draw_overlay
from napari_trusseg.measure.size import length_mm
from napari_trusseg.numerics.arrays import Array, IndexPoints
from napari_trusseg.results.cuts import Cut, cuts_of, scale_bar_mm
from napari_trusseg.results.findings import Findings
from napari_trusseg.results.sections import Sections, edge_lines
from napari_trusseg.shapes.regions import box_of

_SIDE = 560  # pixels of a view, which print at about 240 to the inch
_GAP = 8
_BORDER = 30  # pixels round the image, for the lettering
_LINE = 3
_BESIDE_LINE = (6, -6)  # from a caliper to its length
_FONT = ImageFont.load_default(19)
_RIMMED: dict[str, Any] = {"stroke_width": 2, "stroke_fill": "black"}  # to read over tissue
_ROUND_THE_GLAND = 1.7  # a view shows this many times the gland's size, if the scan has so much


def draw_views(studies: Sequence[Findings]) -> Image.Image:
    """Draw a volume's three planes through the gland, or each of some frames, side by side."""
    first = studies[0]
    if first.result.scan.kind is Kind.CINE:
        return draw_overlay(first.result)
    views = [view for findings in studies for view in _views_of(findings)]
    picture = Image.new("RGB", (len(views) * (_SIDE + _GAP) - _GAP, _SIDE), "white")
    for number, view in enumerate(views):
        picture.paste(view, (number * (_SIDE + _GAP), 0))
    return picture


def _views_of(findings: Findings) -> list[Image.Image]:
    result = findings.result
    screen = Screen(result)
    sections = Sections(result)
    box = box_of(result.mask if result.found else np.broadcast_to(True, result.mask.shape))
    corners = np.array([(side.start - 0.5, side.stop - 0.5) for side in box]).T
    cuts = cuts_of(result.scan, findings.anatomy if result.view else None)
    gland_side = max((np.ptp(cut.to_picture(corners), axis=0) * cut.pixel).max() for cut in cuts)
    scan_side = max((cut.pixel * cut.picture_shape).max() for cut in cuts)
    side = min(_ROUND_THE_GLAND * gland_side, scan_side)

    views = []
    for cut in cuts:
        centre = corners.mean(axis=0)
        index = cut.index_of(centre)
        grey = screen.transverse(0) if cut.axis is None else screen.cut(cut.axis, index)
        view = _View(cut, cut.upright(grey), cut.to_picture(centre), side)
        for name, mask in reversed(findings.structures.items()):
            is_gland = name == findings.details.gland_name
            lines = sections.lines(cut, index)[0] if is_gland else edge_lines(mask, cut, index)
            view.draw_lines(lines, findings.colours[name])
        if cut.axis is None:
            for ends in result.calipers.values():
                view.draw_caliper(ends, length_mm(ends, result.scan))
        views.append(view.lettered(cut.name or str(result.plane or "").capitalize()))
    return views


class _View:
    """A square of the picture `grey`, whose sides are `side` long, round its `centre`."""

    def __init__(self, cut: Cut, grey: Array, centre: IndexPoints, side: float) -> None:
        self._cut = cut
        self._side = side
        inner = _SIDE - 2 * _BORDER
        self._zoom = cut.pixel * inner / side
        half = side / 2 / cut.pixel
        last = np.subtract(grey.shape, 0.5)
        # The square stays within the scan, or has all of it in the middle.
        centre = np.where(2 * half < grey.shape, centre.clip(half - 0.5, last - half), last / 2)
        self._corner = centre - half
        top, left = self._corner + 0.5
        bottom, right = centre + half + 0.5
        self._image = (
            Image.fromarray(np.ascontiguousarray(grey))
            .transform(
                (inner, inner),
                Image.Transform.EXTENT,
                (left, top, right, bottom),
                Image.Resampling.BILINEAR,
            )
            .convert("RGB")
        )
        self._pen = ImageDraw.Draw(self._image)

    def draw_lines(self, lines: IndexPoints, colour: str) -> None:
        for ends in self._on_paper(lines).reshape(-1, 4).tolist():
            self._pen.line(ends, colour, _LINE)

    def draw_caliper(self, ends: IndexPoints, mm: float | None) -> None:
        self.draw_lines(ends, colours.CALIPERS)
        if mm:
            start, end = self._on_paper(ends)
            place = tuple(start + (end - start) / 4 + _BESIDE_LINE)
            self._pen.text(place, f"{mm:.1f} mm", colours.CALIPERS, _FONT, "lb", **_RIMMED)

    def lettered(self, title: str) -> Image.Image:
        """Return the view in a border with its `title`, its orientation and its scale."""
        view = Image.new("RGB", (_SIDE, _SIDE))
        view.paste(self._image, (_BORDER, _BORDER))
        pen = ImageDraw.Draw(view)
        near, middle, far = _BORDER / 2, _SIDE / 2, _SIDE - _BORDER / 2
        pen.text((_GAP, near), title, "white", _FONT, "lm")
        places = (middle, near), (middle, far), (_GAP, middle), (_SIDE - _GAP, middle)
        anchors = "mm", "mm", "lm", "rm"
        for label, place, anchor in zip(self._cut.labels, places, anchors, strict=True):
            pen.text(place, label, "white", _FONT, anchor, **_RIMMED)
        if self._cut.is_in_mm:
            mm = scale_bar_mm(self._side)
            end = _BORDER + mm * self._image.width / self._side
            pen.line((_BORDER, far, end, far), "white", 2 * _LINE)
            pen.text((end + _GAP, far), f"{mm} mm", "white", _FONT, "lm")
        return view

    def _on_paper(self, points: IndexPoints) -> Array:
        """Convert the scan's indices to (x, y) in the square."""
        return ((self._cut.to_picture(points) - self._corner) * self._zoom - 0.5)[..., ::-1]
