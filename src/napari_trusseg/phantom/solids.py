"""What the anatomy is built from. Points are (along, depth, lateral) in mm."""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.numerics.arrays import Array

FLUID_DB = -32.0


@dataclass(frozen=True, eq=False)
class Blob:
    """An ellipsoid with its axes along the coordinates'."""

    centre: Array
    radii: Array

    def distance(self, points: Array) -> Array:
        """Return about how far `points` (..., 3) lie outside, and less than 0 inside."""
        scaled = (points - np.float32(self.centre)) / np.float32(self.radii)
        radius = length(scaled) + 1e-6
        return (radius - 1) * radius / (length(scaled / np.float32(self.radii)) + 1e-6)


@dataclass(eq=False)
class Tissue:
    """What sound meets at some points.

    Attributes
    ----------
    echo : array
        Diffuse scattering, in dB.
    impedance : array
        Its changes along a beam reflect, so an interface shows only where it faces the probe.
    loss : array
        Attenuation beyond that of soft tissue, in dB a mm.
    """

    echo: Array
    impedance: Array
    loss: Array

    def fill(
        self,
        share: Array,
        echo: Array | float,
        impedance: Array | float = 0,
        loss: Array | float = 0,
    ) -> None:
        """Replace `share`, from 0 to 1, of the tissue at each point by another."""
        self.echo += share * (echo - self.echo)
        self.impedance += share * (impedance - self.impedance)
        self.loss += share * (loss - self.loss)


def inside(distance: Array, softness: float = 0.4) -> Array:
    """Return 1 where `distance` is below 0 and 0 above, with a soft step between."""
    return 0.5 - 0.5 * np.tanh(distance / (2 * softness))


def sheet(distance: Array, thickness: float) -> Array:
    """Return 1 where `distance` is 0, falling off to both sides."""
    return np.exp(-np.minimum((distance / thickness) ** 2, 30))


def length(vectors: Array) -> Array:
    """Return the length of `vectors` (..., 3)."""
    return np.sqrt(vectors[..., 0] ** 2 + vectors[..., 1] ** 2 + vectors[..., 2] ** 2)
