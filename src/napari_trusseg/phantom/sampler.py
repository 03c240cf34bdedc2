"""The simulator's random choices.

All of them come from one generator. Adding, removing or reordering a draw anywhere in the simulator
therefore changes the phantom that each seed gives.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import ndimage

from napari_trusseg.numerics.arrays import Array, Image
from napari_trusseg.numerics.sampling import sample

# Every texture is read from one periodic cube of smooth noise, at its own scale and offset.
_CUBE_SIDE_VOXELS = 64
_CUBE_GRAIN_VOXELS = 1.5  # the sigma of the Gaussian that smooths the noise


@dataclass(frozen=True)
class Sampler:
    """Draws values from `rng` that depart from a textbook scan by a `difficulty` from 0 to 1.

    Micro-ultrasound, at 29 MHz, has ranges of its own for much of how tissue looks.
    """

    rng: np.random.Generator
    difficulty: float
    is_micro: bool = False

    def within(self, low: float, high: float, clear: float | None = None) -> float:
        """Draw uniformly from a range that narrows as the difficulty falls.

        At difficulty 1 it runs from `low` to `high`. At difficulty 0 it holds only `clear`, the
        value in a textbook scan, which is by default the middle of the range.
        """
        if clear is None:
            clear = (low + high) / 2
        return clear + self.difficulty * (self.rng.uniform(low, high) - clear)

    def happens(self, share: float) -> bool:
        """Draw whether this scan has a feature that a `share` of scans have at difficulty 1."""
        return self.rng.random() < share * self.difficulty

    def texture(self, low_mm: float, high_mm: float) -> "Texture":
        """Draw a texture whose grain size lies in this range."""
        grain_mm = self.rng.uniform(low_mm, high_mm)
        offset = self.rng.uniform(0, _CUBE_SIDE_VOXELS, size=3)
        return Texture(grain_mm, offset)


@dataclass(frozen=True, eq=False)
class Texture:
    """Smooth 3D noise with a mean near 0 and a standard deviation near 1."""

    grain_mm: float
    offset: Array

    def at(self, points: Array) -> Array:
        """Return the noise at `points` (..., 3) in mm."""
        periods_per_mm = _CUBE_GRAIN_VOXELS / self.grain_mm / _CUBE_SIDE_VOXELS
        periods = points * periods_per_mm + self.offset
        voxels = (periods - np.floor(periods)) * _CUBE_SIDE_VOXELS
        return sample(_noise_cube(), voxels)


@cache
def _noise_cube() -> Image:
    """Return the cube. Its first faces are repeated at the end, so that it tiles without seams."""
    white = np.random.default_rng(0).normal(size=(_CUBE_SIDE_VOXELS,) * 3)
    noise = ndimage.gaussian_filter(white, _CUBE_GRAIN_VOXELS, mode="wrap")
    return np.pad(noise / noise.std(), (0, 1), mode="wrap").astype(np.float32)
