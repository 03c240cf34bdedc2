"""Keeps napari's canvas on the selected scan's own slices. It may have more axes than the scan."""

import numpy as np
from napari.components import Dims

from napari_trusseg.gui.session.corrections import Corrections


class Slicing:
    """Gives the sliders one scan's range, and moves them with its crosshair."""

    def __init__(self, dims: Dims) -> None:
        self._dims = dims
        self._shown: tuple[Corrections, int | None] | None = None
        self.is_moving = False
        """Whether this, and not the user, is moving the sliders."""

    def show(self, work: Corrections) -> None:
        """Go to the slices at a scan's crosshair. A scan that was not showing starts transverse."""
        dims, image = self._dims, work.board.image
        extra = dims.ndim - image.ndim
        axis = work.scene.cuts[0].axis
        self.is_moving = True
        try:
            if self._shown is None or self._shown != (work, axis):
                own = sorted(range(image.ndim), key=lambda each: each != axis)
                dims.order = (*range(extra), *(extra + each for each in own))
            self._shown = work, axis
            (first, last), step = image.extent.world, image.extent.step
            at_rest = [(place, place, 1) for place in dims.point[:extra]]
            dims.range = (*at_rest, *zip(first, last, step, strict=True))
            dims.point = (*dims.point[:extra], *image.data_to_world(work.cursor))
        finally:
            self.is_moving = False

    def follow(self, work: Corrections) -> None:
        """Move a scan's crosshair to the slices that the user has gone to."""
        if self._shown and self._shown[0] is work and not self.is_moving:
            work.move_to(np.rint(work.board.image.world_to_data(self._dims.point)))

    def forget(self, work: Corrections) -> None:
        """Let go of a scan that is closed."""
        if self._shown and self._shown[0] is work:
            self._shown = None
