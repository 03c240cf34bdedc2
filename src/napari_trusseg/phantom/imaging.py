"""How a scanner sees a slice: speckle along its beams, shadows, gain and log compression."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.special import expit

from napari_trusseg.arrays import Array
from napari_trusseg.phantom.anatomy import Anatomy
from napari_trusseg.probe.geometry import ray_directions
from napari_trusseg.sampling import sample

_SAMPLE_MM = 0.15
_BEAM_DEGREES = 0.45
_COARSENESS = 2  # anatomy is smoother than speckle, so it is read at every second sample


@dataclass(frozen=True)
class Fan:
    """A probe's radius and the depth of its view in mm, and its opening in degrees."""

    probe_radius: float
    depth: float
    opening: float


class Scanner:
    """Settings drawn from `rng`, for imaging the `points` (..., 2) of any transverse slice."""

    def __init__(self, rng: np.random.Generator, fan: Fan, points: Array) -> None:
        self._rng = rng
        beams, samples = (
            _COARSENESS * (int(extent / _COARSENESS) + 2)
            for extent in (fan.opening / _BEAM_DEGREES, fan.depth / _SAMPLE_MM)
        )
        self._degrees = np.arange(beams) * _BEAM_DEGREES - fan.opening / 2
        self._ranges = np.arange(samples) * _SAMPLE_MM
        degrees, ranges = (
            v.reshape(-1, _COARSENESS).mean(axis=1) for v in (self._degrees, self._ranges)
        )
        rays = ray_directions(np.array([1.0, 0.0]), degrees)[:, None]
        self._beams = rays * np.c_[fan.probe_radius + ranges] - [fan.probe_radius, 0]

        depth, lateral = np.moveaxis(points + [fan.probe_radius, 0], -1, 0)
        angle, reach = (
            np.degrees(np.arctan2(lateral, depth)),
            np.hypot(depth, lateral) - fan.probe_radius,
        )
        self._places = np.stack([(angle + fan.opening / 2) / _BEAM_DEGREES, reach / _SAMPLE_MM], -1)
        self.in_view = (np.abs(angle) <= fan.opening / 2) & (reach >= 0) & (reach <= fan.depth)

        self._fading = rng.uniform(0.02, 0.22)  # dB a mm that the gain does not make up
        low, high = [-25, 2, 3, 12, -15], [25, 6, 12, 30, 15]
        self._shadows = rng.uniform(low, high, (rng.poisson(1.5), 5))
        self._ring_down = 10 * np.exp(-((self._ranges / rng.uniform(0.8, 1.4)) ** 4))
        self._pulse = rng.uniform(0.5, 1.0) / _BEAM_DEGREES, rng.uniform(0.12, 0.22) / _SAMPLE_MM
        self._noise, self._smoothing = 10 ** rng.uniform(-2.6, -1.8), rng.uniform(0.4, 1.2)
        self._mid_grey, self._range_db = rng.uniform(0.42, 0.58), rng.uniform(42, 60)

    def image(self, anatomy: Anatomy, along: float) -> Array:
        """Return the 8-bit picture of the slice at `along` mm, which is black outside the fan."""
        echo = anatomy.echo(np.insert(self._beams, 0, along, axis=-1))
        decibels = echo.repeat(_COARSENESS, 0).repeat(_COARSENESS, 1) - self._fading * self._ranges
        for angle, width, strength, start, place in self._shadows:
            beam = np.exp(-(((self._degrees - angle) / width) ** 2) - ((along - place) / 10) ** 2)
            decibels -= strength * np.outer(beam, expit(self._ranges - start))
        power = np.maximum(10 ** (decibels / 10), self._ring_down**2) * self._speckle(
            decibels.shape
        )
        smoothed = ndimage.gaussian_filter(power + self._noise, self._smoothing)
        brightness = np.clip(self._mid_grey + 10 * np.log10(smoothed) / self._range_db, 0, 1)
        return np.rint(255 * sample(brightness, self._places) * self.in_view).astype(np.uint8)

    def _speckle(self, shape: tuple[int, ...]) -> Array:
        """Return the power, of mean 1, of random scatterers blurred by the pulse."""
        scatterers = self._rng.standard_normal((2, *shape), np.float32)
        power = (ndimage.gaussian_filter(scatterers, self._pulse, axes=(1, 2)) ** 2).sum(axis=0)
        return power / power.mean()
