"""Equal stretches of a corresponding contour. Sector 0 is centred on mid-posterior."""

import numpy as np

from napari_trusseg.numerics.arrays import Array

VERTICES = 64
"""Vertices of a contour, which puts them about 2 mm apart."""


def sector_of_vertices(sectors: int) -> Array:
    """Return the sector (VERTICES,) that each vertex belongs to."""
    return np.argmax(sector_shares(sectors), axis=1)


def sector_shares(sectors: int) -> Array:
    """Return weights (VERTICES, sectors) that blend linearly from one sector to the next."""
    offsets = np.arange(VERTICES)[:, None] * sectors / VERTICES - np.arange(sectors)
    return np.maximum(1 - np.abs((offsets + sectors / 2) % sectors - sectors / 2), 0)
