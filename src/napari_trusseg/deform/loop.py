"""The deformation loop. It works on vertices alone, so it serves both contours and surfaces."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from napari_trusseg.numerics.arrays import Array, MmPoints

PROPOSAL_MM = 4.0
"""The standard error of a target whose certainty is 1. The error is inverse to the certainty."""

# The loop stops when the vertices move less than this on average. It is a fifth of a working pixel.
_CONVERGED_MM = 0.1


@dataclass(frozen=True, eq=False)
class Proposal:
    """Where a method finds the boundary, for some of an outline's vertices.

    Adding two proposals gives one with the targets of both.

    Attributes
    ----------
    indices : (n,) array
        The vertices from which the method searched.
    targets : (n, ndim) array
        The boundary points that it found.
    normals : (n, ndim) array
        The unit directions in which it searched.
    certainty : (n,) array
        About 1 for a clear boundary. A target whose certainty is 0 has no effect.
    """

    indices: Array
    targets: MmPoints
    normals: Array
    certainty: Array

    def __add__(self, other: "Proposal") -> "Proposal":
        return Proposal(
            indices=np.concatenate([self.indices, other.indices]),
            targets=np.concatenate([self.targets, other.targets]),
            normals=np.concatenate([self.normals, other.normals]),
            certainty=np.concatenate([self.certainty, other.certainty]),
        )

    def weighted(self, weights: Array) -> "Proposal":
        """Return the same targets, with their certainty multiplied by `weights` (vertex,)."""
        return replace(self, certainty=self.certainty * weights[self.indices])


def deform(
    vertices: MmPoints,
    propose: Callable[[MmPoints], Proposal],
    refit: Callable[[Proposal], MmPoints],
    iterations: int,
) -> Iterator[tuple[Proposal, MmPoints]]:
    """Move `vertices` (n, ndim) to the boundary, in at most `iterations` steps.

    In each step, `propose` searches the image for the boundary, and `refit` fits a plausible shape
    to what it found. Yields each proposal with the new vertices, until they stop moving.
    """
    for _ in range(iterations):
        previous = vertices
        proposal = propose(previous)
        vertices = refit(proposal)
        yield proposal, vertices
        movement = np.linalg.norm(vertices - previous, axis=1).mean()
        if movement < _CONVERGED_MM:
            return


def converge(
    vertices: MmPoints,
    propose: Callable[[MmPoints], Proposal],
    refit: Callable[[Proposal], MmPoints],
    iterations: int,
) -> MmPoints:
    """Run `deform` to its end, and return only the last vertices (n, ndim)."""
    last = vertices
    for _, moved in deform(vertices, propose, refit, iterations):
        last = moved
    return last
