"""The internal force: what an outline may become, given a proposal and the user's pins."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from napari_trusseg.arrays import Array
from napari_trusseg.deform.loop import Proposal
from napari_trusseg.shapes.alignment import fit_pose
from napari_trusseg.shapes.distribution import ShapeModel

_SHIFT_MM = 2.0  # how far off a pose tends to be
_STRETCH = 0.06  # the same for its scales, tilt and shear
_BULGE_MM = 1.5  # detail that a few training shapes cannot show
_BULGE_WIDTH_MM = 8.0
_DENT_MM = 0.05  # freedom of a single vertex, so that neighbouring pins cannot conflict
_PROPOSAL_MM = 4.0  # error of a target whose certainty is 1


@dataclass(frozen=True, eq=False)
class ShapePrior:
    """A Gaussian over outlines, centred on `start` (vertex, ndim).

    `covariance` is over the flattened vertices.
    """

    start: Array
    covariance: Array

    @classmethod
    def around(
        cls, start: Array, shapes: ShapeModel, bulge_width: float = _BULGE_WIDTH_MM
    ) -> "ShapePrior":
        """Allow an affine change of `start`, the model's modes, and small smooth bulges.

        Through the bulges, a vertex carries its neighbours along with Gaussian weights.
        """
        centred = start - start.mean(axis=0)
        nearness = np.exp(-cdist(start, start, "sqeuclidean") / (2 * bulge_width**2))
        each_axis = (
            _SHIFT_MM**2
            + _STRETCH**2 * centred @ centred.T
            + _BULGE_MM**2 * nearness
            + _DENT_MM**2 * np.eye(len(start))
        )
        modes = (shapes.modes @ fit_pose(shapes.mean, start).linear.T).reshape(-1, start.size)
        return cls(start, np.kron(each_axis, np.eye(start.shape[1])) + modes.T @ modes)

    def refit(self, proposal: Proposal) -> Array:
        """Return the most probable outline. Only distance along a target's normal counts."""
        weighted = proposal.normals * proposal.certainty[:, None] / _PROPOSAL_MM
        return self._given(self.start, proposal.indices, weighted, proposal.targets)

    def refit_affine(self, proposal: Proposal) -> Array:
        """Return `start` shifted, turned and stretched onto the targets (Vafaie, Eq. 3.24)."""
        return fit_pose(self.start[proposal.indices], proposal.targets).apply(self.start)

    def through(self, vertices: Array, pins: Array) -> Array:
        """Bend `vertices` as little as this prior allows to pass through `pins` (n, ndim)."""
        if len(pins) == 0:
            return vertices
        order, nearest = linear_sum_assignment(cdist(pins, vertices, "sqeuclidean"))
        ndim = pins.shape[1]
        exactly = 1e4 * np.tile(np.eye(ndim), (len(order), 1))
        return self._given(
            vertices, nearest.repeat(ndim), exactly, pins[order].repeat(ndim, axis=0)
        )

    def pinned(self, pins: Array) -> "ShapePrior":
        """Return this prior, centred on an outline through `pins`."""
        return replace(self, start=self.through(self.start, pins))

    def _given(self, mean: Array, indices: Array, directions: Array, targets: Array) -> Array:
        """Condition on each ``direction @ (vertex - target)`` being 0, with unit noise."""
        by_vertex = self.covariance.reshape(*mean.shape, mean.size)
        gain = np.einsum("nd,ndk->nk", directions, by_vertex[indices]).reshape(-1, *mean.shape)
        expected = np.einsum("nmd,md->nm", gain[:, indices], directions)
        misses = ((targets - mean[indices]) * directions).sum(axis=1)
        weights = np.linalg.solve(expected + np.eye(len(indices)), misses)
        return mean + np.tensordot(weights, gain, axes=1)
