"""Judging an outline by its weakest part: the probe, the tissue, the boundary or the gain."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from napari_trusseg.deform.tissue_map import TissueMap
from napari_trusseg.numerics.arrays import Array, Mask, MmPoints
from napari_trusseg.probe.frame import Workspace, sample_mm
from napari_trusseg.probe.view import View
from napari_trusseg.results.verdict import FAINTEST_PROBE, Verdict

# At each of these limits its score is 0.5. They were chosen on the real sets of docs/results.md.
_LEAST_TISSUE = 0.5  # mean probability of prostate, midway from the outline to its centre
_MOST_UNCERTAINTY_MM = 2.8  # on average over the outline
_MOST_UNCERTAINTY_RADII = 0.135  # the same for a small gland
_MOST_GLARE = 0.1  # share of the outline that has only white inside it

_SOFTNESS = 0.08  # share of a limit over which its score changes
_WHITE = 0.9  # share of the range of grey
_GLARE_MM = 3.0  # how far inside the outline white hides the boundary
_OUT_OF_VIEW = 0.1  # share of the outline, over which the result says so
_MOST_LISTED = 12

_NO_PROBE = (
    "No probe was found with certainty: check its position, and that this is a transverse "
    "transrectal scan."
)
_NO_TISSUE = "Little inside the outline looks like the gland, so there may be no prostate here."
_UNCERTAIN = "Much of the boundary is uncertain: check the outline, and pin it where it is off."
_GLARE = (
    "Part of the outline lies in saturated white, which hides the boundary. Check it there, and "
    "scan with less gain."
)


def judge(
    view: View,
    frame: Workspace,
    tissue: TissueMap,
    vertices: MmPoints,
    uncertainty: Array,
    mask: Mask,
) -> Verdict:
    """Give an outline, and the `mask` that it became, the lowest of four scores."""
    if not mask.any():
        return Verdict(0.0, ("The mask is empty.",))
    outward = vertices - vertices.mean(axis=0)
    radius = np.linalg.norm(outward, axis=1).mean() + 1e-9
    inside = tissue.probability_at(vertices - outward / 2).mean()
    scores = {
        _NO_PROBE: min(view.probe_score / (2 * FAINTEST_PROBE), 1),
        _NO_TISSUE: inside / (2 * _LEAST_TISSUE),
        _UNCERTAIN: _boundary_score(uncertainty, frame.spans(vertices), radius),
        _GLARE: _glare_score(frame, vertices - outward * _GLARE_MM / radius),
    }
    doubts = tuple(reason for reason, score in scores.items() if score < 0.5)

    notes: tuple[str, ...] = ()
    if frame.cuts_off(mask):
        notes = ("The gland reaches the edge of the scan, so its volume is a lower bound.",)
    elif frame.seen(vertices).mean() < 1 - _OUT_OF_VIEW:
        notes = ("Part of the outline is outside the field of view.",)
    return Verdict(float(min(scores.values())), doubts, notes)


def judge_loop(frames: Sequence[Verdict]) -> Verdict:
    """Judge a cine loop by its worst frame."""
    worst = int(np.argmin([verdict.confidence for verdict in frames]))
    doubtful = [str(number) for number, verdict in enumerate(frames) if verdict.doubts]
    doubts: tuple[str, ...] = ()
    if doubtful:
        listed = doubtful if len(doubtful) <= _MOST_LISTED else [*doubtful[:_MOST_LISTED], "..."]
        summary = f"{len(doubtful)} of {len(frames)} frames are doubtful: {', '.join(listed)}."
        doubts = (f"{summary} In frame {worst}:", *frames[worst].doubts)
    notes = dict.fromkeys(note for verdict in frames for note in verdict.notes)
    return Verdict(frames[worst].confidence, doubts, (*notes, "A cine loop has no volume."))


def _boundary_score(uncertainty: Array, is_scanned: Mask, radius: float) -> float:
    mean = uncertainty[is_scanned].mean() if is_scanned.any() else uncertainty.mean()
    return _score(mean / min(_MOST_UNCERTAINTY_MM, _MOST_UNCERTAINTY_RADII * radius))


def _glare_score(frame: Workspace, lining: MmPoints) -> float:
    """Score how little of the `lining`, just inside the outline, is saturated."""
    pixels = frame.transverse.pixels
    brightness = sample_mm(pixels, lining[:, -2:]) - pixels.min()
    return _score((brightness > _WHITE * np.ptp(pixels)).mean() / _MOST_GLARE)


def _score(share_of_limit: float) -> float:
    """Fall from 1 to 0 about the limit."""
    return float(expit((1 - share_of_limit) / _SOFTNESS))
