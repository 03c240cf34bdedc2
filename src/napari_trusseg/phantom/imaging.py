"""How a scanner sees a slice: echoes and speckle along its beams, shadows, gain, compression."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.sampling import sample
from napari_trusseg.phantom.anatomy import Pelvis
from napari_trusseg.phantom.sampler import Sampler
from napari_trusseg.phantom.solids import inside, sheet
from napari_trusseg.probe.geometry import ray_directions

_SAMPLE_MM = (0.15, 0.3)  # the finest and coarsest; between them it follows the pixels
_DEGREES_PER_MM = 3.0  # of the beams' spacing, for each mm of the samples'
_COARSENESS = 2  # anatomy is smoother than speckle, so it is read at every second sample


@dataclass(frozen=True)
class Fan:
    """A probe's radius and the depth of its view in mm, and its opening in degrees."""

    probe_radius: float
    depth: float
    opening: float


class Scanner:
    """Random settings, for imaging a grid of `points` (rows, columns, 2) of any slice."""

    def __init__(self, sampler: Sampler, fan: Fan, points: Array) -> None:
        self._rng, within = sampler.rng, sampler.within
        step = float(np.clip(np.abs(points[0, 1] - points[0, 0]).max(), *_SAMPLE_MM))
        self._steps = np.array([_DEGREES_PER_MM * step, step])
        self._degrees, self._ranges = (
            np.arange(0.5, extent / apart + 4, _COARSENESS, dtype=np.float32) * float(apart)
            for extent, apart in zip((fan.opening, fan.depth), self._steps, strict=True)
        )
        self._degrees -= fan.opening / 2
        rays = ray_directions(np.array([1.0, 0.0]), self._degrees)[:, None]
        self._beams = np.float32(
            rays * np.c_[fan.probe_radius + self._ranges] - [fan.probe_radius, 0]
        )

        depth, lateral = np.moveaxis(points + [fan.probe_radius, 0], -1, 0)
        angle = np.degrees(np.arctan2(lateral, depth))
        reach = np.hypot(depth, lateral) - fan.probe_radius
        self._places = np.stack([angle + fan.opening / 2, reach], -1) / self._steps
        self.in_view = (np.abs(angle) <= fan.opening / 2) & (reach >= 0) & (reach <= fan.depth)

        ranges = self._ranges
        sliders = np.interp(ranges, np.linspace(0, 70, 6), [within(-3, 3) for _ in range(6)])
        self._gain = (sliders - within(0, 0.38, 0.1) * (ranges - 20)).astype(np.float32)
        self._gain += within(0, 8, 0) * sheet(ranges, within(8, 25))  # near the focus
        self._gain = (
            self._gain - within(-7, 14, 0) * np.abs(2 * self._degrees[:, None] / fan.opening) ** 3
        )
        count = self._rng.poisson(0.5 + 1.5 * sampler.difficulty)
        low, high = (
            [-fan.opening / 2, 2, 3, -10, -20],
            [fan.opening / 2, 10, within(8, 22, 8), 35, 20],
        )
        self._shadows = self._rng.uniform(low, high, (count, 5)).tolist()
        rings = 0.5 + 0.5 * np.cos(ranges * within(1.5, 4))
        self._reverberation = 10 ** within(0.8, 2) * sheet(ranges, within(0.7, 1.2))
        if sampler.happens(0.4):
            self._reverberation += 40 * rings**3 * np.exp(-ranges / within(0.6, 2))
        self._noise = 10 ** (within(-2.8, -0.5, -2.2) + within(0, 0.02, 0) * (ranges - 30))
        if sampler.happens(0.15):  # a high gain, at which all but the strong echoes drown in grey
            self._noise = 10 ** (within(-1.1, -0.5) + within(0, 0.008) * (ranges - 30))
        self._noise, self._grain = self._noise.repeat(_COARSENESS), within(0, 0.9)
        self._reflection = 10 ** within(-0.6, 0.6)
        self._pulse = np.array([within(0.4, 1.3), within(0.1, 0.3, 0.16)]) / self._steps
        self._smoothing = np.array([within(0.3, 1.5, 0.4), within(0.08, 0.45, 0.12)]) / self._steps
        self._speckle = within(0.2, 1, 0.9)  # scanners filter much of it away
        self._mid_grey, self._range_db = within(0.3, 0.68, 0.48), within(34, 62, 50)
        self._gamma = within(0.9, 2, 1)

    def image(self, anatomy: Pelvis, along: float) -> Array:
        """Return the 8-bit picture of the slice at `along` mm, which is black outside the fan."""
        tissue, step = (
            anatomy.tissue(np.insert(self._beams, 0, along, -1)),
            _COARSENESS * float(self._steps[1]),
        )
        lost = ndimage.gaussian_filter1d(step * np.cumsum(tissue.loss, axis=1), 1, axis=0)
        for angle, width, strength, start, place in self._shadows:
            beam = sheet(self._degrees - angle, width) * float(sheet(along - place, 15))
            lost += strength * np.outer(beam, inside(start - self._ranges, 1))
        reflected = self._reflection * (np.gradient(tissue.impedance, step, axis=1)) ** 2
        power = (10 ** (tissue.echo / 10) + reflected) * 10 ** ((self._gain - lost) / 10)
        power = (power + self._reverberation).astype(np.float32)

        power = power.repeat(_COARSENESS, 0).repeat(_COARSENESS, 1)
        scatterers = self._rng.standard_normal((2, *power.shape), np.float32)
        speckle = (
            ndimage.gaussian_filter(scatterers, self._pulse, axes=(1, 2), truncate=2.5) ** 2
        ).sum(axis=0)
        power *= (speckle / speckle.mean() + 1e-6) ** self._speckle
        power += self._noise * (1 + self._grain * (speckle[::-1] / speckle.mean() - 1))
        smoothed = ndimage.gaussian_filter(power, self._smoothing, truncate=2.5)
        brightness = np.clip(self._mid_grey + 10 * np.log10(smoothed) / self._range_db, 0, 1)
        grey = sample(brightness**self._gamma, self._places)
        return np.rint(255 * grey * self.in_view).astype(np.uint8)
