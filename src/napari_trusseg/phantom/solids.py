"""The building blocks of the anatomy. Points are (along, depth, lateral) in mm.

A structure is described by its signed distance, which is negative inside it and positive outside.
`inside` and `sheet` turn that distance into the share of each point that the structure fills.
"""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.numerics.arrays import Array, Mask

FLUID_DB = -32.0
"""The echo of clear fluid, relative to the gland's."""

TINY = 1e-6
"""Added to a length so that nothing is divided by zero at the centre of a solid."""

_LARGEST_EXPONENT = 30  # exp(-30) is as good as zero, and still far from an underflow of float32


@dataclass(frozen=True, eq=False)
class Blob:
    """An ellipsoid whose axes are parallel to the coordinate axes."""

    centre: Array
    radii: Array

    def distance(self, points: Array) -> Array:
        """Return the approximate signed distance in mm of `points` (..., 3) from the surface."""
        scaled = (points - np.float32(self.centre)) / np.float32(self.radii)
        radius = length(scaled) + TINY
        # To first order, the distance is (radius - 1) over the length of the radius's gradient.
        return (radius - 1) * radius / (length(scaled / np.float32(self.radii)) + TINY)


@dataclass(eq=False)
class Tissue:
    """The acoustic properties at some points.

    Attributes
    ----------
    echo : array
        Diffuse scattering, in dB relative to the gland's.
    impedance : array
        Acoustic impedance, in arbitrary units. Only its change along a beam reflects sound, so an
        interface is visible only where it faces the probe.
    loss : array
        Attenuation in addition to that of soft tissue, in dB/mm.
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
        """Replace a `share`, from 0 to 1, of the tissue at each point by another tissue."""
        self.echo += share * (echo - self.echo)
        self.impedance += share * (impedance - self.impedance)
        self.loss += share * (loss - self.loss)

    def fill_at(self, where: Mask, share: Array, other: "Tissue") -> None:
        """Do `fill` only `where` it is true. `share` and `other` hold just those points."""
        part = Tissue(self.echo[where], self.impedance[where], self.loss[where])
        part.fill(share, other.echo, other.impedance, other.loss)
        self.echo[where] = part.echo
        self.impedance[where] = part.impedance
        self.loss[where] = part.loss


def inside(distance: Array, softness: float = 0.4) -> Array:
    """Return 1 where `distance` is negative and 0 where it is positive, with a smooth step.

    `softness` is the width of the step, in the unit of `distance`.
    """
    return 0.5 - 0.5 * np.tanh(distance / (2 * softness))


def sheet(distance: Array, thickness: float) -> Array:
    """Return a Gaussian that is 1 where `distance` is 0, and 1 / e at `thickness` from there."""
    return np.exp(-np.minimum((distance / thickness) ** 2, _LARGEST_EXPONENT))


def length(vectors: Array) -> Array:
    """Return the length of `vectors` (..., 3)."""
    return np.sqrt(vectors[..., 0] ** 2 + vectors[..., 1] ** 2 + vectors[..., 2] ** 2)
