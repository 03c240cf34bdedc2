"""Bending an outline to what the user said, with any method's evidence in between.

An automatic outline's error is taken for a smooth Gaussian field along its normals, at several
widths. Pins observe that field.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from napari_trusseg.deform.loop import PROPOSAL_MM, Proposal, deform
from napari_trusseg.deform.priors import ShapePrior
from napari_trusseg.deform.search import DRIVING, Evidence, NormalSearch, support
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.shapes.outline import UNIT, outline_of

_ERRORS = ((1.0, 0.15), (1.5, 0.35), (1.2, 0.9))  # deviation in mm, and width in radians
_SLIDE = 0.5  # share of the deformation's freedom that is left, in which vertices move sideways
_PIN_MM = 0.1
_IMAGE_WEIGHT = 2.0  # only the vertices that moved look again, so fewer share their evidence
_PINS_SAY_MM = 10.0  # nearer than this, a pin overrules the image, which led the outline astray
_DENT_MM = 3.0

_GUESS_MM = 4.0  # how far a pin lies from a good guess
_MOST_POINTS = 12
_SUPPORT_WEIGHT = 6.0
_COARSE = 42


@dataclass(frozen=True, eq=False)
class Anchors:
    """What the user said of the boundary, in the probe frame.

    Attributes
    ----------
    pins : (n, ndim) array
        The outline passes through each.
    drawn : (m, ndim) array
        Points of drawn slices, which it passes closely.
    ends : tuple of (way, position)
        How far a surface reaches along the probe, in the direction -1 or +1.
    """

    pins: Array
    drawn: Array
    ends: tuple[tuple[int, float], ...] = ()

    @property
    def points(self) -> Array:
        """The pins and the drawn points."""
        return np.vstack([self.pins, self.drawn])

    def propose(self, vertices: Array) -> Proposal:
        """Send the nearest vertex to each point, and the farthest to each end."""
        targets = self.points
        indices = cdist(targets, vertices, "sqeuclidean").argmin(axis=1)
        errors = np.repeat([_PIN_MM, 5 * _PIN_MM], [len(self.pins), len(self.drawn)])
        proposal = Proposal(
            indices, targets, outline_of(vertices).normals[indices], PROPOSAL_MM / errors
        )
        for way, position in self.ends:
            tip, along = (way * vertices[:, 0]).argmax(axis=0, keepdims=True), np.eye(3)[:1]
            proposal += Proposal(tip, position * along, along, np.array([PROPOSAL_MM / _PIN_MM]))
        return proposal

    def stretched(self, vertices: Array) -> Array:
        """Move a surface's tips to the ends. Its middle stays, and it keeps its taper."""
        vertices = vertices.copy()
        for way, position in self.ends:
            along = way * vertices[:, 0]
            length = max(np.ptp(along) / 2, min(2 * (along.max() - way * position), np.ptp(along)))
            share = (1 + (along - along.max()) / length).clip(0)
            vertices[:, 0] += (position - way * along.max()) * share
        return vertices

    def beside(self, search: NormalSearch, vertices: Array) -> Proposal:
        """Propose the anchors, and what the image shows."""
        return self.propose(vertices) + search.propose(vertices)

    def freedom(self, vertices: Array, width: float) -> Array:
        """Return 0 for a vertex that is held, rising to 1 at about `width` mm from any that is."""
        distances = cdist(vertices, vertices[self.propose(vertices).indices], "sqeuclidean")
        return 1 - np.exp(-distances.min(axis=1) / (2 * width**2))


def bend(prior: ShapePrior, anchors: Anchors, search: NormalSearch) -> Array:
    """Bend the outline of `prior` to `anchors`.

    Vertices that this moves, and that lie away from the anchors, then look at the image again.
    """
    start = prior.start
    fields = _error_fields(start.shape[1])[:, :, None] * outline_of(start).normals
    prior = ShapePrior(
        anchors.stretched(start),
        _SLIDE**2 * prior.each_axis,
        np.vstack([fields, _SLIDE * prior.modes]),
    )
    *_, (_, bent) = deform(prior.start, anchors.propose, prior.refit, 4)

    moved = 1 - np.exp(-((bent - prior.start) ** 2).sum(axis=1))
    listening = moved * anchors.freedom(bent, _PINS_SAY_MM) * _IMAGE_WEIGHT

    def propose(vertices: Array) -> Proposal:
        return anchors.propose(vertices) + search.propose(vertices).weighted(listening)

    *_, (_, vertices) = deform(bent, propose, prior.refit, 2)
    for way, position in anchors.ends:
        vertices[:, 0] = way * np.minimum(way * vertices[:, 0], way * position)
    return _snapped(vertices, anchors.pins)


def pose_anew(guesses: Array, anchors: Anchors, evidence: Evidence) -> Array:
    """Average `guesses` (n, vertex, ndim) by how well each fits the anchors and the image."""
    points = anchors.points[:: 1 + len(anchors.points) // _MOST_POINTS]
    coarse = guesses[:, :DRIVING]
    squares = cdist(points, coarse.reshape(-1, points.shape[1]), "sqeuclidean")
    squares = squares.reshape(len(points), *coarse.shape[:2]).min(axis=2)
    count = _COARSE if guesses.shape[2] == 3 else guesses.shape[1]
    normals = outline_of(guesses.mean(axis=0)).normals[:count]
    image = _SUPPORT_WEIGHT * support(evidence, guesses[:, :count], normals)
    return np.tensordot(softmax(image - squares.sum(axis=0) / (2 * _GUESS_MM**2)), guesses, axes=1)


@cache
def _error_fields(ndim: int) -> Array:
    """Return independent fields (field, vertex) whose sum has the covariance of the error."""
    squares = cdist(UNIT[ndim], UNIT[ndim], "sqeuclidean")
    covariance = sum(size**2 * np.exp(-squares / (2 * width**2)) for size, width in _ERRORS)
    variances, fields = np.linalg.eigh(covariance)
    kept = variances > 1e-3 * variances.max()
    return (fields[:, kept] * np.sqrt(variances[kept])).T


def _snapped(vertices: Array, pins: Array) -> Array:
    """Slide the nearest vertex onto each pin, with its neighbours. Of rival pins, the last wins."""
    pins = pins[::-1]
    nearest, order = np.unique(cdist(pins, vertices).argmin(axis=1), return_index=True)
    carried = np.exp(-cdist(vertices, vertices[nearest], "sqeuclidean") / (2 * _DENT_MM**2))
    carried[nearest, np.arange(len(nearest))] += 0.1  # so that close pins cannot conflict
    return vertices + carried @ np.linalg.solve(carried[nearest], pins[order] - vertices[nearest])
