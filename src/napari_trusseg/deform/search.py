"""The search for the boundary along each vertex's normal. It works on any kind of evidence."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import softmax

from napari_trusseg.deform.loop import PROPOSAL_MM, Proposal
from napari_trusseg.numerics.arrays import Array, MmPoints
from napari_trusseg.numerics.sampling import points_on_lines
from napari_trusseg.probe.frame import ProbeAxes
from napari_trusseg.shapes.outline import outline_of

DRIVING = 162
"""Only this many first vertices search for the boundary. On a surface they lie about 6 mm apart."""

# The samples along a normal, and the prior probability that the boundary is at each of them. The
# positions and the prior's standard deviation are in shares of the search's reach.
_POSITIONS = np.linspace(-1, 1, 33)
_PRIOR_DEVIATION = 0.5
_PRIOR = softmax(-(_POSITIONS**2) / (2 * _PRIOR_DEVIATION**2))

_VARIANCE_FLOOR_MM2 = 0.5  # It is added to every variance, so that no target is too certain.
# A factor on the certainty, by the number of dimensions. Neighbouring vertices share their
# evidence, and a vertex of a surface has more neighbours.
_INDEPENDENCE = {2: 0.7, 3: 0.4}
# Share of its certainty that a vertex loses if it faces along the probe. One slice hardly shows
# whether it is the gland's last, so the taper of the shape prior places the apex and the base.
_AXIAL_CERTAINTY_LOSS = 0.85

_SUPPORT_OFFSETS_MM = np.array([-1.5, 0, 1.5])  # Where, along a normal, the support is sampled.
_SUPPORT_OUTSIDE_SCAN = -9.0  # The log-odds of an outline that has no vertex within the scan.


class Evidence(Protocol):
    """Any source of log-odds that the boundary lies at a point."""

    def at(self, vertices: Array, points: MmPoints) -> Array:
        """Return the log-odds (n, k) at `points` (n, k, ndim).

        Each row of points runs outwards, along the normal of the vertex that `vertices` (n,)
        indexes.
        """


@dataclass(frozen=True, eq=False)
class NormalSearch:
    """A search for the boundary along the normals of an outline.

    Attributes
    ----------
    evidence : Evidence
    frame : ProbeAxes
        It tells which vertices lie within the scan. The others get a certainty of 0.
    reach : float
        How far to search, in mm, both inwards and outwards.
    """

    evidence: Evidence
    frame: ProbeAxes
    reach: float

    def propose(self, vertices: MmPoints) -> Proposal:
        """Propose the expected position of the boundary, for each driving vertex.

        The certainty measures how much the evidence narrows the prior over that position.
        """
        ndim = vertices.shape[1]
        centres = vertices[:DRIVING]
        normals = outline_of(vertices).normals[:DRIVING]
        offsets, variances = self._locate(centres, normals)
        targets = centres + normals * offsets[:, None]

        prior_variance = self.reach**2 * (_PRIOR @ _POSITIONS**2)
        prior_precision = 1 / (prior_variance + _VARIANCE_FLOOR_MM2)
        posterior_precision = 1 / (variances + _VARIANCE_FLOOR_MM2)
        gained_precision = np.maximum(posterior_precision - prior_precision, 0)
        certainty = _INDEPENDENCE[ndim] * PROPOSAL_MM * np.sqrt(gained_precision)
        if ndim == 3:
            certainty *= 1 - _AXIAL_CERTAINTY_LOSS * normals[:, 0] ** 2
        certainty = certainty * self.frame.spans(centres)
        return Proposal(np.arange(len(centres)), targets, normals, certainty)

    def support(self, vertices: MmPoints) -> float:
        """Return the mean log-odds of a boundary at the driving vertices within the scan."""
        within = np.flatnonzero(self.frame.spans(vertices[:DRIVING]))
        if len(within) == 0:
            return _SUPPORT_OUTSIDE_SCAN
        normals = outline_of(vertices).normals[within]
        points = _support_points(vertices[within], normals)
        return float(self.evidence.at(within, points).mean())

    def doubt(self, vertices: MmPoints) -> Array:
        """Return the root mean square distance (n,), in mm, from each vertex to the boundary."""
        offsets, variances = self._locate(vertices, outline_of(vertices).normals)
        return np.sqrt(variances + offsets**2)

    def _locate(self, centres: MmPoints, normals: Array) -> tuple[Array, Array]:
        """Return the posterior mean (n,) and variance (n,) of the boundary's outward offset."""
        offsets = self.reach * _POSITIONS
        points = points_on_lines(centres, normals, offsets)
        log_odds = self.evidence.at(np.arange(len(centres)), points)
        posterior = np.exp(log_odds) * _PRIOR
        posterior /= posterior.sum(axis=1, keepdims=True)
        mean = posterior @ offsets
        variance = np.maximum(posterior @ offsets**2 - mean**2, 0)
        return mean, variance


def strips_round(vertices: MmPoints, reach: float) -> MmPoints:
    """Return the inner and the outer end (n, 2, ndim) of each line that a search follows."""
    centres = vertices[:DRIVING]
    outwards = reach * outline_of(vertices).normals[:DRIVING]
    return np.stack([centres - outwards, centres + outwards], axis=1)


def support(evidence: Evidence, outlines: MmPoints, normals: Array) -> Array:
    """Return the mean log-odds (n,) of a boundary under each of `outlines` (n, vertex, ndim).

    All the outlines use the same `normals` (vertex, ndim).
    """
    indices = np.tile(np.arange(len(normals)), len(outlines))
    points = _support_points(outlines, normals).reshape(len(indices), len(_SUPPORT_OFFSETS_MM), -1)
    log_odds = evidence.at(indices, points)
    return log_odds.reshape(len(outlines), -1).mean(axis=1)


def _support_points(vertices: MmPoints, normals: Array) -> MmPoints:
    """Return points (..., 3, ndim) just inside, on and just outside the outline at each vertex."""
    return vertices[..., None, :] + normals[:, None] * _SUPPORT_OFFSETS_MM[:, None]
