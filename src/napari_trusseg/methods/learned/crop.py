"""A network's window, placed on one scan."""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.methods.learned.pictures import Window
from napari_trusseg.numerics.arrays import Array, Image, Mask, MmPoints
from napari_trusseg.numerics.sampling import Raster, percentile_of
from napari_trusseg.probe.frame import Ball, Workspace

_BLACK_PERCENTILE = 0.1  # of the field of view; the least value could be one stray pixel's


@dataclass(frozen=True, eq=False)
class Crop:
    """A `window` whose middle lies at `centre` (2,) of a `frame`, enlarged by `zoom`.

    Its pictures lie at the positions `along` the probe. A frame has one.
    """

    window: Window
    frame: Workspace
    centre: MmPoints
    zoom: float
    along: Array

    @classmethod
    def on(cls, window: Window, frame: Workspace, gland: Ball, reach: float) -> "Crop":
        """Place a window. One that follows the gland goes `reach` radii along the probe."""
        if window.gland_mm is None:
            return cls(window, frame, window.middle, 1.0, frame.positions(window.slice_mm))
        zoom = gland.radius / window.gland_mm
        along = frame.positions(zoom * window.slice_mm)
        if len(along) > 1:
            middle = np.clip(gland.centre[0], along[0], along[-1])
            along = along[np.abs(along - middle) <= reach * gland.radius]
        return cls(window, frame, gland.centre[-2:], zoom, along)

    def pictures(self) -> Image:
        """Return what it shows (n, side, side). Black is 0."""
        plane = self._placed(self.window.grid)
        pictures = self.frame.pictures(plane, self.along)
        if self.window.gland_mm:
            return np.maximum(pictures, 0)
        in_view = self.frame.transverse.seen(plane)
        if in_view.any():
            pictures -= percentile_of(np.sort(pictures[::2, in_view], axis=None), _BLACK_PERCENTILE)
        return np.maximum(pictures, 0) * in_view

    def truths(self, mask: Mask) -> Image:
        """Return what the network should answer for those pictures, if the scan has this mask."""
        shares = self.frame.pictures_of(mask, self._placed(self.window.answers), self.along)
        return self.window.as_truth(shares)

    def raster_of(self, answers: Image) -> Raster:
        """Place the network's `answers` (n, rows, columns) in the probe frame."""
        corner = self._placed(self.window.answers[0, 0])
        return self.frame.raster_of(answers, corner, self.zoom * self.window.answer_mm, self.along)

    def _placed(self, points: MmPoints) -> MmPoints:
        return self.zoom * points + (self.centre - self.zoom * self.window.middle)
