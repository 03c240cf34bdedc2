"""What the network sees of a frame or a slice, and what it should answer."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from napari_trusseg.deform.tissue_map import BLUR_MM
from napari_trusseg.numerics.arrays import Array, Image, Mask, MmPoints
from napari_trusseg.numerics.sampling import grid_points
from napari_trusseg.probe.frame import GRID_MM, PIXEL_MM, Workspace

CHANNELS = 8
"""A place's four pixels, their logarithm, and three that say where it lies."""

WHITE = 255
"""A probability of 1 in a training picture's truth, which is kept in 8 bits."""

# These centre and scale the channels to about -1 to 1. Trained weights depend on them.
_GREY_GAIN, _GREY_OFFSET = 3, 1.5
_DARKEST = 0.05  # added before the logarithm
_USUAL_DEPTH_MM, _USUAL_LATERAL_MM, _USUAL_RANGE_MM = 30, 24, 45
_USUAL_PROBE_RADIUS_MM = 10
_PLACE_SPREAD_MM = 30


@dataclass(frozen=True)
class Window:
    """The square of the probe frame that a network sees.

    The network answers for blocks of 2 x 2 pixels. Its answer is a distance, which is smooth, so
    it is read well between them. A volume's pictures lie one block apart.

    Attributes
    ----------
    corner_mm : (depth, lateral)
        Where its first pixel lies.
    side : int
        Its pixels each way.
    pixel_mm : float
    """

    corner_mm: tuple[float, float]
    side: int
    pixel_mm: float

    @cached_property
    def grid(self) -> MmPoints:
        """The pixels (side, side, 2)."""
        return np.array(self.corner_mm) + self.pixel_mm * grid_points((self.side, self.side))

    @property
    def answer_mm(self) -> float:
        """The distance between the places that the network answers for."""
        return 2 * self.pixel_mm

    @cached_property
    def answers(self) -> MmPoints:
        """Those places (side / 2, side / 2, 2)."""
        return self.grid[::2, ::2] + self.pixel_mm / 2

    def is_valid(self) -> bool:
        """Tell whether its pixels are among those of the working grid, clear of its edge."""
        corner = np.array(self.corner_mm)
        far_corner = corner + self.pixel_mm * (self.side - 1)
        is_inside = (corner > GRID_MM[0, 0]).all() and (far_corner < GRID_MM[-1, -1]).all()
        is_on_grid = not (np.append(corner, self.pixel_mm) % PIXEL_MM).any()
        return bool(is_inside and is_on_grid and self.side > 0 and self.pixel_mm > 0)

    def pictures(self, frame: Workspace) -> Image:
        """Return what it shows (n, side, side) of a frame or a volume. Outside the view it is 0."""
        return frame.pictures(self.grid, self.answer_mm)

    def truths(self, frame: Workspace, mask: Mask) -> Image:
        """Return what the network should answer for those pictures, if the scan has this mask."""
        return self.as_truth(frame.pictures_of(mask, self.grid, self.answer_mm))

    def as_truth(self, gland: Image) -> Image:
        """Turn the share of gland in each pixel (..., side, side) into an 8-bit probability."""
        blurred = ndimage.gaussian_filter(gland, BLUR_MM / self.pixel_mm, axes=(-2, -1))
        return np.rint(WHITE * blurred).astype(np.uint8)

    def channels(self, pictures: Image) -> Array:
        """Turn `pictures` (n, side, side), in which black is 0, into the network's input."""
        pictures = _without_gain(pictures)
        corners = [pictures[:, row::2, column::2] for row, column in np.ndindex(2, 2)]
        channels = np.empty((*corners[0].shape, CHANNELS), np.float32)
        for number, corner in enumerate(corners):
            channels[..., number] = _GREY_GAIN * corner - _GREY_OFFSET
        channels[..., 4] = np.log(sum(corners) / 4 + _DARKEST) + 1
        channels[..., 5:] = self._place_channels
        return channels

    @cached_property
    def _place_channels(self) -> Array:
        """Each answer's depth, its distance from the midline, and its range from the probe."""
        depth, lateral = np.moveaxis(self.answers, -1, 0)
        offsets = [
            depth - _USUAL_DEPTH_MM,
            np.abs(lateral) - _USUAL_LATERAL_MM,
            np.hypot(depth + _USUAL_PROBE_RADIUS_MM, lateral) - _USUAL_RANGE_MM,
        ]
        return np.stack(offsets, axis=-1) / _PLACE_SPREAD_MM


WINDOW = Window(corner_mm=(-15.0, -47.5), side=96, pixel_mm=1.0)
"""That of a network that is trained from nothing. Any other keeps the one that it started with."""


def _without_gain(pictures: Image) -> Image:
    """Divide by a measure of the bright parts, which the black around the fan does not sway."""
    pictures = pictures / (pictures.max(axis=(1, 2), keepdims=True) + 1e-30)
    squares = pictures**2
    gains = np.sqrt((squares**2).sum(axis=(1, 2)) / (squares.sum(axis=(1, 2)) + 1e-9)) + 1e-9
    return pictures / gains[:, None, None]
