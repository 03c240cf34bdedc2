"""How a scanner images a slice: echoes and speckle along its beams, shadows, gain, compression.

The image is formed on a polar grid (beam, sample), and then scan-converted to pixels. A *range* is
a distance in mm from the probe's surface along a beam. Powers are relative to the gland's echo.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import ndimage

from napari_trusseg.numerics.arrays import Array, Image, MmPoints
from napari_trusseg.numerics.sampling import sample
from napari_trusseg.phantom.fans import Cut, Fan, Strip
from napari_trusseg.phantom.needles import Needles
from napari_trusseg.phantom.sampler import Sampler
from napari_trusseg.phantom.solids import Tissue, inside, sheet

# The samples along a beam are as far apart as the pixels, within these limits.
_FINEST_SAMPLE_MM = 0.15
_COARSEST_SAMPLE_MM = 0.4
_BEAM_DEGREES_PER_SAMPLE_MM = 3.0  # the beams' spacing is proportional to the samples'
_SPARE_SAMPLES = 4  # beyond the fan's edges, so that its last pixels can be interpolated
_COARSENESS = 2  # anatomy is smoother than speckle, so it is read at every second beam and sample
_TRUNCATE_SIGMAS = 2.5  # where the Gaussian filters are cut off

_TGC_RANGES_MM = np.linspace(0, 70, 6)  # the range of each time-gain compensation slider
_SLIDER_MM = 14  # how far one reaches
_LEVEL_DB = -2  # the mean level that an operator aims for
_MOST_SLIDING_DB = 14
_LEVELLED_BEAMS = 16
_SLOPE_PIVOT_MM = 20  # the range at which the gain's slope changes nothing
_NOISE_PIVOT_MM = 30  # the range at which the noise's slope changes nothing
_RINGING_SHARE = 0.4  # of the scans at difficulty 1, which have rings near the probe
_RINGING_POWER = 40
_HIGH_GAIN_SHARE = 0.12  # of the scans at difficulty 1, in which noise hides all but strong echoes
_DIM_PROBE_SHARE = 0.25  # of the scans at difficulty 1, in which its surface hardly shows
_AIR_GAP_SHARE = 0.15  # of the scans at difficulty 1, in which one end of the array rings in gas
_STREAKED_SHARE = 0.3  # of the scans at difficulty 1, whose beams differ in gain
_SMEARED_SHARE = 0.12  # of the scans at difficulty 1, which are blurred from side to side
_SHADOW_LENGTH_MM = 15  # a shadow fades over this distance along the probe


class Anatomy(Protocol):
    """Anything that can be scanned."""

    def tissue(self, points: MmPoints) -> Tissue:
        """Return the tissue at `points` (..., 3)."""


@dataclass(frozen=True)
class _Shadow:
    """An acoustic shadow. If it starts at a negative range, it darkens its whole beam."""

    angle_degrees: float
    width_degrees: float
    loss_db: float
    start_mm: float
    along_mm: float


class Scanner:
    """A scanner with random settings, which images any slice at `points` (rows, columns, 2).

    Attributes
    ----------
    in_view : (rows, columns) array of bool
        Which of the points lie in the fan.
    """

    def __init__(self, sampler: Sampler, fan: Fan, points: MmPoints) -> None:
        self._rng = sampler.rng
        self._lay_out_beams(fan, pixel_size(points))
        self._lay_out_pixels(fan, points)
        self._gain_db = _draw_gain(sampler, fan, self._degrees, self._ranges)
        self._shadows = _draw_shadows(sampler, fan)
        self._reverberation = _draw_reverberation(sampler, self._ranges)
        if sampler.happens(_AIR_GAP_SHARE):
            self._add_air_gap(fan)
        self._noise = _draw_noise(sampler, self._ranges).repeat(_COARSENESS)

        within = sampler.within
        self._levelling = within(0.1, 0.8, clear=0)
        self._sliders: Array | None = None
        self._noise_contrast = within(0, 0.9)
        self._reflectivity = 10 ** within(-0.6, 0.6)
        beam_width_degrees = within(0.4, 1.3)
        pulse_length_mm = within(0.1, 0.3, clear=0.16)
        self._pulse_sigmas = np.array([beam_width_degrees, pulse_length_mm]) / self._steps
        smoothing_degrees = within(0.3, 1.5, clear=0.4)
        if sampler.happens(_SMEARED_SHARE) and not sampler.is_micro:
            smoothing_degrees = within(1.2, 3)
        smoothing_mm = within(0.08, 0.45, clear=0.12)
        self._smoothing_sigmas = np.array([smoothing_degrees, smoothing_mm]) / self._steps
        self._speckle_exponent = within(0.2, 1, clear=0.9)  # below 1, as scanners reduce speckle
        self._gland_brightness = within(0.32, 0.7, clear=0.48)  # 0 is black and 1 is white
        self._dynamic_range_db = within(30, 58, clear=50)
        self._gamma = within(0.9, 2, clear=1)
        if sampler.is_micro:
            self._smoothing_sigmas = self._smoothing_sigmas / 2
            self._dynamic_range_db = within(26, 45)

    def _lay_out_beams(self, fan: Fan, pixel_mm: float) -> None:
        """Set the polar grid's steps, and the points at which the anatomy is read."""
        sample_mm = float(np.clip(pixel_mm, _FINEST_SAMPLE_MM, _COARSEST_SAMPLE_MM))
        beam_degrees = _BEAM_DEGREES_PER_SAMPLE_MM * sample_mm
        self._steps = np.array([beam_degrees, sample_mm])
        self._coarse_sample_mm = _COARSENESS * sample_mm
        self._degrees = _coarse_positions(fan.opening, beam_degrees)
        self._degrees -= fan.opening / 2
        self._ranges = _coarse_positions(fan.depth, sample_mm)

        self._beam_points = fan.points(self._degrees[:, None], self._ranges)

    def _lay_out_pixels(self, fan: Fan, points: MmPoints) -> None:
        """Find each pixel's position in the polar grid, for the scan conversion."""
        degrees, ranges = fan.polar(points)
        self._polar_indices = np.stack([degrees + fan.opening / 2, ranges], axis=-1) / self._steps
        self.in_view = fan.holds(degrees, ranges)

    def _add_air_gap(self, fan: Fan) -> None:
        """Let the beams at one end of the array show only the rings of the probe's own lens."""
        rng = self._rng
        from_end = fan.opening / 2 + rng.choice([-1, 1]) * self._degrees
        in_gas = inside(from_end - fan.opening * rng.uniform(0.05, 0.25), softness=3)[:, None]
        rings = (0.5 + 0.5 * np.cos(self._ranges * rng.uniform(1.5, 3.5))) ** 3
        rings *= rng.uniform(0, 20) * np.exp(-self._ranges / rng.uniform(3, 12))
        self._gain_db = self._gain_db - rng.uniform(8, 25) * in_gas
        self._reverberation = self._reverberation + in_gas * rings

    def image(self, anatomy: Anatomy, cut: Cut, needles: Needles | None = None) -> Image:
        """Return the 8-bit image of one plane, which is black outside the fan.

        The gain is set on the first one.
        """
        points = cut.in_patient(self._beam_points)
        tissue = anatomy.tissue(points)
        if needles:
            of_metal, loss = needles.echoes(points, self._coarse_sample_mm)
            tissue.echo = 10 * np.log10(10 ** (tissue.echo / 10) + of_metal)
            tissue.loss += loss
        power = self._mean_power(tissue, along=cut.origin[0])
        power = power.repeat(_COARSENESS, axis=0).repeat(_COARSENESS, axis=1)

        speckle = self._draw_speckle(power.shape)
        power *= (speckle + 1e-6) ** self._speckle_exponent
        # The noise reuses the speckle with its beams reversed, which saves drawing a second one.
        power += self._noise * (1 + self._noise_contrast * (speckle[::-1] - 1))
        power = ndimage.gaussian_filter(power, self._smoothing_sigmas, truncate=_TRUNCATE_SIGMAS)
        if self._sliders is None:
            self._sliders = self._set_sliders(power)
        power *= self._sliders

        power_db = 10 * np.log10(power)
        brightness = np.clip(self._gland_brightness + power_db / self._dynamic_range_db, 0, 1)
        grey = sample(brightness**self._gamma, self._polar_indices)
        return np.rint(255 * grey * self.in_view).astype(np.uint8)

    def _set_sliders(self, power: Array) -> Array:
        """Return the gain (samples,) with which an operator partly evens out the first image."""
        level_db = 10 * np.log10(power[:: len(power) // _LEVELLED_BEAMS + 1]).mean(axis=0)
        level_db = ndimage.gaussian_filter1d(level_db, _SLIDER_MM / self._steps[1])
        wanted_db = (_LEVEL_DB - level_db).clip(-_MOST_SLIDING_DB / 3, _MOST_SLIDING_DB)
        return (10 ** (self._levelling * wanted_db / 10)).astype(np.float32)

    def _mean_power(self, tissue: Tissue, along: float) -> Array:
        """Return the received power (beams, samples) on the coarse grid, without speckle."""
        scattered = 10 ** (tissue.echo / 10)
        impedance_slope = np.gradient(tissue.impedance, self._coarse_sample_mm, axis=1)
        reflected = self._reflectivity * impedance_slope**2
        net_gain_db = self._gain_db - self._attenuation_db(tissue, along)
        power = (scattered + reflected) * 10 ** (net_gain_db / 10)
        return (power + self._reverberation).astype(np.float32)

    def _attenuation_db(self, tissue: Tissue, along: float) -> Array:
        """Return the loss (beams, samples) on the way to each sample, by tissue and shadows."""
        lost_db = self._coarse_sample_mm * np.cumsum(tissue.loss, axis=1)
        lost_db = ndimage.gaussian_filter1d(lost_db, sigma=0.7, axis=0)
        for shadow in self._shadows:
            in_slice = float(sheet(np.asarray(along - shadow.along_mm), _SHADOW_LENGTH_MM))
            in_beam = sheet(self._degrees - shadow.angle_degrees, shadow.width_degrees) * in_slice
            past_start = inside(shadow.start_mm - self._ranges, softness=1)
            lost_db += shadow.loss_db * np.outer(in_beam, past_start)
        return lost_db

    def _draw_speckle(self, shape: tuple[int, ...]) -> Array:
        """Return speckle of mean 1: the power of complex white noise, blurred by the pulse."""
        scatterers = self._rng.standard_normal((2, *shape), dtype=np.float32)
        amplitudes = ndimage.gaussian_filter(
            scatterers, self._pulse_sigmas, axes=(1, 2), truncate=_TRUNCATE_SIGMAS
        )
        speckle = (amplitudes**2).sum(axis=0)
        return speckle / speckle.mean()


def pixel_size(points: MmPoints) -> float:
    """Return the spacing in mm of a square grid of `points` (rows, columns, 2)."""
    return np.abs(points[0, 1] - points[0, 0]).max()


def _coarse_positions(extent: float, step: float) -> Array:
    """Return the middle of each coarse cell, on an axis whose fine samples lie `step` apart."""
    return np.arange(0.5, extent / step + _SPARE_SAMPLES, _COARSENESS, dtype=np.float32) * step


def _draw_gain(sampler: Sampler, fan: Fan, degrees: Array, ranges: Array) -> Array:
    """Return the gain (beams, samples) in dB, with what is left of soft tissue's attenuation."""
    sliders_db = [sampler.within(-3, 3) for _ in _TGC_RANGES_MM]
    slope_db_per_mm = sampler.within(-0.08, 0.35, clear=0.1)
    focus_db = sampler.within(-3, 8, clear=0)
    focal_zone_mm = sampler.within(8, 25)
    if sampler.is_micro:  # the near field is dim, and the gain gives out in the far field
        focus_db = sampler.within(-9, 1)
        focal_zone_mm = sampler.within(4, 15)
    edge_loss_db = sampler.within(-7, 14, clear=0) * (0.4 if isinstance(fan, Strip) else 1)

    compensation_db = np.interp(ranges, _TGC_RANGES_MM, sliders_db)
    gain_db = (compensation_db - slope_db_per_mm * (ranges - _SLOPE_PIVOT_MM)).astype(np.float32)
    gain_db += focus_db * sheet(ranges, focal_zone_mm)
    if sampler.is_micro:
        gain_db -= sampler.within(0, 0.9) * np.maximum(ranges - sampler.within(22, 45), 0)
    towards_edge = np.abs(2 * degrees[:, None] / fan.opening)  # 0 in the middle, 1 at the edges
    gain_db = gain_db - edge_loss_db * towards_edge**3
    if sampler.happens(_STREAKED_SHARE):
        streaks = sampler.rng.normal(size=(len(degrees), 1))
        streaks = ndimage.gaussian_filter1d(streaks, sampler.within(0.5, 2.5), axis=0)
        gain_db += sampler.within(0.5, 2.2) * streaks / streaks.std()
    return gain_db


def _draw_shadows(sampler: Sampler, fan: Fan) -> list[_Shadow]:
    rng = sampler.rng
    mean_count = 0.5 + 1.5 * sampler.difficulty + 2 * sampler.is_micro
    count = rng.poisson(mean_count)
    darkest_db = sampler.within(8, 22, clear=8)
    return [
        _Shadow(
            angle_degrees=rng.uniform(-fan.opening / 2, fan.opening / 2),
            width_degrees=rng.uniform(1.2, 9),
            loss_db=rng.uniform(3, darkest_db),
            start_mm=rng.uniform(-10, 35),
            along_mm=rng.uniform(-20, 20),
        )
        for _ in range(count)
    ]


def _draw_reverberation(sampler: Sampler, ranges: Array) -> Array:
    """Return the power (samples,) of the bright line at the probe's surface, and of its rings."""
    ring_radians_per_mm = sampler.within(1.5, 4)
    line_power = 10 ** sampler.within(0.8, 2)
    if sampler.happens(_DIM_PROBE_SHARE) or sampler.is_micro:
        line_power = 10 ** sampler.within(-2, 0.5)
    line_width_mm = sampler.within(0.7, 1.2)
    power = line_power * sheet(ranges, line_width_mm)
    if sampler.happens(_RINGING_SHARE) and not sampler.is_micro:
        decay_mm = sampler.within(0.6, 2)
        rings = 0.5 + 0.5 * np.cos(ranges * ring_radians_per_mm)
        power += _RINGING_POWER * rings**3 * np.exp(-ranges / decay_mm)
    return power


def _draw_noise(sampler: Sampler, ranges: Array) -> Array:
    """Return the power (samples,) of the electronic noise, which rises with the range."""
    log_power = sampler.within(-3, -0.8, clear=-2.2)
    log_power_per_mm = sampler.within(0, 0.02, clear=0)
    if sampler.happens(_HIGH_GAIN_SHARE):
        log_power = sampler.within(-1.1, -0.5)
        log_power_per_mm = sampler.within(0, 0.008)
    return 10 ** (log_power + log_power_per_mm * (ranges - _NOISE_PIVOT_MM))
