"""The external energy of a vertex, from the tissue in a sphere around it (Zhan and Shen, Eq. 5)."""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.sampling import Raster, grid_points
from napari_trusseg.numerics.threads import in_parallel

_CHUNK = 64  # vertices
_CUBE = grid_points((5, 5, 5)).reshape(-1, 3) - 2
_BALL = _CUBE[np.linalg.norm(_CUBE, axis=1) <= 2] / 2
_PERFECT_CONTRAST = np.abs(_BALL[:, 0]).mean()


@dataclass(frozen=True, eq=False)
class ExternalEnergy:
    """The two terms of the energy, and the `contrast` of the sphere's halves.

    Both terms are 0 on a boundary that faces either way, and also where the classifier cannot
    decide. The contrast tells those apart: it is 1 with gland inside and other tissue outside.
    """

    t_sum: Array
    t_dist: Array
    contrast: Array


def external_energy(excess: Raster, points: Array, normals: Array, radius: float) -> ExternalEnergy:
    """Evaluate `points` (n, k, 3), given `normals` (n, 3) and the probability's `excess` over 0.5.

    A voxel belongs to each class by its probability, so neither class ever lacks a centre.
    """
    parts = np.array_split(points, 1 + len(points) // _CHUNK)
    gland = np.vstack(in_parallel(lambda p: 0.5 + excess.at(p[:, :, None] + radius * _BALL), parts))
    share, moment = gland.mean(axis=-1), gland @ _BALL / len(_BALL)
    # The ball is symmetric, so the other class has the opposite moment.
    size = np.linalg.norm(moment, axis=-1)
    t_dist = (size / (share + 1e-6) - size / (1 - share + 1e-6)) ** 2
    contrast = -2 * np.einsum("nkd,nd->nk", moment, normals) / _PERFECT_CONTRAST
    return ExternalEnergy((share - 0.5) ** 2, t_dist, contrast)
