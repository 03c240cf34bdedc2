"""Equal stretches of a corresponding contour. Sector 0 is centred on the mid-posterior vertex."""

import numpy as np

from napari_trusseg.numerics.arrays import Array

VERTICES = 64
"""The number of vertices of a contour. On a gland they lie about 2 mm apart."""


def sector_of_vertices(sectors: int) -> Array:
    """Return the sector (VERTICES,) that each vertex belongs to."""
    return np.argmax(sector_shares(sectors), axis=1)


def sector_shares(sectors: int) -> Array:
    """Return weights (VERTICES, sectors) that blend linearly from one sector to the next."""
    # Positions and distances are counted in sectors. A distance goes the shorter way round.
    positions = np.arange(VERTICES)[:, None] * sectors / VERTICES
    offsets = positions - np.arange(sectors)
    distances = np.abs((offsets + sectors / 2) % sectors - sectors / 2)
    return np.maximum(1 - distances, 0)
