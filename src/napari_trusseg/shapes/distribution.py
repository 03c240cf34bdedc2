"""The point distribution model (Vafaie, 3.1.4), for vertices in any number of dimensions."""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.numerics.arrays import Array, MmPoints
from napari_trusseg.shapes.alignment import fit_pose

# Share of the variance that the modes keep. The rest is mostly noise from drawing by hand.
_EXPLAINED_VARIANCE = 0.98
_PROCRUSTES_ITERATIONS = 4  # Rounds of aligning the shapes and updating their mean.


@dataclass(frozen=True, eq=False)
class ShapeModel:
    """A mean shape and the modes in which aligned shapes differ from it.

    Attributes
    ----------
    mean : (vertex, ndim) array
        In mm, with the mid-posterior vertex at the origin.
    modes : (mode, vertex, ndim) array
        One standard deviation along each principal component, largest first.
    """

    mean: MmPoints
    modes: Array

    def instance(self, deviations: Array) -> MmPoints:
        """Return the shape at `deviations` (k,) standard deviations along the first k modes."""
        modes = self.modes[: len(deviations)]
        return self.mean + np.tensordot(deviations, modes, axes=1)


def learn_shape_model(shapes: MmPoints, mid_posterior: int = 0) -> ShapeModel:
    """Align `shapes` (case, vertex, ndim), whose vertices correspond, and take their PCA.

    The vertex with the index `mid_posterior` becomes the origin of the mean shape.
    """
    aligned = _align(shapes)
    mean = aligned.mean(axis=0)

    differences = (aligned - mean).reshape(len(shapes), -1)
    _, singular_values, components = np.linalg.svd(differences, full_matrices=False)
    explained = np.cumsum(singular_values**2)
    count = 1 + int(np.searchsorted(explained, _EXPLAINED_VARIANCE * explained[-1]))
    degrees_of_freedom = max(len(shapes) - 1, 1)
    modes = components[:count] * singular_values[:count, None] / np.sqrt(degrees_of_freedom)
    return ShapeModel(mean=mean - mean[mid_posterior], modes=modes.reshape(count, *mean.shape))


def _align(shapes: MmPoints) -> MmPoints:
    """Align `shapes` (case, vertex, ndim) with each other, by generalised Procrustes analysis."""
    unaligned_mean = shapes.mean(axis=0)
    mean = unaligned_mean
    for _ in range(_PROCRUSTES_ITERATIONS):
        aligned = np.array([fit_pose(mean, shape).undo(shape) for shape in shapes])
        # The analysis leaves the pose of the mean free, so we hold it at the cases' average pose.
        to_average_pose = fit_pose(aligned.mean(axis=0), unaligned_mean)
        aligned = np.array([to_average_pose.apply(shape) for shape in aligned])
        mean = aligned.mean(axis=0)
    return aligned
