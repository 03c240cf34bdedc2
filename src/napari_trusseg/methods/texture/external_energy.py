"""The external energy of a vertex: Zhan and Shen (2003), section 2.3, Eq. 5 and Fig. 4.

The energy judges the classified tissue in a sphere around the vertex. T_Sum is 0 if half of the
sphere is prostate. T_Dist is 0 if the centres of the two classes lie equally far from the vertex.

There are two departures from the paper:

- The paper splits the voxels into two classes at the probability 0.5, which leaves T_Dist
  undefined in a sphere of one class. Here a voxel belongs to each class by its probability.
- Both terms are also 0 on a boundary that faces the wrong way, and where the SVM cannot decide.
  A third value, the contrast, tells those places from a true boundary.
"""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.numerics.arrays import Array, MmPoints
from napari_trusseg.numerics.sampling import Raster, grid_points
from napari_trusseg.numerics.threads import in_parallel

_CHUNK = 64  # vertices in each task of the threads

# The sphere is sampled at the 33 points of a 5 x 5 x 5 grid that lie in it. `_SPHERE` holds their
# offsets from the vertex, in units of the radius R.
_CUBE = grid_points((5, 5, 5)).reshape(-1, 3) - 2
_SPHERE = _CUBE[np.linalg.norm(_CUBE, axis=1) <= 2] / 2
_PERFECT_CONTRAST = np.abs(_SPHERE[:, 0]).mean()  # of a sharp, flat boundary, before scaling to 1


@dataclass(frozen=True, eq=False)
class ExternalEnergy:
    """The unweighted terms of the external energy, at each candidate place of some vertices.

    Attributes
    ----------
    t_sum, t_dist : (n, k) arrays
        T_Sum and T_Dist of Eq. 5.
    contrast : (n, k) array
        About 1 if the inner half of the sphere is prostate and the outer half is not, about -1
        for the reverse, and 0 if the halves are alike.
    """

    t_sum: Array
    t_dist: Array
    contrast: Array


def external_energy(
    excess: Raster, points: MmPoints, normals: Array, radius: float
) -> ExternalEnergy:
    """Evaluate k candidate `points` (n, k, 3) for each of n vertices with outward `normals` (n, 3).

    `excess` is the probability of prostate minus 0.5, and `radius` is R of Eq. 5, in mm.
    """

    def probability_in_spheres(centres: MmPoints) -> Array:
        return 0.5 + excess.at(centres[:, :, None] + radius * _SPHERE)

    chunks = np.array_split(points, 1 + len(points) // _CHUNK)
    probability = np.vstack(in_parallel(probability_in_spheres, chunks))  # (n, k, sample)

    prostate_share = probability.mean(axis=-1)
    t_sum = (prostate_share - 0.5) ** 2

    # A class's centre is its first moment over its share. The sphere is symmetric, so the two
    # classes have opposite moments. Lengths are in units of R, so T_Dist needs no division by R^2.
    moment = probability @ _SPHERE / len(_SPHERE)
    moment_length = np.linalg.norm(moment, axis=-1)
    prostate_distance = moment_length / (prostate_share + 1e-6)
    other_distance = moment_length / (1 - prostate_share + 1e-6)
    t_dist = (prostate_distance - other_distance) ** 2

    contrast = -2 * np.einsum("nkd,nd->nk", moment, normals) / _PERFECT_CONTRAST
    return ExternalEnergy(t_sum, t_dist, contrast)
