"""The text on a scanner's screen, and what an image loses on its way from there to a file."""

import io

import numpy as np
import PIL.Image
from PIL import ImageDraw, ImageFont

from napari_trusseg.numerics.arrays import Image
from napari_trusseg.phantom.sampler import Sampler

_RESAMPLED_SHARE = 0.35  # of the scans at difficulty 1
_COMPRESSED_SHARE = 0.5  # of the scans at difficulty 1

_LINES_PER_SCREEN = 45  # the font's size is the screen's shorter side over this
_TEXT_GREY = 230
_TICK_SPACING_MM = 5


class Export:
    """A random export of pixels `pixel_mm` wide, which may resample and JPEG-compress them."""

    def __init__(self, sampler: Sampler, pixel_mm: float) -> None:
        self._scale = 1.0
        if sampler.happens(_RESAMPLED_SHARE) and not sampler.is_micro:
            coarse_pixel_mm = sampler.rng.uniform(0.5, 1.0)
            self._scale = min(pixel_mm / coarse_pixel_mm, 1)
        self._jpeg_quality = None
        if sampler.happens(_COMPRESSED_SHARE):
            self._jpeg_quality = int(sampler.rng.integers(50, 95))

    def __call__(self, pixels: Image) -> Image:
        """Return 8-bit `pixels` (rows, columns) after the export, at their original size."""
        original = PIL.Image.fromarray(pixels)
        width = round(original.width * self._scale)
        height = round(original.height * self._scale)
        exported = original.resize((width, height), PIL.Image.Resampling.BOX)
        if self._jpeg_quality is not None:
            file = io.BytesIO()
            exported.save(file, format="JPEG", quality=self._jpeg_quality)
            exported = PIL.Image.open(file)
        return np.array(exported.resize(original.size, PIL.Image.Resampling.BILINEAR))


def lettering(shape: tuple[int, int], spacing: float) -> Image:
    """Return a black screen with text in two corners, a depth scale and a grey bar.

    `spacing` is the size of a pixel in mm.
    """
    rows, columns = shape
    screen = PIL.Image.new("L", (columns, rows))
    draw = ImageDraw.Draw(screen)
    em = min(shape) / _LINES_PER_SCREEN  # the font's size in pixels, and the unit of the layout
    font = ImageFont.load_default(em)

    top_left = (em, em / 2)
    bottom_right = (columns - 9 * em, rows - 3 * em)
    draw.text(top_left, "SIMULATED PHANTOM\nPROSTATE  TRANSVERSE", fill=_TEXT_GREY, font=font)
    draw.text(bottom_right, "7.5 MHz   MI 0.8\nGAIN 52  DR 60", fill=_TEXT_GREY, font=font)

    tick_rows = np.arange(4 * em, rows - 4 * em, _TICK_SPACING_MM / spacing).tolist()
    tick_width = max(1, round(em / 8))
    for number, row in enumerate(tick_rows):
        is_long = number % 2 == 0
        start = columns - em * (2 if is_long else 1.5)
        draw.line([start, row, columns - em, row], fill=255, width=tick_width)

    pixels = np.array(screen)
    grey_bar = pixels[rows // 3 : 2 * rows // 3, round(em) : round(2 * em)]
    grey_bar[:] = np.linspace(255, 0, len(grey_bar))[:, None]
    return pixels
