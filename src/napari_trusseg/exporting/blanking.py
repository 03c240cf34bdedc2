"""Hiding what a scanner burned into the pixels, which often names the patient."""

from typing import Protocol

import numpy as np
from scipy import ndimage

from napari_trusseg.data.scan import Scan
from napari_trusseg.exporting.lettering import find_lettering
from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.probe.view import View
from napari_trusseg.shapes.contour import Contour
from napari_trusseg.shapes.hull import convex_hull

_SAMPLED_SLICES = 24
_MOST_STILLS = 40  # a stack of up to so many may be stills, each with a caption of its own
_STROKE = 0.015  # share of the screen's height; no letter's stroke is as thick
_BLACK = 0.1  # of a stroke's brightness


class Outlined(Protocol):
    """What blanking needs of a `Result`, which a scan with no outline can have too."""

    @property
    def scan(self) -> Scan:
        """The scan."""

    @property
    def mask(self) -> Mask:
        """The gland, which may be empty."""

    @property
    def view(self) -> View | None:
        """The probe and the field of view, if they were found."""

    @property
    def slice_axis(self) -> int:
        """The array axis along the probe, or of a loop's frames."""


def as_slices(array: Array, result: Outlined) -> Array:
    """View an array of the scan's shape as the run of images that the scanner showed."""
    if array.ndim == 2:
        return array[None]
    return np.moveaxis(array, result.slice_axis, 0)


def without_swept_text(scan: Scan) -> Array:
    """Return a scan's pixels, black wherever a sweep has carried the lettering of its frames."""
    screen = scan.header.screen
    if screen is None or not (lettered := find_lettering(screen.mean)).any():
        return scan.pixels
    return np.where(screen.voxels_of(lettered), scan.pixels.min(), scan.pixels)


def safe_region(result: Outlined) -> Mask:
    """Return the part of every slice that is in the field of view, and has no lasting lettering."""
    slices = as_slices(result.scan.pixels, result)
    if result.view is None:
        return np.zeros(slices.shape[1:], bool)
    sampled = slices[:: 1 + len(slices) // _SAMPLED_SLICES]
    mean = sampled.mean(axis=0, dtype=np.float32)
    fan = result.view.fan  # whose hull holds all the echo, even if the probe was misplaced
    in_view = Contour(convex_hull(fan)).to_mask(mean.shape)
    region = (in_view & ~_thin_on_black(mean)) | as_slices(result.mask, result).any(axis=0)
    region &= ~find_lettering(mean)  # in which speckle fades, and text does not
    return region


def blanked_slice(slices: Array, index: int, region: Mask) -> Array:
    """Return one image, black but for the safe `region`, and without any lettering of its own."""
    pixels = slices[index]
    if len(slices) > 1:  # a lone frame's lettering is not in the region
        region = region & ~find_lettering(pixels)
    return np.where(region, pixels, pixels.min())


def blanked_scan(result: Outlined) -> Array:
    """Return the scan in 8 bits, black outside its field of view and wherever it has lettering."""
    pixels = without_swept_text(result.scan)
    region = safe_region(result)
    black, white = (0.0, 255.0) if pixels.dtype == np.uint8 else (pixels.min(), pixels.max())
    gain = np.float32(255 / (float(white) - float(black) or 1))
    blanked = np.zeros(pixels.shape, np.uint8)
    slices = as_slices(pixels, result)
    for source, target in zip(slices, as_slices(blanked, result), strict=True):
        safe = region & ~find_lettering(source) if 1 < len(slices) <= _MOST_STILLS else region
        if pixels.dtype == np.uint8:
            np.multiply(source, safe, out=target)
        else:
            target[safe] = np.rint((source[safe] - np.float32(black)) * gain)
    return blanked


def _thin_on_black(image: Array) -> Mask:
    """Mark any writing on the background, where the field of view takes in a block of it."""
    ground = ndimage.grey_opening(image, max(5, round(_STROKE * min(image.shape))))
    return ground - image.min() < _BLACK * (image - image.min())
