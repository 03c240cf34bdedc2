"""Outlines as the lines that are drawn on one slice."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from napari_trusseg.data.geometry import Kind
from napari_trusseg.numerics.arrays import Array, IndexPoints, Mask
from napari_trusseg.results.cuts import Cut, slice_of
from napari_trusseg.results.result import Result
from napari_trusseg.shapes.contour import Contour
from napari_trusseg.shapes.regions import box_of
from napari_trusseg.shapes.surface import Surface
from napari_trusseg.shapes.tracing import trace_for_display

SURE_MM = 2.0
"""The uncertainty up to which an outline is drawn yellow."""

DOUBTFUL_MM = 4.5
"""That from which it is red."""


def edge_lines(mask: Mask, cut: Cut, index: int) -> IndexPoints:
    """Return the edge of a mask on one slice, as lines (n, 2, ndim) in the scan's indices."""
    rings = trace_for_display(cut.picture(mask, index), cut.pixel)
    return cut.to_scan(np.concatenate([np.empty((0, 2, 2)), *map(_lines_round, rings)]), index)


@dataclass(frozen=True, eq=False)
class Sections:
    """Draws a `result`. The mask is the truth, so its outline is used only where they agree."""

    result: Result

    def lines(self, cut: Cut, index: int) -> tuple[IndexPoints, Array]:
        """Return the lines (n, 2, ndim) on one slice, and the uncertainty (n,) of each in mm."""
        result = self.result
        section = slice_of(result.mask, cut.axis, index)
        if not section.any():
            return np.empty((0, 2, result.mask.ndim)), np.empty(0)
        vertices, uncertainty = result.outline.vertices, result.uncertainty
        if result.scan.kind is Kind.CINE:
            is_own = vertices[:, 0] == index
            vertices, uncertainty = vertices[is_own], uncertainty[is_own]

        if result.scan.kind is Kind.VOLUME:
            assert cut.axis is not None
            if np.array_equal(section, slice_of(self._filled_surface, cut.axis, index)):
                return Surface(vertices).sections(cut.axis, uncertainty, only=index)
        elif np.array_equal(section, Contour(vertices[:, -2:]).to_mask(section.shape)):
            return _lines_round(vertices), uncertainty

        lines = edge_lines(result.mask, cut, index)
        if len(vertices) == 0:
            return lines, np.zeros(len(lines))
        lengths = result.scan.spacing if result.scan.is_metric else 1
        _, nearest = scipy.spatial.KDTree(vertices * lengths).query(lines[:, 0] * lengths)
        return lines, uncertainty[nearest]

    @cached_property
    def box(self) -> tuple[slice, ...]:
        """The bounding box of the gland, which must have been found."""
        return box_of(self.result.mask)

    @cached_property
    def _filled_surface(self) -> Mask:
        return self.result.outline.to_mask(self.result.mask.shape)


def _lines_round(ring: IndexPoints) -> IndexPoints:
    return np.stack([ring, np.roll(ring, -1, axis=0)], axis=1)
