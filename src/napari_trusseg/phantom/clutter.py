"""What scanners and their users draw over a scan: text, scales, guides, calipers and Doppler."""

import string
from collections.abc import Callable
from functools import cache

import numpy as np
import PIL.Image
from PIL import ImageDraw, ImageFont
from scipy import ndimage

from napari_trusseg.numerics.arrays import Array, Image

_FINE = 4  # it is drawn so many times finer than it is kept
_LETTERS = list(string.ascii_uppercase + string.digits + "   .:/cmHz")


def draw_clutter(rng: np.random.Generator, side: int, zoom: float) -> Image:
    """Return an 8-bit overlay (2, side, side): how much of each pixel it hides, and what it adds.

    At a `zoom` of 1 it covers a whole screen, and at 3 the middle third of one.
    """
    screen = _Screen(rng, _FINE * side, zoom)
    marks: list[tuple[float, Callable[[], None]]] = [
        (0.5 / zoom**2, screen.banner),
        (0.12 / zoom**2, screen.panel),
        (0.5 / zoom, screen.grey_bar),
        (0.12, screen.doppler),
        (0.2, screen.rings),
        (0.2, screen.grid),
        (0.3, screen.guide),
        (0.3, screen.calipers),
        (0.5 / zoom, screen.ticks),
        (0.9 / zoom, screen.margin_text),
        (0.4, screen.text),
    ]
    for share, mark in marks:
        if rng.random() < share:
            mark()
    grey, opacity = np.moveaxis(np.array(screen.image, np.float32), -1, 0)
    layers = np.stack([opacity, grey * opacity / 255])
    coarse = layers.reshape(2, side, _FINE, side, _FINE).mean(axis=(2, 4))
    return np.rint(coarse).astype(np.uint8)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


class _Screen:
    """A clear square `image`. Each method draws one kind of mark on it, at random."""

    def __init__(self, rng: np.random.Generator, side: int, zoom: float) -> None:
        self.image = PIL.Image.new("LA", (side, side))
        self._draw = ImageDraw.Draw(self.image)
        self._rng = rng
        self._side = side
        self._em = side * zoom * rng.uniform(0.014, 0.035)  # the height of a letter
        self._line = max(round(self._em * rng.uniform(0.05, 0.2)), 1)

    def banner(self) -> None:
        for _ in range(self._rng.integers(1, 4)):
            thickness = self._side * self._rng.uniform(0.01, 0.11)
            self._draw.rectangle([0, 0, self._side, thickness], self._ink(darkest=0))
            self._turn()

    def panel(self) -> None:
        """Draw another picture at one edge, such as a thumbnail or an MRI."""
        width, height = (self._side * self._rng.uniform(0.08, [0.2, 0.6])).astype(int)
        clouds = self._clouds((height, width), self._rng.uniform(1, 8))
        grey = (self._rng.uniform(50, 150) + 50 * clouds).clip(0, 255).astype(np.uint8)
        top = int(self._rng.integers(self._side - height))
        self.image.paste(PIL.Image.fromarray(grey).convert("LA"), (0, top))
        self._turn()

    def grey_bar(self) -> None:
        left, top = self._side * self._rng.uniform([0, 0.05], [0.1, 0.5])
        height = int(self._side * self._rng.uniform(0.15, 0.45))
        for row, grey in enumerate(np.linspace(255, 0, height).astype(int).tolist()):
            self._draw.line([left, top + row, left + self._em, top + row], (grey, 255))
        self._turn()

    def doppler(self) -> None:
        """Draw blotches of flow in a box, as they look once the colour is taken out."""
        width, height = (self._side * self._rng.uniform(0.25, 0.7, 2)).astype(int)
        left, top = self._rng.integers([self._side - width, self._side - height]).tolist()
        flow = self._clouds((height, width), self._em * self._rng.uniform(0.15, 0.5))
        grey = (self._rng.uniform(40, 170) + 35 * flow).clip(0, 255).astype(np.uint8)
        shown = PIL.Image.fromarray(flow > self._rng.uniform(1.1, 2.3))
        self.image.paste(PIL.Image.fromarray(grey).convert("LA"), (left, top), shown)
        self._draw.rectangle([left, top, left + width, top + height], None, self._ink(), self._line)

    def rings(self) -> None:
        column, row = self._side * self._rng.normal([0.5, 0.15], 0.12)
        step, ink = self._em * self._rng.uniform(1.5, 6), self._ink()
        for radius in step * np.arange(1, self._rng.integers(2, 9)):
            self._draw.circle((column, row), radius, None, ink, self._line)

    def grid(self) -> None:
        """Draw a template's holes, as dots, crosses or lines."""
        step, ink = self._em * self._rng.uniform(1.5, 3.5), self._ink()
        arm = self._rng.choice([self._line, self._em / 3, step / 2], p=[0.5, 0.35, 0.15])
        corner = self._side / 2 - step * self._rng.uniform(5, 7, 2)
        for hole in np.ndindex(13, 13):
            self._cross(corner + step * np.array(hole), arm, ink)

    def guide(self) -> None:
        """Draw the dotted or solid paths of a biopsy needle."""
        for _ in range(self._rng.integers(1, 4)):
            self._dotted(self._point(0.35), self._point(0.35), self._em * self._rng.uniform(0.1, 1))

    def calipers(self) -> None:
        for _ in range(self._rng.integers(1, 4)):
            start, end = self._point(0.2), self._point(0.2)
            self._dotted(start, end, self._em / 2)
            self._cross(start, self._em / 2, self._ink())
            self._cross(end, self._em / 2, self._ink())

    def ticks(self) -> None:
        left, ink = self._side * self._rng.uniform(0, 0.15), self._ink()
        for row in np.arange(0, self._side, self._em * self._rng.uniform(1, 4)).tolist():
            self._draw.line([left, row, left + self._em / 2, row], ink, self._line + 1)
        self._turn()

    def margin_text(self) -> None:
        for _ in range(self._rng.integers(2, 7)):
            corner = self._rng.uniform(-0.05, 0.95, 2)
            corner[self._rng.integers(2)] = self._rng.choice([0, 0.88]) + self._rng.normal(0, 0.03)
            self._write(self._side * corner, most_lines=7)

    def text(self) -> None:
        for _ in range(self._rng.integers(1, 4)):
            self._write(self._point(0.25) - [3 * self._em, 0], most_lines=3)

    def _write(self, corner: Array, most_lines: int) -> None:
        lengths = self._rng.integers(2, 14, self._rng.integers(1, most_lines + 1))
        lines = ["".join(self._rng.choice(_LETTERS, length)) for length in lengths]
        font = _font(max(round(self._em), 4))
        self._draw.text(tuple(corner), "\n".join(lines), self._ink(), font)

    def _dotted(self, start: Array, end: Array, gap: float) -> None:
        ink = self._ink()
        for dot in np.linspace(start, end, int(np.linalg.norm(end - start) / gap) + 2):
            self._draw.circle(tuple(dot), self._line / 2 + 0.3, ink)

    def _cross(self, centre: Array, arm: float, ink: tuple[int, int]) -> None:
        for offset in arm * np.eye(2):
            self._draw.line([*(centre - offset), *(centre + offset)], ink, self._line)

    def _point(self, spread: float) -> Array:
        return self._side * self._rng.normal(0.5, spread, 2)

    def _ink(self, darkest: int = 110) -> tuple[int, int]:
        return min(int(self._rng.integers(darkest, 300)), 255), 255

    def _clouds(self, shape: tuple[int, int], grain: float) -> Image:
        clouds = ndimage.gaussian_filter(self._rng.standard_normal(shape, np.float32), grain)
        return (clouds - clouds.mean()) / clouds.std()

    def _turn(self) -> None:
        """Turn all that is drawn so far, so that a mark at one edge may end up at any."""
        self.image.paste(self.image.rotate(90 * int(self._rng.integers(4))))
