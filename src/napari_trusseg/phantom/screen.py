"""What happens to a picture on its way from the scanner's screen to a file."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from napari_trusseg.numerics.arrays import Array
from napari_trusseg.phantom.sampler import Sampler


class Export:
    """Perhaps a coarse resampling, and perhaps JPEG compression, of pixels `pixel_mm` wide."""

    def __init__(self, sampler: Sampler, pixel_mm: float) -> None:
        coarse_mm = sampler.rng.uniform(0.5, 1.1) if sampler.happens(0.5) else pixel_mm
        self._shrink = min(pixel_mm / coarse_mm, 1)
        self._quality = int(sampler.rng.integers(50, 95)) if sampler.happens(0.5) else None

    def __call__(self, pixels: Array) -> Array:
        """Return 8-bit `pixels` as they arrive, at their own size."""
        picture = Image.fromarray(pixels)
        width, height = (round(side * self._shrink) for side in picture.size)
        saved = picture.resize((width, height), Image.Resampling.BOX)
        if self._quality:
            saved.save(file := io.BytesIO(), "JPEG", quality=self._quality)
            saved = Image.open(file)
        return np.array(saved.resize(picture.size, Image.Resampling.BILINEAR))


def lettering(shape: tuple[int, int], spacing: float) -> Array:
    """Draw text in the corners, a depth tick each 5 mm and a grey bar."""
    rows, columns = shape
    screen = Image.new("L", (columns, rows))
    draw, size = ImageDraw.Draw(screen), min(shape) / 45
    font = ImageFont.load_default(size)
    draw.text((size, size / 2), "SIMULATED PHANTOM\nPROSTATE  TRANSVERSE", 230, font)
    draw.text((columns - 9 * size, rows - 3 * size), "7.5 MHz   MI 0.8\nGAIN 52  DR 60", 230, font)
    for number, row in enumerate(np.arange(4 * size, rows - 4 * size, 5 / spacing).tolist()):
        start = columns - size * (1.5 if number % 2 else 2)
        draw.line([start, row, columns - size, row], 255, max(1, round(size / 8)))
    pixels = np.array(screen)
    bar = pixels[rows // 3 : 2 * rows // 3, round(size) : round(2 * size)]
    bar[:] = np.linspace(255, 0, len(bar))[:, None]
    return pixels
