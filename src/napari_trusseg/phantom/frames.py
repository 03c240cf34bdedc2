"""Whole simulated screens, with the fan at any side and the scanner's text around it."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from napari_trusseg.arrays import Array
from napari_trusseg.cases import Case
from napari_trusseg.errors import TrussegError
from napari_trusseg.phantom.anatomy import draw_section
from napari_trusseg.phantom.imaging import Fan, image_section
from napari_trusseg.probe.geometry import Probe, Side, across
from napari_trusseg.sampling import grid_points
from napari_trusseg.scan import Scan
from napari_trusseg.shapes.contour import Contour

SIDE_RANGE = (96, 4096)
_FILL = 0.84  # share of the screen that the fan may take


@dataclass(frozen=True, eq=False, kw_only=True)
class Phantom(Case):
    """A simulated case, which also knows its true probe."""

    probe: Probe


def simulate(
    seed: int = 0,
    shape: tuple[int, int] = (768, 1024),
    side: Side | None = None,
    opening: float | None = None,
) -> Phantom:
    """Simulate one calibrated 8-bit frame. The same arguments give the same frame.

    Parameters
    ----------
    seed : int
    shape : (rows, columns)
    side : {"top", "bottom", "left", "right"}, optional
        Where the probe is. By default, top or bottom at random.
    opening : float, optional
        Of the fan, in degrees. By default from 105 (side-fire) to 200 (end-fire) at random.
    """
    if seed < 0 or not all(SIDE_RANGE[0] <= size <= SIDE_RANGE[1] for size in shape):
        low, high = SIDE_RANGE
        raise TrussegError(
            f"A phantom needs a seed of 0 or more, and {low} to {high} pixels a side."
        )
    rng = np.random.default_rng(seed)
    usual_side: Side = "top" if rng.random() < 0.5 else "bottom"
    usual_opening, radius = rng.uniform(105, 200), rng.uniform(7, 12)
    section = draw_section(rng, radius, opening or usual_opening)
    depth = section.outline[:, 0].max() + rng.uniform(12, 28)
    fan = Fan(radius, depth, opening or usual_opening)

    probe, spacing = _place(fan, shape, side or usual_side)
    to_mm = spacing * np.stack([probe.axis, across(probe.axis)], axis=1)
    face = probe.face(np.ones(2))
    brightness = image_section(rng, section, fan, (grid_points(shape) - face) @ to_mm)
    pixels = np.where(np.isnan(brightness), _lettering(shape, spacing), np.rint(255 * brightness))

    name = f"phantom{seed:04d}"
    mask = Contour(face + section.outline @ np.linalg.inv(to_mm)).to_mask(shape)
    return Phantom(Scan(pixels.astype(np.uint8), spacing, name=name), mask, probe=probe)


def _place(fan: Fan, shape: tuple[int, int], side: Side) -> tuple[Probe, float]:
    """Centre the fan on the screen, and return its probe and the mm a pixel."""
    axis = Probe((0, 0), 1, side).axis
    half, far = np.radians(fan.opening / 2), fan.probe_radius + fan.depth
    near = min(fan.probe_radius * np.cos(half), far * np.cos(half))
    extent = np.abs((far - near) * axis + 2 * far * np.sin(min(half, np.pi / 2)) * across(axis))
    spacing = round(float((extent / shape).max() / _FILL), 4)
    row, column = (np.subtract(shape, 1) / 2 - axis * (far + near) / 2 / spacing).tolist()
    return Probe((row, column), fan.probe_radius / spacing, side), spacing


def _lettering(shape: tuple[int, int], spacing: float) -> Array:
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
