"""How calipers, the margin and the patient's sides look as layers."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from napari_trusseg import colours
from napari_trusseg.gui.layers.drawings import Drawing, line_width, regions
from napari_trusseg.results.findings import Findings
from napari_trusseg.shapes.regions import box_of

CALIPERS, MARGIN, SIDES = "calipers", "margin", "sides"

_BESIDE = 0.65  # of the gland's size, from its centre to a mark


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
    result, anatomy = findings.result, findings.anatomy
    low, high = np.transpose([(side.start, side.stop - 1) for side in box_of(result.mask)])
    places, texts = [], []
    for name, way in anatomy.directions.items():
        place = np.rint(
            (low + high) / 2 + way * (high - low) * (_BESIDE if name == "left" else 0.5)
        )
        along = anatomy.directions.get("base") if name == "left" else anatomy.directions["left"]
        axis = 0 if along is None else int(np.abs(along).argmax())
        for index in (
            [place[axis]] if along is None or name == "base" else range(low[axis], high[axis] + 1)
        ):
            places.append(np.where(np.arange(len(place)) == axis, index, place))
            texts.append(("L" if name == "left" else name) + "?" * (name not in anatomy.sources))
    text = {"string": texts, "color": colours.CALIPERS, "size": 14}
    look = {"text": text, "face_color": "transparent", "border_color": "transparent"}
    return Drawing(SIDES, "points", np.array(places), look)
