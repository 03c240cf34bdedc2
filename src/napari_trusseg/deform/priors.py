"""The internal force of the deformation: it fits a plausible outline to the proposed targets."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from napari_trusseg.deform.loop import PROPOSAL_MM, Proposal
from napari_trusseg.numerics.arrays import Array, MmPoints
from napari_trusseg.shapes.alignment import fit_pose
from napari_trusseg.shapes.distribution import ShapeModel

# Standard deviations of the error of an initial pose.
_SHIFT_MM = 2.0  # Of its translation.
_STRETCH = 0.06  # Of its scales, tilt and shear, in mm for each mm from the outline's centre.

# Smooth local bulges allow for detail that a few training shapes cannot show.
_BULGE_MM = 1.5  # Standard deviation of their height.
_BULGE_WIDTH_MM = 8.0  # Sigma of the Gaussian with which a vertex moves its neighbours.


@dataclass(frozen=True, eq=False)
class ShapePrior:
    """A Gaussian distribution over outlines.

    Attributes
    ----------
    start : (vertex, ndim) array
        The mean of the distribution, which is the outline that the deformation starts from.
    each_axis : (vertex, vertex) array
        The covariance, in mm², of the vertices' movements along any one axis.
    modes : (mode, vertex, ndim) array
        Further independent movements of the whole outline, each of one standard deviation.
    """

    start: MmPoints
    each_axis: Array
    modes: Array

    @classmethod
    def around(
        cls, start: MmPoints, shapes: ShapeModel, bulge_width: float = _BULGE_WIDTH_MM
    ) -> "ShapePrior":
        """Allow an affine change of `start`, the modes of `shapes`, and small smooth bulges.

        Through the bulges, a vertex moves its neighbours within about `bulge_width` mm with it.
        """
        centred = start - start.mean(axis=0)
        squared_distances = cdist(start, start, metric="sqeuclidean").astype(np.float32)
        bulges = _BULGE_MM**2 * np.exp(squared_distances / (-2 * bulge_width**2))
        covariance = _STRETCH**2 * centred @ centred.T
        covariance += _SHIFT_MM**2 + bulges

        pose = fit_pose(shapes.mean, start)
        return cls(start, each_axis=covariance, modes=shapes.modes @ pose.linear.T)

    def refit(self, proposal: Proposal) -> MmPoints:
        """Return the most probable outline (vertex, ndim), given the proposal.

        This is Gaussian process regression. Each target measures how far its vertex has moved
        along the target's normal, so the vertices are free to slide along the boundary.
        """
        indices = proposal.indices
        # Dividing each measurement by its standard error gives its noise a variance of 1.
        directions = proposal.normals * proposal.certainty[:, None] / PROPOSAL_MM
        measured = ((proposal.targets - self.start[indices]) * directions).sum(axis=1)

        # The covariance that the prior predicts for the measurements has one term for each part.
        cross_covariance = self.each_axis[indices]  # (target, vertex)
        mode_responses = np.einsum("mnd,nd->nm", self.modes[:, indices], directions)
        covariance = (
            cross_covariance[:, indices] * (directions @ directions.T)
            + mode_responses @ mode_responses.T
        )
        weights = np.linalg.solve(covariance + np.eye(len(indices)), measured)

        along_axes = cross_covariance.T @ (weights[:, None] * directions)
        along_modes = np.tensordot(weights @ mode_responses, self.modes, axes=1)
        return self.start + along_axes + along_modes

    def refit_affine(self, proposal: Proposal) -> MmPoints:
        """Return `start` translated, rotated and scaled onto the targets (Vafaie, Eq. 3.24)."""
        pose = fit_pose(self.start[proposal.indices], proposal.targets)
        return pose.apply(self.start)
