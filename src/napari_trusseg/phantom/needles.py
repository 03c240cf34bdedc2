"""Needles in the patient: an implant's, through a template, or one for a biopsy."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from napari_trusseg.numerics.arrays import Array, MmPoints
from napari_trusseg.phantom.fans import Cut
from napari_trusseg.phantom.solids import sheet

_TEMPLATE_MM = 5  # between the holes
_MOST_NEEDLES = 20
_LENGTH_MM = 100


@dataclass(frozen=True, eq=False)
class Needles:
    """Parallel needles, and how they show.

    Attributes
    ----------
    tips : (n, 3) array
    direction : (3,) array
        The unit vector from a tip along its shaft.
    power : float
        Of the echo, relative to the gland's.
    tail_mm : float
        The length of the comet tail, in which the sound rings on inside a needle.
    shadow_db : float
        The loss behind one.
    """

    tips: MmPoints
    direction: Array
    power: float
    tail_mm: float
    shadow_db: float

    @classmethod
    def of_implant(cls, rng: np.random.Generator, centre: Array, radii: Array) -> "Needles":
        """Draw needles along the probe to the base, most of them near the gland's surface."""
        count = rng.integers(2, _MOST_NEEDLES + 1)
        angles = rng.uniform(0, 2 * np.pi, count)
        ring = np.column_stack([np.cos(angles), np.sin(angles)])
        places = centre[1:] + ring * radii[1:] * rng.triangular(0.2, 0.85, 1.05, (count, 1))
        places = _TEMPLATE_MM * np.rint(places / _TEMPLATE_MM) + rng.normal(0, 0.7, (count, 2))
        tips = np.insert(places, 0, radii[0] * rng.uniform(0.4, 1.1, count), axis=1)
        return cls._looking(rng, tips, np.array([-1.0, 0, 0]), longest_tail_mm=9)

    @classmethod
    def of_biopsy(cls, rng: np.random.Generator, cut: Cut, gland_depth: float) -> "Needles":
        """Draw one needle that runs from beside the probe into the gland, within the view."""
        entry = np.array([0, rng.uniform(-18, 18)])
        tip = np.array([gland_depth * rng.uniform(0.5, 2), rng.normal(0, 10)])
        shaft = (entry - tip) @ cut.axes
        direction = shaft / np.linalg.norm(shaft)
        return cls._looking(rng, cut.in_patient(tip[None]), direction, longest_tail_mm=2)

    @classmethod
    def _looking(
        cls, rng: np.random.Generator, tips: MmPoints, direction: Array, longest_tail_mm: float
    ) -> "Needles":
        power = 10 ** rng.uniform(1.2, 3)
        return cls(tips, direction, power, rng.uniform(0.3, longest_tail_mm), rng.uniform(0, 9))

    def echoes(self, points: MmPoints, sample_mm: float) -> tuple[Array, Array]:
        """Return their power, and their loss in dB/mm, at `points` (beams, samples, 3)."""
        metal = np.zeros(points.shape[:-1], np.float32)
        direction = self.direction.astype(np.float32)
        for tip in self.tips.astype(np.float32):
            offsets = points - tip
            along = (offsets @ direction).clip(0, _LENGTH_MM)
            squared = np.einsum("ijk,ijk->ij", offsets, offsets) - along**2
            metal += sheet(np.sqrt(np.abs(squared)), thickness=0.65)
        fading = np.exp(-sample_mm / self.tail_mm)
        tails = lfilter([0, 0, 0, 0.25], [1, 0, 0, -(fading**3)], metal, axis=1)  # in bands
        return self.power * (metal + tails), self.shadow_db * metal
