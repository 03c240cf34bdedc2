"""How calipers, the margin and the patient's sides look as layers."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from napari_trusseg import colours
from napari_trusseg.gui.layers.drawings import Drawing, line_width, regions
from napari_trusseg.results.findings import Findings
from napari_trusseg.shapes.regions import box_of

CALIPERS = "calipers"
MARGIN = "margin"
SIDES = "sides"

_BESIDE = 0.65  # of the gland's size, from its centre to a mark
_MARKS = {"left": "L", "base": "base"}


def draw_findings(findings: Findings) -> Iterator[Drawing]:
    """Draw whichever of the three the findings have."""
    result = findings.result
    if not result.calipers:
        return
    lines = np.array([(start, end - start) for start, end in result.calipers.values()])
    look = {"edge_color": colours.CALIPERS, "edge_width": line_width(result.scan), "opacity": 1}
    yield Drawing(CALIPERS, "vectors", lines, look | {"vector_style": "line"})
    yield _sides(findings)
    if findings.expanded is not None:
        yield replace(regions(MARGIN, findings.expanded, [colours.MARGIN], 1), hollow=True)


def _sides(findings: Findings) -> Drawing:
    """Mark the patient's left on each slice of the gland, and its base. A guess has a query."""
    anatomy = findings.anatomy
    directions = anatomy.directions
    box = box_of(findings.result.mask)
    first = np.array([side.start for side in box])
    last = np.array([side.stop - 1 for side in box])
    centre = (first + last) / 2

    marks = {
        name: [np.rint(centre + direction * (last - first) * _BESIDE)]
        for name, direction in directions.items()
    }
    if len(directions) == 2:
        along = int(np.abs(directions["base"]).argmax())
        on_axis = np.arange(len(box)) == along
        slices = range(first[along], last[along] + 1)
        marks["left"] = [np.where(on_axis, index, marks["left"][0]) for index in slices]
        marks["base"] = [np.rint(centre + directions["base"] * (last - first) / 2)]

    places = []
    texts = []
    for name, own_places in marks.items():
        query = "" if name in anatomy.sources else "?"
        places += own_places
        texts += [_MARKS[name] + query] * len(own_places)
    text = {"string": texts, "color": colours.CALIPERS, "size": 14}
    look = {"text": text, "face_color": "transparent", "border_color": "transparent"}
    return Drawing(SIDES, "points", np.array(places), look)
