"""How a scanner sees a section: speckle along its beams, shadows, gain and log compression."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.special import expit

from napari_trusseg.arrays import Array
from napari_trusseg.phantom.anatomy import Section
from napari_trusseg.probe.geometry import ray_directions
from napari_trusseg.sampling import sample

_SAMPLE_MM = 0.12
_BEAM_DEGREES = 0.35


@dataclass(frozen=True)
class Fan:
    """A probe's radius and the depth of its view in mm, and its opening in degrees."""

    probe_radius: float
    depth: float
    opening: float

    def polar(self, points: Array) -> tuple[Array, Array]:
        """Return the angle from the axis, and the range from the probe, of `points` (..., 2)."""
        depth, lateral = np.moveaxis(points + [self.probe_radius, 0], -1, 0)
        return np.degrees(np.arctan2(lateral, depth)), np.hypot(depth, lateral) - self.probe_radius


def image_section(rng: np.random.Generator, section: Section, fan: Fan, points: Array) -> Array:
    """Return the brightness, from 0 to 1, at `points` (..., 2), and NaN outside the fan."""
    degrees = np.arange(-fan.opening / 2, fan.opening / 2 + _BEAM_DEGREES, _BEAM_DEGREES)
    ranges = np.arange(0, fan.depth + _SAMPLE_MM, _SAMPLE_MM)
    beams = (
        ray_directions(np.array([1.0, 0.0]), degrees)[:, None] * np.c_[fan.probe_radius + ranges]
    )
    decibels = section.echo_at(beams - [fan.probe_radius, 0])

    decibels -= rng.uniform(0.02, 0.22) * ranges  # attenuation that the gain does not make up
    for _ in range(rng.poisson(1)):  # shadows
        beam = np.exp(-(((degrees - rng.normal(0, 15)) / rng.uniform(2, 6)) ** 2))
        decibels -= rng.uniform(3, 12) * np.outer(beam, expit(ranges - rng.uniform(12, 30)))
    ring_down = 10 * np.exp(-((ranges / rng.uniform(0.8, 1.4)) ** 4))
    amplitude = np.maximum(10 ** (decibels / 20), ring_down)

    power = (amplitude * _speckle(rng, amplitude.shape)) ** 2 + 10 ** rng.uniform(-2.6, -1.8)
    compounded = ndimage.gaussian_filter(power, rng.uniform(0.5, 1.5))
    brightness = rng.uniform(0.42, 0.58) + 10 * np.log10(compounded) / rng.uniform(42, 60)

    angle, reach = fan.polar(points)
    places = np.stack([(angle - degrees[0]) / _BEAM_DEGREES, reach / _SAMPLE_MM], axis=-1)
    seen = (np.abs(angle) <= fan.opening / 2) & (reach >= 0) & (reach <= fan.depth)
    return np.where(seen, sample(brightness.clip(0, 1), places), np.nan)


def _speckle(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    """Return the envelope, of mean square 1, of random scatterers blurred by the pulse."""
    blur = rng.uniform(0.5, 1.0) / _BEAM_DEGREES, rng.uniform(0.12, 0.22) / _SAMPLE_MM
    envelope = np.hypot(*ndimage.gaussian_filter(rng.normal(size=(2, *shape)), blur, axes=(1, 2)))
    return envelope / np.sqrt(np.mean(envelope**2))
