"""Where one slice lies on the screen."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from qtpy.QtCore import QPointF, QRectF

from napari_trusseg.numerics.arrays import Array, IndexPoints
from napari_trusseg.results.cuts import Cut


@dataclass(frozen=True, eq=False)
class Viewport:
    """Shows slice `index` of a `cut` in a `rect`.

    Attributes
    ----------
    cut : Cut
    index : int
    rect : QRectF
    centre : (2,) array
        The place in the cut's picture that lies in the middle.
    zoom : float
        The screen's pixels for each unit of the cut's lengths.
    """

    cut: Cut
    index: int
    rect: QRectF
    centre: IndexPoints
    zoom: float

    @classmethod
    def fitting(cls, cut: Cut, index: int, rect: QRectF, corners: IndexPoints) -> "Viewport":
        """Show all between two `corners` (2, 2) of the picture, as large as it fits."""
        extent = np.ptp(corners, axis=0) * cut.pixel
        zoom = min(rect.height() / extent[0], rect.width() / extent[1])
        return cls(cut, index, rect, corners.mean(axis=0), max(zoom, 1e-6))

    @cached_property
    def scale(self) -> Array:
        """The screen's pixels for one row and for one column of the picture."""
        return self.zoom * self.cut.pixel

    def place(self, points: IndexPoints) -> Array:
        """Convert the picture's indices (..., 2) to the screen's (x, y)."""
        return ((points - self.centre) * self.scale)[..., ::-1] + self._middle

    def to_screen(self, points: IndexPoints) -> Array:
        """Convert the scan's indices (..., ndim) to the screen's (x, y)."""
        return self.place(self.cut.to_picture(points))

    def to_picture(self, position: QPointF) -> IndexPoints:
        """Return the place in the picture that is under a point of the screen."""
        return self.centre + ([position.x(), position.y()] - self._middle)[::-1] / self.scale

    def to_scan(self, position: QPointF) -> IndexPoints:
        """Return the scan's indices under a point of the screen."""
        return self.cut.to_scan(self.to_picture(position), self.index)

    def holds(self, points: IndexPoints) -> Array:
        """Tell which of `points` (..., ndim) lie on this slice."""
        if self.cut.axis is None:
            return np.ones(points.shape[:-1], bool)
        return np.abs(points[..., self.cut.axis] - self.index) <= 0.5

    @property
    def _middle(self) -> Array:
        return np.array([self.rect.center().x(), self.rect.center().y()])


def whole_picture(cut: Cut) -> IndexPoints:
    """Return two corners of all of a cut's picture."""
    return np.array([(0, 0), cut.picture_shape]) - 0.5
