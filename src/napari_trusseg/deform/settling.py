"""The last step on an exact map: the outline leaves the shape model, and follows the map."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from napari_trusseg.deform.loop import PROPOSAL_MM, Proposal
from napari_trusseg.deform.priors import Movements, ShapePrior
from napari_trusseg.deform.search import DRIVING
from napari_trusseg.deform.tissue_map import TissueMap
from napari_trusseg.numerics.arrays import Array, MmPoints
from napari_trusseg.numerics.distances import squares_between
from napari_trusseg.numerics.sampling import points_on_lines
from napari_trusseg.probe.frame import ProbeAxes
from napari_trusseg.shapes.outline import outline_of

REACH_MM = 6.0
"""How far a vertex looks each way for where the probability passes a half."""

_OFFSETS_MM, _STEP_MM = np.linspace(-REACH_MM, REACH_MM, 13, retstep=True)
_ERROR_MM = 0.5  # of that place
_BULGE_WIDTH_MM = 6.0  # narrow enough for a median lobe or a horn of the peripheral zone

# Pins show how the map errs. That error is a Gaussian field with these parts, as (deviation of the
# log-odds, width in mm). The widest is how generously this user outlines.
_ERROR_PARTS = ((1.0, 4.5), (1.0, 12.0), (0.6, 100.0))
_PIN_VARIANCE = 0.01
_MOST_ERROR = 4.0  # log-odds; where the map is surer than this, it says nothing of a distance

LogOdds = Callable[[MmPoints], Array]


def settle(prior: ShapePrior, tissue: TissueMap, frame: ProbeAxes) -> tuple[Proposal, MmPoints]:
    """Move a prior's outline smoothly towards where the gland is as likely as not."""
    proposal = propose_level(prior.start, tissue.log_odds_at, frame)
    return proposal, loosened(prior).refit(proposal)


def loosened(prior: ShapePrior) -> ShapePrior:
    """Allow any small smooth change of a prior's outline."""
    return replace(prior, movements=Movements(prior.start, _BULGE_WIDTH_MM))


def levelled(tissue: TissueMap, pins: MmPoints) -> LogOdds:
    """Raise or lower a map smoothly, so that its boundary passes through the `pins`.

    That boundary follows the image's own contours, and moves farthest where the map is vague.
    """

    def covariance(points: MmPoints) -> Array:
        squares = squares_between(points, pins)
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
    indices = np.arange(len(centres))
    normals = outline_of(vertices).normals[:DRIVING]
    log_odds = log_odds_at(points_on_lines(centres, normals, _OFFSETS_MM))

    # Of several such places, take the nearest. With none, a vertex in the gland goes outwards.
    inner, outer = log_odds[:, :-1], log_odds[:, 1:]
    is_crossing = (inner > 0) & (outer <= 0)
    shares = inner / np.where(is_crossing, inner - outer, 1)
    crossings = np.where(is_crossing, _OFFSETS_MM[:-1] + shares * _STEP_MM, np.inf)
    offsets = crossings[indices, np.abs(crossings).argmin(axis=1)]
    is_found = is_crossing.any(axis=1)
    is_inside = (log_odds[:, len(_OFFSETS_MM) // 2 :] > 0).all(axis=1)
    offsets = np.where(is_found, offsets, REACH_MM * is_inside)

    certainty = PROPOSAL_MM / np.where(is_found, _ERROR_MM, REACH_MM / 2) * (is_found | is_inside)
    targets = centres + normals * offsets[:, None]
    return Proposal(indices, targets, normals, certainty * frame.spans(centres))
