"""A random pelvis: the gland's boundary, and how strongly each place scatters.

Points are (along, depth, lateral) in mm from the probe's face, with the base at higher values
along the probe. Echoes are in dB.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation
from scipy.special import expit

from napari_trusseg.arrays import Array
from napari_trusseg.sampling import Raster

_FLUID_DB = -28.0
_NOISE_SIDE = 64
_BLEND_MM = 1.5  # rounds the edge at which the rectal wall meets the gland


@dataclass(frozen=True, eq=False)
class Blob:
    """An ellipsoid with its axes along the probe frame's."""

    centre: Array
    radii: Array

    def radius(self, points: Array) -> Array:
        """Return 0 at the centre and 1 on the surface, for `points` (..., 3)."""
        return _length((points - self.centre) / self.radii)


class Anatomy:
    """A gland and its surroundings, drawn from `rng`, for a fan of `opening` degrees."""

    def __init__(self, rng: np.random.Generator, probe_radius: float, opening: float) -> None:
        self._probe_radius, self._half_opening = probe_radius, np.radians(opening / 2 - 1)
        self._standoff = rng.uniform(2, 7) if opening < 150 and rng.random() < 0.4 else 0.0
        self._wall = self._standoff + rng.uniform(2.5, 6)
        self._wall_db, self._wall_frequency = rng.uniform(4, 10), rng.uniform(2, 4)

        radii = rng.uniform(19, 30) * np.array([rng.uniform(0.7, 0.95), rng.uniform(0.55, 0.85), 1])
        centre = np.array([0, self._wall + radii[1] * rng.uniform(0.6, 0.92), rng.normal(0, 2)])
        self.gland = Blob(centre, radii)
        self._turn = Rotation.from_rotvec(rng.normal(0, [5, 3, 5]), degrees=True).as_matrix()
        self._tapers = rng.uniform(0.05, 0.25), rng.uniform(0.05, 0.25)  # to the apex and the front
        self._lumps = rng.normal(0, 1.6, (3, 4)), rng.uniform(0, 7, 4), rng.normal(0, 0.025, 4)

        self._zone = Blob(centre + radii * [0.15, 0.2, 0], radii * rng.uniform(0.5, 0.76))
        self._urethra = Blob(
            centre + rng.normal(0, 2, 3), np.array([99, 1, 1]) * rng.uniform(1.5, 3.5)
        )
        self._stones = [
            Blob(centre + rng.normal(0, 0.28, 3) * radii * [0.5, 1, 1], np.ones(3))
            for _ in range(rng.poisson(8))
        ]
        size = np.array([rng.uniform(15, 30), rng.uniform(8, 16), rng.uniform(14, 28)])
        place = centre + [
            rng.uniform(0, 1.3) * radii[0] + size[0] / 2,
            radii[1] + size[1],
            rng.normal(0, 5),
        ]
        self._bladder = Blob(place, size)

        ranges = {
            "grain": (0.5, 2), "zone": (0, 3.5), "urethra": (0, 9),
            "fat": (6, 12), "muscle": (-5, 2), "fibres": (1.5, 3.5),
        }  # fmt: skip
        self._db = {name: rng.uniform(*limits) for name, limits in ranges.items()}
        self._fat_mm = rng.uniform(2.5, 7)
        noise = ndimage.gaussian_filter(rng.normal(size=(_NOISE_SIDE,) * 3), 1.5, mode="wrap")
        self._noise = np.pad(noise / noise.std(), (0, 1), "wrap").astype(np.float32)

    def distance(self, points: Array) -> Array:
        """Return about how far `points` (..., 3) lie outside the gland, and less than 0 inside."""
        offsets = (points - self.gland.centre) @ self._turn
        unit = offsets / self.gland.radii
        unit[..., 1:] /= 1 + self._tapers[0] * unit[..., :1].clip(-1, 1)
        unit[..., 2] /= 1 - self._tapers[1] * unit[..., 1].clip(-1, 1)
        waves, phases, heights = self._lumps
        radius = (
            _length(unit) * (1 + np.cos(unit.clip(-1.2, 1.2) @ waves + phases) @ heights) + 1e-9
        )
        outside = (1 - 1 / radius) * (_length(offsets) + 1e-9 * self.gland.radii[1])

        # The rectal wall pushes the gland from the probe, and the operator keeps it in the fan.
        reach, angle = self._polar(points)
        beyond_fan = (np.abs(angle) - self._half_opening) * (reach + self._probe_radius)
        for limit in (self._wall - reach, beyond_fan):
            outside = _BLEND_MM * np.logaddexp(outside / _BLEND_MM, limit / _BLEND_MM)
        return outside

    def echo(self, points: Array) -> Array:
        """Return the echo at `points` (..., 3)."""
        distance, reach = self.distance(points), self._polar(points)[0]
        fine, broad = self._texture(points, 1.8), self._texture(points + 40, 6)
        outer = self._surroundings(points, np.maximum(distance, 0), fine, broad)
        layers = self._wall_db + 3 * np.sin(reach * self._wall_frequency)
        outer += (layers - outer) * expit((self._wall - reach) / 0.3)

        near = distance < 3
        inner = self._inside(points[near], fine[near])
        outer[near] += (inner - outer[near]) * expit(-distance[near] / 0.4)
        return np.where(reach < self._standoff, _FLUID_DB, outer)

    def _inside(self, points: Array, grain: Array) -> Array:
        echo = self._db["grain"] * grain - self._db["zone"] * expit(
            10 - 10 * self._zone.radius(points)
        )
        echo -= self._db["urethra"] * np.exp(-(self._urethra.radius(points) ** 2))
        for stone in self._stones:
            if np.abs(points[:, 0] - stone.centre[0]).min(initial=9) < 3:
                echo += 14 * np.exp(-(stone.radius(points) ** 2))
        return echo

    def _surroundings(self, points: Array, beyond: Array, fine: Array, broad: Array) -> Array:
        """Return patchy bright fat that fades into muscle, with the bladder ahead of the base."""
        fat = np.clip(1 + 0.4 * broad, 0, 1.6) * np.exp(-((beyond / self._fat_mm) ** 2))
        echo = self._db["fat"] * fat + self._db["muscle"] + self._db["fibres"] * fine
        urine = expit(15 - 15 * self._bladder.radius(points)) * expit(2 * beyond - 6)
        return echo + (_FLUID_DB - echo) * urine

    def _texture(self, points: Array, grain_mm: float) -> Array:
        return Raster(self._noise, np.zeros(3), 1).at(points * (1.5 / grain_mm) % _NOISE_SIDE)

    def _polar(self, points: Array) -> tuple[Array, Array]:
        depth, lateral = points[..., 1] + self._probe_radius, points[..., 2]
        return np.hypot(depth, lateral) - self._probe_radius, np.arctan2(lateral, depth)


def _length(vectors: Array) -> Array:
    return np.sqrt(np.einsum("...d,...d->...", vectors, vectors))
