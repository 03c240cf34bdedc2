"""The last step on an exact map: the outline leaves the shape model, and follows the map."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist

from napari_trusseg.deform.loop import PROPOSAL_MM, Proposal
from napari_trusseg.deform.priors import ShapePrior
from napari_trusseg.deform.search import DRIVING
from napari_trusseg.deform.tissue_map import TissueMap
from napari_trusseg.numerics.arrays import Array, MmPoints
from napari_trusseg.probe.frame import ProbeAxes
from napari_trusseg.shapes.distribution import ShapeModel
from napari_trusseg.shapes.outline import outline_of

REACH_MM = 6.0
"""How far a vertex looks each way for where the probability passes a half."""

_OFFSETS_MM = np.linspace(-REACH_MM, REACH_MM, 13)
_ERROR_MM = 0.5  # of that place
_BULGE_WIDTH_MM = 6.0  # narrow enough for a median lobe or a horn of the peripheral zone

# Pins show how the map errs. That error is a Gaussian field with these parts, as (deviation of the
# log-odds, width in mm). The widest is how generously this user outlines.
_ERROR_PARTS = ((1.0, 4.5), (1.0, 12.0), (0.6, 100.0))
_PIN_VARIANCE = 0.01
_MOST_ERROR = 4.0  # log-odds; where the map is surer than this, it says nothing of a distance

LogOdds = Callable[[MmPoints], Array]


def settle(
    vertices: MmPoints, tissue: TissueMap, frame: ProbeAxes, shapes: ShapeModel
) -> tuple[Proposal, MmPoints]:
    """Move an outline smoothly towards where the gland is as likely as not."""
    proposal = propose_level(vertices, tissue.log_odds_at, frame)
    return proposal, loose_prior(vertices, shapes).refit(proposal)


def loose_prior(vertices: MmPoints, shapes: ShapeModel) -> ShapePrior:
    """Allow any small smooth change of an outline."""
    return ShapePrior.around(vertices, shapes, _BULGE_WIDTH_MM)


def levelled(tissue: TissueMap, pins: MmPoints) -> LogOdds:
    """Raise or lower a map smoothly, so that its boundary passes through the `pins`.

    That boundary follows the image's own contours, and moves farthest where the map is vague.
    """

    def covariance(points: MmPoints) -> Array:
        squares = cdist(points, pins, "sqeuclidean")
        parts = [size**2 * np.exp(squares / (-2 * width**2)) for size, width in _ERROR_PARTS]
        return np.sum(parts, axis=0)

    errors = tissue.log_odds_at(pins).clip(-_MOST_ERROR, _MOST_ERROR)
    weights = np.linalg.solve(covariance(pins) + _PIN_VARIANCE * np.eye(len(pins)), errors)

    def log_odds(points: MmPoints) -> Array:
        expected_errors = covariance(points.reshape(-1, points.shape[-1])) @ weights
        return tissue.log_odds_at(points) - expected_errors.reshape(points.shape[:-1])

    return log_odds


def propose_level(vertices: MmPoints, log_odds_at: LogOdds, frame: ProbeAxes) -> Proposal:
    """Propose, for each driving vertex, where along its normal the log-odds fall through 0."""
    centres = vertices[:DRIVING]
    normals = outline_of(vertices).normals[:DRIVING]
    log_odds = log_odds_at(centres[:, None] + normals[:, None] * _OFFSETS_MM[:, None])

    # Of several such places, take the nearest. With none, a vertex in the gland goes outwards.
    inner, outer = log_odds[:, :-1], log_odds[:, 1:]
    is_crossing = (inner > 0) & (outer <= 0)
    shares = inner / np.where(is_crossing, inner - outer, 1)
    crossings = np.where(is_crossing, _OFFSETS_MM[:-1] + shares * np.diff(_OFFSETS_MM), np.inf)
    offsets = np.take_along_axis(crossings, np.abs(crossings).argmin(axis=1)[:, None], 1)[:, 0]
    is_found = is_crossing.any(axis=1)
    is_inside = (log_odds[:, len(_OFFSETS_MM) // 2 :] > 0).all(axis=1)
    offsets = np.where(is_found, offsets, REACH_MM * is_inside)

    certainty = PROPOSAL_MM / np.where(is_found, _ERROR_MM, REACH_MM / 2) * (is_found | is_inside)
    targets = centres + normals * offsets[:, None]
    return Proposal(np.arange(len(centres)), targets, normals, certainty * frame.spans(centres))
