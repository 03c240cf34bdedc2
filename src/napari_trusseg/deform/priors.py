"""The internal force of the deformation: it fits a plausible outline to the proposed targets."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_trusseg.deform.loop import PROPOSAL_MM, Proposal
from napari_trusseg.numerics.arrays import Array, MmPoints
from napari_trusseg.shapes.alignment import centre_of, fit_pose
from napari_trusseg.shapes.distribution import ShapeModel

# Standard deviations of the error of an initial pose.
_SHIFT_MM = 2.0  # Of its translation.
_STRETCH = 0.06  # Of its scales, tilt and shear, in mm for each mm from the outline's centre.

# Smooth local bulges allow for detail that a few training shapes cannot show.
_BULGE_MM = 1.5  # Standard deviation of their height.
_BULGE_WIDTH_MM = 8.0  # Sigma of the Gaussian with which a vertex moves its neighbours.


@dataclass(frozen=True, eq=False)
class Movements:
    """Random movements of `vertices` (vertex, ndim): a shift, a stretch, and small smooth bulges.

    Through the bulges, a vertex moves its neighbours within about `bulge_width` mm with it.
    `freedom` is a factor on every standard deviation.
    """

    vertices: MmPoints
    bulge_width: float
    freedom: float = 1.0

    def covariance(self, indices: Array) -> Array:
        """Return that (index, vertex) of some vertices with all, in mm², along any one axis."""
        centred = self._centred
        products = centred[indices] @ centred.T
        halves = (centred**2).sum(axis=1) / 2
        # Minus half the squared distance is a product, less the halves of both squares.
        bulges = products - halves
        bulges -= halves[indices, None]
        bulges /= self.bulge_width**2
        covariance = np.exp(bulges.astype(np.float32)) * (_BULGE_MM * self.freedom) ** 2
        products *= (_STRETCH * self.freedom) ** 2
        products += (_SHIFT_MM * self.freedom) ** 2
        products += covariance
        return products

    @cached_property
    def _centred(self) -> MmPoints:
        return self.vertices - centre_of(self.vertices)


@dataclass(frozen=True, eq=False)
class ShapePrior:
    """A Gaussian distribution over outlines.

    Attributes
    ----------
    start : (vertex, ndim) array
        The mean of the distribution, which is the outline that the deformation starts from.
    movements : Movements
    modes : (mode, vertex, ndim) array
        Further independent movements of the whole outline, each of one standard deviation.
    """

    start: MmPoints
    movements: Movements
    modes: Array

    @classmethod
    def around(
        cls, start: MmPoints, shapes: ShapeModel, bulge_width: float = _BULGE_WIDTH_MM
    ) -> "ShapePrior":
        """Allow the `Movements` of `start`, and the modes of `shapes`."""
        pose = fit_pose(shapes.mean, start)
        modes = shapes.modes.reshape(-1, start.shape[1]) @ pose.linear.T
        return cls(start, Movements(start, bulge_width), modes.reshape(shapes.modes.shape))

    def refit(self, proposal: Proposal) -> MmPoints:
        """Return the most probable outline (vertex, ndim), given the proposal.

        This is Gaussian process regression. Each target measures how far its vertex has moved
        along the target's normal, so the vertices are free to slide along the boundary.
        """
        indices = proposal.indices
        # Dividing each measurement by its standard error gives its noise a variance of 1.
        directions = proposal.normals * (proposal.certainty / PROPOSAL_MM)[:, None]
        measured = ((proposal.targets - self.start[indices]) * directions).sum(axis=1)

        # The covariance that the prior predicts for the measurements has one term for each part.
        cross_covariance = self.movements.covariance(indices)
        mode_responses = np.einsum("mnd,nd->nm", self.modes.take(indices, axis=1), directions)
        covariance = cross_covariance.take(indices, axis=1) * (directions @ directions.T)
        covariance += mode_responses @ mode_responses.T
        covariance.flat[:: len(indices) + 1] += 1  # the noise, on the diagonal
        weights = np.linalg.solve(covariance, measured)

        along_axes = cross_covariance.T @ (weights[:, None] * directions)
        along_modes = weights @ mode_responses @ self.modes.reshape(-1, self.start.size)
        return self.start + along_axes + along_modes.reshape(self.start.shape)

    def refit_affine(self, proposal: Proposal) -> MmPoints:
        """Return `start` translated, rotated and scaled onto the targets (Vafaie, Eq. 3.24)."""
        pose = fit_pose(self.start[proposal.indices], proposal.targets)
        return pose.apply(self.start)
