"""A random transverse section: the gland's outline, and how strongly each place scatters.

Points are (depth, lateral) in mm from the probe's face, and echoes are in dB.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.special import expit

from napari_trusseg.arrays import Array
from napari_trusseg.sampling import grid_points, sample
from napari_trusseg.shapes.alignment import plane_rotation
from napari_trusseg.shapes.contour import Contour

_PIXEL_MM = 0.4
_CORNER_MM = np.array([-30.0, -90.0])
_SHAPE = (300, 451)
_POINTS = _CORNER_MM + _PIXEL_MM * grid_points(_SHAPE)
_FLUID_DB = -28.0


@dataclass(frozen=True, eq=False)
class Section:
    """The gland's `outline` (n, 2), and an image of `echo` to be read with `echo_at`."""

    outline: Array
    echo: Array

    def echo_at(self, points: Array) -> Array:
        """Return the echo at `points` (..., 2)."""
        return sample(self.echo, (points - _CORNER_MM) / _PIXEL_MM)


def draw_section(rng: np.random.Generator, probe_radius: float, opening: float) -> Section:
    """Draw a gland, and what lies in and around it, in a fan of `opening` degrees."""
    standoff = rng.uniform(2, 7) if opening < 150 and rng.random() < 0.4 else 0.0
    wall = standoff + rng.uniform(2.5, 6)
    outline = _draw_outline(rng, probe_radius, wall, opening)
    inside = Contour((outline - _CORNER_MM) / _PIXEL_MM).to_mask(_SHAPE)
    distance = _PIXEL_MM * (
        ndimage.distance_transform_edt(~inside) - ndimage.distance_transform_edt(inside)
    )

    in_gland = expit(-distance / 0.4)
    echo = in_gland * _gland(rng, outline) + (1 - in_gland) * _surroundings(rng, outline, distance)
    from_probe = _distance_to([-probe_radius, 0]) - probe_radius
    layers = rng.uniform(4, 10) + 3 * np.sin(from_probe * rng.uniform(2, 4))
    echo += (layers - echo) * expit((wall - from_probe) / 0.3) * (1 - in_gland)
    echo[from_probe < standoff] = _FLUID_DB
    return Section(outline, echo.astype(np.float32))


def _draw_outline(
    rng: np.random.Generator, probe_radius: float, wall: float, opening: float
) -> Array:
    width = rng.uniform(38, 60)
    height = width * rng.uniform(0.55, 0.85)
    turn = np.linspace(0, 2 * np.pi, 256, endpoint=False)
    lumps = sum(rng.normal(0, 0.05 / k) * np.cos(k * turn + rng.uniform(0, 7)) for k in (2, 3, 4))
    taper = 1 + rng.uniform(0.05, 0.3) * np.cos(turn)  # wider at the back
    unit = np.column_stack([-np.cos(turn), np.sin(turn) * taper]) * np.c_[1 + lumps]
    outline = unit * [height / 2, width / 2] @ plane_rotation(rng.normal(0, 5))
    outline += [wall + height * rng.uniform(0.3, 0.46) + probe_radius, rng.normal(0, 2)]

    # The rectal wall pushes the gland away from the probe, and the operator keeps it in the fan.
    radii, angles = np.hypot(*outline.T), np.arctan2(outline[:, 1], outline[:, 0])
    radii = probe_radius + wall + 1.5 * np.logaddexp(0, (radii - probe_radius - wall) / 1.5)
    limit = np.radians(opening / 2 - 1)
    angles /= (1 + (angles / limit) ** 8) ** (1 / 8)
    return np.column_stack([radii * np.cos(angles) - probe_radius, radii * np.sin(angles)])


def _gland(rng: np.random.Generator, outline: Array) -> Array:
    centre, size = Contour(outline).centroid, np.ptp(outline, axis=0)
    zone = _distance_to(centre + [0.1 * size[0], 0], size * rng.uniform(0.25, 0.38))
    echo = rng.uniform(0.5, 2) * _texture(rng, 2) - rng.uniform(0, 3.5) * expit((1 - zone) * 10)
    urethra = _distance_to(centre + rng.normal(0, 2, 2))
    echo -= rng.uniform(0, 9) * np.exp(-((urethra / rng.uniform(1.5, 3.5)) ** 2))
    for _ in range(rng.poisson(2)):  # calcifications
        echo += 14 * np.exp(-(_distance_to(centre + rng.normal(0, 0.14, 2) * size) ** 2))
    return echo


def _surroundings(rng: np.random.Generator, outline: Array, distance: Array) -> Array:
    """Bright fat that fades into muscle, and sometimes a bladder ahead."""
    beyond = np.maximum(distance, 0)
    patchy = np.clip(1 + 0.4 * _texture(rng, 6), 0, 1.6)
    fat = rng.uniform(6, 12) * patchy * np.exp(-((beyond / rng.uniform(2.5, 7)) ** 2))
    echo = fat + rng.uniform(-5, 2) + rng.uniform(1.5, 3.5) * _texture(rng, 1.5) + _texture(rng, 6)
    if rng.random() < 0.4:
        size = np.array([rng.uniform(8, 16), rng.uniform(14, 28)])
        bladder = _distance_to([outline[:, 0].max() + size[0] + 1, rng.normal(0, 5)], size)
        echo += (_FLUID_DB - echo) * expit((1 - bladder) * 15) * expit(beyond * 2 - 6)
    return echo


def _distance_to(centre: Array | list[float], unit: Array | float = 1.0) -> Array:
    return np.hypot(*np.moveaxis((_POINTS - centre) / unit, -1, 0))


def _texture(rng: np.random.Generator, grain_mm: float) -> Array:
    """Return smooth noise of deviation 1."""
    coarse = ndimage.gaussian_filter(
        rng.normal(size=(int(240 / grain_mm) + 2, int(360 / grain_mm) + 2)), 2
    )
    return sample(coarse / coarse.std(), (_POINTS - _CORNER_MM) * 2 / grain_mm)
