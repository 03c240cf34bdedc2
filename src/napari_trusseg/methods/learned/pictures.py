"""What the network sees of a frame or a slice, and what it should answer."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import ndimage

from napari_trusseg.deform.tissue_map import BLUR_MM
from napari_trusseg.network.pictures import WHITE, as_channels
from napari_trusseg.numerics.arrays import Array, Image, MmPoints
from napari_trusseg.numerics.sampling import grid_points

CHANNELS = 8
"""A place's four pixels, their logarithm, and three that say where it lies."""

_MARGIN = 16  # pixels on each side of a picture to learn from, which warping brings into view

# These centre and scale the channels to about -1 to 1. Trained weights depend on them.
_USUAL_DEPTH_MM, _USUAL_LATERAL_MM, _USUAL_RANGE_MM = 30, 24, 45
_USUAL_PROBE_RADIUS_MM = 10
_PLACE_SPREAD_MM = 30


@dataclass(frozen=True)
class Window:
    """The square that a network sees, with the probe on top.

    The network answers for blocks of 2 x 2 pixels. Its answer is a distance, which is smooth, so
    it is read well between them.

    Attributes
    ----------
    corner_mm : (depth, lateral)
        Where its first pixel lies.
    side : int
        Its pixels each way.
    pixel_mm, slice_mm : float
        The distance between its pixels, and between a volume's pictures.
    gland_mm : float or None
        The window follows the gland, which it shows in its middle as if this were its radius.
        With None it is fixed in the probe frame, and shows only the field of view.
    """

    corner_mm: tuple[float, float]
    side: int
    pixel_mm: float
    slice_mm: float
    gland_mm: float | None

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Window":
        """Undo `dataclasses.asdict`."""
        depth, lateral = map(float, stored["corner_mm"])
        gland_mm = None if stored["gland_mm"] is None else float(stored["gland_mm"])
        pixel_mm, slice_mm = float(stored["pixel_mm"]), float(stored["slice_mm"])
        return cls((depth, lateral), int(stored["side"]), pixel_mm, slice_mm, gland_mm)

    @cached_property
    def grid(self) -> MmPoints:
        """The pixels (side, side, 2)."""
        return np.array(self.corner_mm) + self.pixel_mm * grid_points((self.side, self.side))

    @property
    def middle(self) -> MmPoints:
        """Its centre (2,)."""
        return np.array(self.corner_mm) + self.pixel_mm * (self.side - 1) / 2

    @property
    def answer_mm(self) -> float:
        """The distance between the places that the network answers for."""
        return 2 * self.pixel_mm

    @cached_property
    def answers(self) -> MmPoints:
        """Those places (side / 2, side / 2, 2)."""
        return self.grid[::2, ::2] + self.pixel_mm / 2

    @cached_property
    def with_margin(self) -> "Window":
        """The larger window of the pictures that it learns from."""
        depth, lateral = (corner - _MARGIN * self.pixel_mm for corner in self.corner_mm)
        return replace(self, corner_mm=(depth, lateral), side=self.side + 2 * _MARGIN)

    def is_valid(self) -> bool:
        """Tell whether its sizes are those of a window on a gland."""
        sizes = (self.side / 100, self.pixel_mm, self.slice_mm, (self.gland_mm or 20) / 20)
        return all(0.1 <= size <= 10 for size in sizes) and bool(np.isfinite(self.corner_mm).all())

    def as_truth(self, gland: Image) -> Image:
        """Turn the share of gland at each answer (n, rows, columns) into an 8-bit probability."""
        sigmas = BLUR_MM / np.array([2 * self.slice_mm, self.answer_mm, self.answer_mm])
        blurred = ndimage.gaussian_filter(gland, sigmas, mode="nearest")
        return np.rint(WHITE * blurred).astype(np.uint8)

    def channels(self, pictures: Image) -> Array:
        """Turn `pictures` (n, side, side), in which black is 0, into the network's input."""
        return as_channels(pictures, self._place_channels)

    @cached_property
    def _place_channels(self) -> Array:
        """Each answer's depth, its distance from the midline, and its range from the probe."""
        depth, lateral = np.moveaxis(self.answers, -1, 0)
        offsets = [
            depth - _USUAL_DEPTH_MM,
            np.abs(lateral) - _USUAL_LATERAL_MM,
            np.hypot(depth + _USUAL_PROBE_RADIUS_MM, lateral) - _USUAL_RANGE_MM,
        ]
        return (np.stack(offsets, axis=-1) / _PLACE_SPREAD_MM).astype(np.float32)


WINDOW = Window(corner_mm=(-10.625, -35.625), side=96, pixel_mm=0.75, slice_mm=2.25, gland_mm=20)
"""That of a network that is trained from nothing. Any other keeps the one that it started with."""
