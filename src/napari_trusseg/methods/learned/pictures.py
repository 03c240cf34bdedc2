"""What the network sees of a frame or a slice, and what it should answer."""

import numpy as np
from scipy import ndimage

from napari_trusseg.network.unet import INPUTS
from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.numerics.sampling import grid_points, percentile_of, resample
from napari_trusseg.probe.frame import CORNER_MM, PIXEL_MM, ProbeFrame
from napari_trusseg.probe.volume import ProbeStack

SIDE = 96
PICTURE_MM = np.array([-15.0, -47.5]) + grid_points((SIDE, SIDE))
"""A picture's pixels, 1 mm apart in the probe frame."""

ANSWER_STEP = 2.0
ANSWER_MM = PICTURE_MM[::2, ::2] + 0.5
"""The places that the network answers for. Distance is smooth, so it is read well between them."""

_BLUR_MM = 1.5  # makes the log-odds of a blurred mask about its distance from the boundary in mm
_DEPTH, _LATERAL = np.moveaxis(ANSWER_MM, -1, 0)
_PLACE = np.stack([_DEPTH - 30, np.abs(_LATERAL) - 24, np.hypot(_DEPTH + 10, _LATERAL) - 45], -1)


def positions_of(frame: ProbeStack) -> Array:
    """Return where a volume's pictures lie along the probe."""
    half = round(frame.reach / ANSWER_STEP)
    return ANSWER_STEP * np.arange(-half, half + 1)


def pictures_of(frame: ProbeFrame | ProbeStack) -> Array:
    """Return a frame's picture, or a volume's (n, SIDE, SIDE). Outside the view they are 0."""
    if isinstance(frame, ProbeStack):
        pictures = frame.resampled(positions_of(frame), PICTURE_MM)
        in_view = frame.middle.seen(PICTURE_MM)
        black = percentile_of(np.sort(pictures[::2, in_view], None), 0.1) if in_view.any() else 0
        return np.maximum(pictures - black, 0) * in_view
    row, column = ((PICTURE_MM[0, 0] - CORNER_MM) / PIXEL_MM).astype(int)
    pixels = frame.pixels[row - 1 : row + 2 * SIDE, column - 1 : column + 2 * SIDE]
    pixels = pixels - frame.pixels.min()
    for _ in range(2):
        pixels = (pixels[:-2:2] + 2 * pixels[1::2] + pixels[2::2]).T / 4
    return pixels.astype(np.float32)


def truth_of(frame: ProbeFrame | ProbeStack, mask: Mask) -> Array:
    """Return what the network should answer for the pictures of a scan that has this mask."""
    if isinstance(frame, ProbeStack):
        return as_truth(frame.resampled(positions_of(frame), PICTURE_MM, mask))
    return as_truth(resample(mask, frame.to_scan(PICTURE_MM[0, 0]), frame.steps, (SIDE, SIDE)))


def as_truth(gland: Array) -> Array:
    """Turn the share of gland in each pixel (..., SIDE, SIDE) into an 8-bit probability."""
    return np.rint(255 * ndimage.gaussian_filter(gland, _BLUR_MM, axes=(-2, -1))).astype(np.uint8)


def network_input(pictures: Array) -> Array:
    """Turn `pictures` (n, SIDE, SIDE), in which black is 0, into channels on the answers' grid.

    They are each place's four pixels, their logarithm, and where it lies. The gain is divided out
    by a measure of the bright parts, which the amount of black around the fan does not sway.
    """
    pictures = pictures / (pictures.max(axis=(1, 2), keepdims=True) + 1e-30)
    squares = pictures**2
    gains = np.sqrt((squares**2).sum(axis=(1, 2)) / (squares.sum(axis=(1, 2)) + 1e-9)) + 1e-9
    pictures = pictures / gains[:, None, None]
    corners = [pictures[:, row::2, column::2] for row, column in np.ndindex(2, 2)]
    channels = np.empty((*corners[0].shape, INPUTS), np.float32)
    for number, corner in enumerate(corners):
        channels[..., number] = 3 * corner - 1.5
    channels[..., 4] = np.log(sum(corners) / 4 + 0.05) + 1
    channels[..., 5:] = _PLACE / 30
    return channels
