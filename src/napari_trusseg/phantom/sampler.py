"""The simulator's random choices."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import ndimage

from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.sampling import sample

_NOISE_SIDE, _NOISE_GRAIN = 64, 1.5


@dataclass(frozen=True)
class Sampler:
    """Draws from `rng` that stray from a textbook scan by a `difficulty` from 0 to 1."""

    rng: np.random.Generator
    difficulty: float

    def within(self, low: float, high: float, clear: float | None = None) -> float:
        """Draw from a range, which narrows to the value of a `clear` scan, or to its middle."""
        clear = (low + high) / 2 if clear is None else clear
        return clear + self.difficulty * (self.rng.uniform(low, high) - clear)

    def happens(self, share: float) -> bool:
        """Tell whether a nuisance is there that `share` of the hardest scans have."""
        return self.rng.random() < share * self.difficulty

    def texture(self, low_mm: float, high_mm: float) -> "Texture":
        """Draw a texture whose grain lies in this range."""
        return Texture(self.rng.uniform(low_mm, high_mm), self.rng.uniform(0, _NOISE_SIDE, 3))


@dataclass(frozen=True, eq=False)
class Texture:
    """Smooth noise of deviation 1."""

    grain_mm: float
    offset: Array

    def at(self, points: Array) -> Array:
        """Read it at `points` (..., 3) in mm."""
        places = points * (_NOISE_GRAIN / self.grain_mm / _NOISE_SIDE) + self.offset
        return sample(_noise(), (places - np.floor(places)) * _NOISE_SIDE)


@cache
def _noise() -> Array:
    white = np.random.default_rng(0).normal(size=(_NOISE_SIDE,) * 3)
    noise = ndimage.gaussian_filter(white, _NOISE_GRAIN, mode="wrap")
    return np.pad(noise / noise.std(), (0, 1), "wrap").astype(np.float32)
