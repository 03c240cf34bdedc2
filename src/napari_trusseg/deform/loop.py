"""The deformation loop. It sees only vertices, so it serves contours and surfaces alike."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from napari_trusseg.numerics.arrays import Array

PROPOSAL_MM = 4.0
"""The error of a target whose certainty is 1."""

_CONVERGED_MM = 0.1  # mean movement of a vertex, a fifth of a working pixel


@dataclass(frozen=True, eq=False)
class Proposal:
    """Where a method sees the boundary, for some of an outline's vertices.

    Attributes
    ----------
    indices : (n,) array
        The vertices that were searched from.
    targets, normals : (n, ndim) arrays
        The boundary points, and the directions in which they were searched for.
    certainty : (n,) array
        About 1 for a clear boundary. At 0 the vertex abstains.
    """

    indices: Array
    targets: Array
    normals: Array
    certainty: Array

    def __add__(self, other: "Proposal") -> "Proposal":
        return Proposal(
            *map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True))
        )

    def weighted(self, weights: Array) -> "Proposal":
        """Return the same targets, with their certainty times `weights` (vertex,)."""
        return replace(self, certainty=self.certainty * weights[self.indices])


def deform(
    vertices: Array,
    propose: Callable[[Array], Proposal],
    refit: Callable[[Proposal], Array],
    iterations: int,
) -> Iterator[tuple[Proposal, Array]]:
    """Let the image propose and the shape prior decide, until the outline stops moving.

    Yields each proposal with the vertices that it led to.
    """
    for _ in range(iterations):
        proposal = propose(vertices)
        previous, vertices = vertices, refit(proposal)
        yield proposal, vertices
        if np.linalg.norm(vertices - previous, axis=1).mean() < _CONVERGED_MM:
            return
