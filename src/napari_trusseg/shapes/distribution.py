"""The point distribution model (Vafaie, 3.1.4), for vertices in any number of dimensions."""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.numerics.arrays import Array
from napari_trusseg.shapes.alignment import fit_pose

_EXPLAINED_VARIANCE = 0.98  # the rest is mostly the unsteadiness of the drawing hand


@dataclass(frozen=True, eq=False)
class ShapeModel:
    """A mean shape and the ways in which aligned shapes differ from it.

    Attributes
    ----------
    mean : (vertex, ndim) array
        In mm, with the mid-posterior vertex at the origin.
    modes : (mode, vertex, ndim) array
        One standard deviation along each principal component, largest first.
    """

    mean: Array
    modes: Array

    def instance(self, deviations: Array) -> Array:
        """Return the shape that lies `deviations` (k,) along the first k modes."""
        return self.mean + np.tensordot(deviations, self.modes[: len(deviations)], axes=1)


def learn_shape_model(shapes: Array, mid_posterior: int = 0) -> ShapeModel:
    """Align `shapes` (case, vertex, ndim), whose vertices correspond, and take their PCA."""
    reference = mean = shapes.mean(axis=0)
    for _ in range(4):
        aligned = np.array([fit_pose(mean, shape).undo(shape) for shape in shapes])
        # Generalised Procrustes analysis leaves the mean's pose free. Keep the cases' average.
        aligned = np.array([*map(fit_pose(aligned.mean(axis=0), reference).apply, aligned)])
        mean = aligned.mean(axis=0)

    differences = (aligned - mean).reshape(len(shapes), -1)
    _, singular, components = np.linalg.svd(differences, full_matrices=False)
    explained = np.cumsum(singular**2)
    count = 1 + int(np.searchsorted(explained, _EXPLAINED_VARIANCE * explained[-1]))
    modes = components[:count] * singular[:count, None] / np.sqrt(max(len(shapes) - 1, 1))
    return ShapeModel(mean - mean[mid_posterior], modes.reshape(count, *mean.shape))
