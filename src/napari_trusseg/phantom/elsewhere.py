"""Scans that show no prostate: a probe in the air, and other parts of the body.

They are rough. They only teach the finder that not every round thing in a scan is the gland.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from napari_trusseg.numerics.arrays import Image, MmPoints
from napari_trusseg.phantom.fans import Fan, Strip
from napari_trusseg.phantom.sampler import Sampler
from napari_trusseg.phantom.solids import FLUID_DB, Blob, Tissue, inside, sheet

_AIR_DB = -60


def draw_sector(rng: np.random.Generator) -> Fan:
    """Draw the view of a probe for the heart, whose beams leave from nearly one point."""
    return Fan(rng.uniform(0.5, 5), rng.uniform(60, 110), rng.uniform(55, 95))


def draw_other_view(rng: np.random.Generator) -> Fan:
    """Draw the view of a probe for the heart, for the abdomen or for shallow parts."""
    views = [
        draw_sector(rng),
        Fan(rng.uniform(20, 45), rng.uniform(50, 110), rng.uniform(45, 80)),
        Strip.of_length(10, rng.uniform(25, 70), rng.uniform(40, 100)),
    ]
    return views[rng.integers(len(views))]


class Air:
    """Nothing but the ringing of the probe's own lens."""

    def __init__(self, sampler: Sampler, fan: Fan) -> None:
        self._fan = fan
        self._fading_db_per_mm = sampler.rng.uniform(1, 8)
        self._radians_per_mm = sampler.rng.uniform(1, 5)

    def tissue(self, points: MmPoints) -> Tissue:
        """Return what seems to lie at `points` (..., 3)."""
        _, ranges = self._fan.polar(points[..., 1:])
        echo = 10 - self._fading_db_per_mm * ranges + 5 * np.sin(self._radians_per_mm * ranges)
        return Tissue(np.maximum(echo, _AIR_DB), np.zeros_like(echo), np.zeros_like(echo))


@dataclass(frozen=True, eq=False)
class _Organ:
    """A chamber, a vessel, a node or a solid organ, with a wall and a core."""

    blob: Blob
    echo_db: float
    wall_db: float
    wall_mm: float
    core_db: float


class Body:
    """Layers of fat and muscle, and some organs beneath them."""

    def __init__(self, sampler: Sampler, fan: Fan) -> None:
        rng = sampler.rng
        self._fan = fan
        self._wall_mm = fan.depth * rng.uniform(0.08, 0.45)
        self._layers_db = rng.uniform(2, 7)
        self._layer_length = rng.uniform(0.05, 0.3)  # lower values give longer layers
        self._deep_layers = rng.random()
        self._deep_db = rng.uniform(-14, 2)
        self._patches_db = rng.uniform(0.5, 6)
        self._layers = sampler.texture(low_mm=0.4, high_mm=1.4)
        self._grain = sampler.texture(low_mm=0.8, high_mm=2.5)
        self._patches = sampler.texture(low_mm=4, high_mm=12)
        self._organs = [self._draw_organ(rng) for _ in range(rng.integers(5))]

    def _draw_organ(self, rng: np.random.Generator) -> _Organ:
        fan = self._fan
        is_fluid = rng.random() < 0.6
        half_height = fan.depth * rng.uniform(0.05, 0.35 if is_fluid else 0.22)
        radii = half_height * np.array([1, 1, np.exp(rng.uniform(-0.7, 0.9))])
        shallowest = min(self._wall_mm + half_height, fan.depth)
        degrees = fan.opening * rng.uniform(-0.4, 0.4)
        centre = fan.points(np.array(degrees), np.array(rng.uniform(shallowest, fan.depth)))
        return _Organ(
            Blob(np.insert(centre, 0, 0), radii),
            echo_db=rng.uniform(FLUID_DB, -18) if is_fluid else rng.uniform(-18, 2),
            wall_db=rng.uniform(0, 14),
            wall_mm=rng.uniform(0.7, 5 if is_fluid else 1.5),
            core_db=rng.choice([0, rng.uniform(8, 35)]),
        )

    def tissue(self, points: MmPoints) -> Tissue:
        """Return the tissue at `points` (..., 3)."""
        _, ranges = self._fan.polar(points[..., 1:])
        patches = self._patches.at(points)
        grain = self._grain.at(points)
        stretched = self._layer_length * points
        stretched[..., 0] += ranges + 1.5 * patches
        in_wall = inside(ranges - self._wall_mm + 2 * patches, softness=1)
        layers = self._layers.at(stretched) * np.maximum(in_wall, self._deep_layers)
        echo = self._layers_db * layers + self._patches_db * patches + grain
        echo += self._deep_db * (1 - in_wall)
        tissue = Tissue(echo, 0.5 * layers, np.zeros_like(echo))
        for organ in self._organs:
            distance = organ.blob.distance(points) + 2 * patches
            tissue.echo += organ.wall_db * sheet(distance - organ.wall_mm / 2, organ.wall_mm)
            core = inside(distance + 0.6 * organ.blob.radii.min() + 2.5 * grain)
            tissue.fill(inside(distance), organ.echo_db + grain + organ.core_db * core, impedance=1)
        return tissue


class Heart:
    """Dark chambers within a wall of muscle, and the bright lining behind it."""

    def __init__(self, sampler: Sampler, fan: Fan) -> None:
        rng = sampler.rng
        self._chest = Body(sampler, fan)
        radii = fan.depth * rng.uniform([0.2, 0.2, 0.12], [0.4, 0.45, 0.35])
        centre = np.array([0, fan.depth * rng.uniform(0.4, 0.65), fan.depth * rng.normal(0, 0.06)])
        self._blob = Blob(centre, radii)
        self._wall_mm = fan.depth * rng.uniform(0.03, 0.09)
        self._muscle_db = rng.uniform(-10, 4)
        self._blood_db = rng.uniform(FLUID_DB, -12)
        self._lining_db = rng.uniform(3, 18)
        self._partitions = rng.normal(0, [1, 1, 0.3], (rng.integers(4), 3))  # lines through it
        self._patches = sampler.texture(low_mm=2.5, high_mm=8)

    def tissue(self, points: MmPoints) -> Tissue:
        """Return the tissue at `points` (..., 3)."""
        tissue = self._chest.tissue(points)
        patches = self._patches.at(points)
        distance = self._blob.distance(points) + 1.5 * patches
        _, depth, lateral = np.moveaxis(points - self._blob.centre, -1, 0)
        from_wall = distance + self._wall_mm
        for down, sideways, offset in self._partitions:
            across = (down * depth + sideways * lateral) / np.hypot(down, sideways)
            across += offset * self._blob.radii[1] + 2 * patches
            from_wall = np.maximum(from_wall, self._wall_mm / 2 - np.abs(across))
        tissue.echo += self._lining_db * sheet(distance, 2) * inside(-depth, softness=8)
        tissue.fill(inside(distance), self._muscle_db + 3 * patches, impedance=0.5)
        tissue.fill(inside(from_wall, softness=0.8), self._blood_db, impedance=1.5)
        return tissue


def draw_no_scan(rng: np.random.Generator, shape: tuple[int, ...]) -> Image:
    """Return an 8-bit picture of noise, clouds or patches with sharp edges."""
    for_clouds, grain = rng.normal(size=(2, *shape))
    clouds = ndimage.gaussian_filter(for_clouds, np.exp(rng.uniform(-1, 3) + rng.normal(0, 0.4, 2)))
    clouds /= clouds.std()
    if rng.random() < 0.5:
        clouds = np.sin(np.round(clouds * rng.uniform(0.3, 2)) * rng.uniform(1, 5))
    grey = rng.uniform(0.2, 0.9) + rng.uniform(0, 0.3) * clouds + rng.uniform(0, 0.5) ** 2 * grain
    return (255 * grey.clip(0, 1)).astype(np.uint8)
