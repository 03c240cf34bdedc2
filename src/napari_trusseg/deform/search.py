"""Where the boundary lies along each vertex's normal, and how surely, on any kind of evidence."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import softmax

from napari_trusseg.deform.loop import PROPOSAL_MM, Proposal
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.probe.frame import ProbeAxes
from napari_trusseg.shapes.outline import outline_of

DRIVING = 162
"""The most vertices that search. On a surface they lie about 6 mm apart."""

_PLACES = np.linspace(-1, 1, 33)
_EXPECTED = softmax(-2 * _PLACES**2)  # a boundary is expected within half the reach
_NOWHERE = -9.0
_SHARPEST_MM2 = 0.5
_INDEPENDENCE = {2: 0.7, 3: 0.4}  # neighbours share their evidence, and a surface has more
_UNSURE_ENDS = 0.85  # a slice hardly shows whether it is the last, so the taper says more


class Evidence(Protocol):
    """What an image says of the boundary."""

    def at(self, vertices: Array, points: Array) -> Array:
        """Return the log-odds of each of `vertices` (n,) at its outward `points` (n, k, ndim)."""


@dataclass(frozen=True, eq=False)
class NormalSearch:
    """Looks `reach` mm each way. A vertex past the scan's last slice abstains."""

    evidence: Evidence
    frame: ProbeAxes
    reach: float

    def propose(self, vertices: Array) -> Proposal:
        """Propose the boundary, as certain as the evidence makes it over what was expected."""
        centres, normals = vertices[:DRIVING], outline_of(vertices).normals[:DRIVING]
        mean, variance = self._locate(centres, normals)
        before = self.reach**2 * (_EXPECTED @ _PLACES**2) + _SHARPEST_MM2
        gained = np.maximum(1 / (variance + _SHARPEST_MM2) - 1 / before, 0)
        certainty = _INDEPENDENCE[vertices.shape[1]] * PROPOSAL_MM * np.sqrt(gained)
        if vertices.shape[1] == 3:
            certainty *= 1 - _UNSURE_ENDS * normals[:, 0] ** 2
        targets = centres + normals * mean[:, None]
        return Proposal(
            np.arange(len(centres)), targets, normals, certainty * self.frame.spans(centres)
        )

    def strips(self, vertices: Array) -> Array:
        """Return the two ends (n, 2, ndim) of each line that is searched."""
        ends = self.reach * outline_of(vertices).normals[:DRIVING, None] * [[-1], [1]]
        return vertices[:DRIVING, None] + ends

    def support(self, vertices: Array) -> float:
        """Return the mean log-odds of a boundary under the vertices that the scan spans."""
        within = np.flatnonzero(self.frame.spans(vertices[:DRIVING]))
        if len(within) == 0:
            return _NOWHERE
        normals = outline_of(vertices).normals[within]
        return float(self.evidence.at(within, _across(vertices[within], normals)).mean())

    def doubt(self, vertices: Array) -> Array:
        """Return how far, in mm at the root mean square, the boundary lies from each vertex."""
        mean, variance = self._locate(vertices, outline_of(vertices).normals)
        return np.sqrt(variance + mean**2)

    def _locate(self, centres: Array, normals: Array) -> tuple[Array, Array]:
        offsets = self.reach * _PLACES
        points = centres[:, None] + normals[:, None] * offsets[:, None]
        log_odds = self.evidence.at(np.arange(len(centres)), points)
        chances = np.exp(log_odds) * _EXPECTED
        chances /= chances.sum(axis=1, keepdims=True)
        mean = chances @ offsets
        return mean, np.maximum(chances @ offsets**2 - mean**2, 0)


def support(evidence: Evidence, outlines: Array, normals: Array) -> Array:
    """Return the mean log-odds (n,) under `outlines` (n, vertex, ndim), which share `normals`."""
    points = _across(outlines, normals)
    indices = np.tile(np.arange(len(normals)), len(outlines))
    log_odds = evidence.at(indices, points.reshape(len(indices), 3, -1))
    return log_odds.reshape(len(outlines), -1).mean(axis=1)


def _across(vertices: Array, normals: Array) -> Array:
    """Return three points (..., 3, ndim) across the outline at each vertex."""
    return vertices[..., None, :] + normals[:, None] * np.array([[-1.5], [0], [1.5]])
