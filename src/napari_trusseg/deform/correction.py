"""Bending an outline to the user's corrections, guided between them by any method's evidence.

The error of an automatic outline is modelled as a smooth Gaussian random field along its normals,
with components of several widths. Each pin measures that field at one place.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import scipy
from scipy.special import softmax

from napari_trusseg.deform.loop import PROPOSAL_MM, Proposal, converge
from napari_trusseg.deform.priors import ShapePrior
from napari_trusseg.deform.search import DRIVING, Evidence, NormalSearch, support
from napari_trusseg.deform.settling import levelled, loosened, propose_level
from napari_trusseg.deform.tissue_map import TissueMap
from napari_trusseg.numerics.arrays import Array, MmPoints
from napari_trusseg.numerics.distances import distances_between, squares_between
from napari_trusseg.probe.frame import ProbeAxes
from napari_trusseg.shapes.distribution import ShapeModel
from napari_trusseg.shapes.outline import UNIT, outline_of

_PIN_ERROR_MM = 0.1  # Standard error of a pin, and of the position of an end.
_DRAWN_ERROR_MM = 0.5  # Standard error of a point on a drawn slice.

# The components of the error field, as (standard deviation in mm, width in radians).
_ERROR_COMPONENTS = ((1.0, 0.15), (1.5, 0.35), (1.2, 0.9))
_MIN_VARIANCE_SHARE = 1e-3  # Modes of the field with less of the largest variance are dropped.
# Share of the shape prior's standard deviations that a correction keeps. The error field acts only
# along the normals, so this is what lets the vertices move sideways.
_KEPT_FREEDOM = 0.5

_ANCHOR_ITERATIONS = 4  # Steps towards the anchors alone.
_IMAGE_ITERATIONS = 2  # Further steps that also search the image.
# Factor on the image's certainty. Only the vertices that moved search again, so fewer of them
# share their evidence.
_IMAGE_WEIGHT = 2.0
# Within about this distance an anchor overrules the image, which misled the outline there.
_ANCHOR_INFLUENCE_MM = 10.0

# The weight of the levelled map against the bent outline, by the number of dimensions.
_MAP_SHARE = {2: 0.7, 3: 0.35}

_SNAP_WIDTH_MM = 3.0  # Sigma of the Gaussian with which a pinned vertex moves its neighbours.
_SNAP_RIDGE = 0.1  # This keeps the equations solvable when pins lie close together.
_RIVALS_MM = 3.0  # Pins that are closer together than this may be met as one.

# Choosing a new pose among guesses.
_GUESS_ERROR_MM = 4.0  # Standard deviation of the distance from an anchor to a good guess.
_MAX_ANCHOR_POINTS = 12  # The anchor points are thinned to at most this many.
_SUPPORT_WEIGHT = 6.0  # Weight of the image's mean log-odds against the anchors' log likelihood.
_SUPPORT_VERTICES = 42  # On a surface, the image is read at only this many first vertices.


@dataclass(frozen=True, eq=False)
class Anchors:
    """The user's constraints on the boundary, in the probe frame.

    Attributes
    ----------
    pins : (n, ndim) array
        Points that the outline must pass through.
    drawn : (m, ndim) array
        Points on drawn slices, which the outline must pass closely.
    ends : tuple of (direction, position)
        The position in mm at which a surface must end, in the direction -1 or +1 along the probe.
    """

    pins: MmPoints
    drawn: MmPoints
    ends: tuple[tuple[int, float], ...] = ()

    @property
    def points(self) -> MmPoints:
        """The pins, followed by the drawn points."""
        return np.vstack([self.pins, self.drawn])

    def propose(self, vertices: MmPoints) -> Proposal:
        """Make each point the target of its nearest vertex, and each end that of the tip."""
        targets = self.points
        nearest = squares_between(targets, vertices).argmin(axis=1)
        normals = outline_of(vertices).normals[nearest]
        errors = np.repeat([_PIN_ERROR_MM, _DRAWN_ERROR_MM], [len(self.pins), len(self.drawn)])
        proposal = Proposal(nearest, targets, normals, certainty=PROPOSAL_MM / errors)

        along_probe = np.array([[1.0, 0.0, 0.0]])
        for direction, position in self.ends:
            tip = np.argmax(direction * vertices[:, 0])
            proposal += Proposal(
                indices=np.array([tip]),
                targets=position * along_probe,
                normals=along_probe,
                certainty=np.array([PROPOSAL_MM / _PIN_ERROR_MM]),
            )
        return proposal

    def stretched(self, vertices: MmPoints) -> MmPoints:
        """Stretch or compress a surface along the probe, so that its tips lie at the ends.

        Only the half nearer to an end moves, and it keeps its taper. If a tip must move far
        inwards, more than that half is compressed.
        """
        vertices = vertices.copy()
        for direction, position in self.ends:
            outwards = direction * vertices[:, 0]
            tip = outwards.max()
            length = np.ptp(outwards)
            overshoot = tip - direction * position
            moving_length = max(length / 2, min(2 * overshoot, length))
            # The share of the tip's movement falls linearly to 0 over the moving length.
            shares = (1 + (outwards - tip) / moving_length).clip(min=0)
            vertices[:, 0] += (position - direction * tip) * shares
        return vertices

    def beside(self, search: NormalSearch, vertices: MmPoints) -> Proposal:
        """Propose the anchors together with the boundary that `search` finds in the image."""
        return self.propose(vertices) + search.propose(vertices)

    def freedom(self, vertices: MmPoints, width: float) -> Array:
        """Return weights (n,) that are 0 at anchored vertices and rise to 1 beyond `width` mm."""
        return freedom_from(vertices[self.propose(vertices).indices], vertices, width)


def freedom_from(anchored: MmPoints, vertices: MmPoints, width: float) -> Array:
    """Return weights (n,) of `vertices` that are 0 at `anchored` points, and 1 beyond `width`."""
    squared_distances = squares_between(vertices, anchored).min(axis=1, initial=np.inf)
    return 1 - np.exp(-squared_distances / (2 * width**2))


def bend(prior: ShapePrior, anchors: Anchors, search: NormalSearch) -> MmPoints:
    """Bend the outline of `prior` to `anchors`, and return its vertices (n, ndim).

    The outline first follows the anchors alone. The vertices that this moves, and that lie away
    from the anchors, then search the image again.
    """
    prior = _correction_prior(prior, anchors)
    bent = converge(prior.start, anchors.propose, prior.refit, iterations=_ANCHOR_ITERATIONS)

    squared_movements = ((bent - prior.start) ** 2).sum(axis=1)
    has_moved = 1 - np.exp(-squared_movements)  # It rises from 0 to 1 over about 1 mm.
    image_weights = has_moved * anchors.freedom(bent, _ANCHOR_INFLUENCE_MM) * _IMAGE_WEIGHT

    def propose(vertices: MmPoints) -> Proposal:
        return anchors.propose(vertices) + search.propose(vertices).weighted(image_weights)

    vertices = converge(bent, propose, prior.refit, iterations=_IMAGE_ITERATIONS)
    for direction, position in anchors.ends:  # No vertex may lie beyond an end.
        vertices[:, 0] = direction * np.minimum(direction * vertices[:, 0], direction * position)
    return _snap_to_pins(vertices, anchors.pins)


def follow_pinned_map(
    bent: MmPoints, anchors: Anchors, tissue: TissueMap, frame: ProbeAxes, shapes: ShapeModel
) -> MmPoints:
    """Move a `bent` outline towards the boundary of the map, levelled by the pins."""
    proposal = propose_level(bent, levelled(tissue, anchors.pins), frame) + anchors.propose(bent)
    settled = loosened(ShapePrior.around(bent, shapes)).refit(proposal)
    share = _MAP_SHARE[bent.shape[1]]
    return _snap_to_pins(bent + share * (settled - bent), anchors.pins)


def pose_anew(guesses: MmPoints, anchors: Anchors, evidence: Evidence) -> MmPoints:
    """Average `guesses` (n, vertex, ndim), weighted by how well each fits anchors and image."""
    guess_count, vertex_count, ndim = guesses.shape

    stride = 1 + len(anchors.points) // _MAX_ANCHOR_POINTS
    points = anchors.points[::stride]
    driving_vertices = guesses[:, :DRIVING].reshape(-1, ndim)
    to_vertices = squares_between(points, driving_vertices)
    to_guesses = to_vertices.reshape(len(points), guess_count, -1).min(axis=2)
    anchor_costs = to_guesses.sum(axis=0) / (2 * _GUESS_ERROR_MM**2)

    sampled = _SUPPORT_VERTICES if ndim == 3 else vertex_count
    normals = outline_of(guesses.mean(axis=0)).normals[:sampled]
    image_scores = _SUPPORT_WEIGHT * support(evidence, guesses[:, :sampled], normals)

    probabilities = softmax(image_scores - anchor_costs)
    return np.tensordot(probabilities, guesses, axes=1)


def _correction_prior(prior: ShapePrior, anchors: Anchors) -> ShapePrior:
    """Narrow `prior`, add the error field to it, and stretch its outline to the anchors' ends."""
    start = prior.start
    error_modes = _error_modes(start.shape[1])[:, :, None] * outline_of(start).normals
    return ShapePrior(
        start=anchors.stretched(start),
        movements=replace(prior.movements, freedom=_KEPT_FREEDOM),
        modes=np.vstack([error_modes, _KEPT_FREEDOM * prior.modes]),
    )


@cache
def _error_modes(ndim: int) -> Array:
    """Return the principal components (mode, vertex) of the error field, in mm."""
    squared_distances = squares_between(UNIT[ndim], UNIT[ndim])
    covariance = np.zeros_like(squared_distances)
    for deviation, width in _ERROR_COMPONENTS:
        covariance += deviation**2 * np.exp(-squared_distances / (2 * width**2))
    variances, components = np.linalg.eigh(covariance)
    kept = variances > _MIN_VARIANCE_SHARE * variances.max()
    return (components[:, kept] * np.sqrt(variances[kept])).T


def _match_pins(vertices: MmPoints, pins: MmPoints) -> tuple[Array, MmPoints]:
    """Give the pins a vertex each, as near as can be. Return those vertices' indices, and the pins.

    Of pins that lie close together and have the same nearest vertex, only the last is kept.
    """
    squared_distances = squares_between(vertices, pins)
    nearest = squared_distances.argmin(axis=0)
    are_rivals = (nearest[:, None] == nearest) & (distances_between(pins, pins) < _RIVALS_MM)
    is_kept = ~np.triu(are_rivals, k=1).any(axis=1)
    pinned, matched = scipy.optimize.linear_sum_assignment(squared_distances[:, is_kept])
    return pinned, pins[is_kept][matched]


def _snap_to_pins(vertices: MmPoints, pins: MmPoints) -> MmPoints:
    """Move a vertex exactly onto each pin, and let its neighbours follow smoothly."""
    pinned, pins = _match_pins(vertices, pins)

    # Interpolate the movements of the pinned vertices with Gaussian radial basis functions.
    squared_distances = squares_between(vertices, vertices[pinned])
    basis = np.exp(-squared_distances / (2 * _SNAP_WIDTH_MM**2))
    basis[pinned, np.arange(len(pinned))] += _SNAP_RIDGE
    coefficients = np.linalg.solve(basis[pinned], pins - vertices[pinned])
    return vertices + basis @ coefficients
