"""The internal force: what an outline may become, given a proposal."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from napari_trusseg.deform.loop import PROPOSAL_MM, Proposal
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.shapes.alignment import fit_pose
from napari_trusseg.shapes.distribution import ShapeModel

_SHIFT_MM = 2.0  # how far off a pose tends to be
_STRETCH = 0.06  # the same for its scales, tilt and shear
_BULGE_MM = 1.5  # detail that a few training shapes cannot show
_BULGE_WIDTH_MM = 8.0


@dataclass(frozen=True, eq=False)
class ShapePrior:
    """A Gaussian over outlines, centred on `start` (vertex, ndim).

    Attributes
    ----------
    each_axis : (vertex, vertex) array
        The covariance of movements along any one axis.
    modes : (mode, vertex, ndim) array
        Further movements of the whole outline, each of one deviation.
    """

    start: Array
    each_axis: Array
    modes: Array

    @classmethod
    def around(
        cls, start: Array, shapes: ShapeModel, bulge_width: float = _BULGE_WIDTH_MM
    ) -> "ShapePrior":
        """Allow an affine change of `start`, the model's modes, and small smooth bulges.

        Through the bulges, a vertex carries its neighbours along with Gaussian weights.
        """
        centred = start - start.mean(axis=0)
        exponents = cdist(start, start, "sqeuclidean").astype(np.float32) / (-2 * bulge_width**2)
        each_axis = _STRETCH**2 * centred @ centred.T
        each_axis += _SHIFT_MM**2 + _BULGE_MM**2 * np.exp(exponents)
        return cls(start, each_axis, shapes.modes @ fit_pose(shapes.mean, start).linear.T)

    def refit(self, proposal: Proposal) -> Array:
        """Return the most probable outline. Only distance along a target's normal counts."""
        indices = proposal.indices
        directions = proposal.normals * proposal.certainty[:, None] / PROPOSAL_MM
        of_modes = np.einsum("mnd,nd->nm", self.modes[:, indices], directions)
        reach = self.each_axis[indices]
        expected = reach[:, indices] * (directions @ directions.T) + of_modes @ of_modes.T
        misses = ((proposal.targets - self.start[indices]) * directions).sum(axis=1)
        weights = np.linalg.solve(expected + np.eye(len(indices)), misses)
        moved = reach.T @ (weights[:, None] * directions)
        return self.start + moved + np.tensordot(weights @ of_modes, self.modes, axes=1)

    def refit_affine(self, proposal: Proposal) -> Array:
        """Return `start` shifted, turned and stretched onto the targets (Vafaie, Eq. 3.24)."""
        return fit_pose(self.start[proposal.indices], proposal.targets).apply(self.start)
