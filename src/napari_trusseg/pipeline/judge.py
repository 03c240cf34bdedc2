"""Judging an outline by its weakest part: the probe, the tissue, the boundary, a pin or a cut."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from napari_trusseg.deform.tissue_map import TissueMap
from napari_trusseg.numerics.arrays import Array, Mask, MmPoints
from napari_trusseg.numerics.distances import squares_between
from napari_trusseg.probe.frame import Workspace
from napari_trusseg.probe.locate import Location
from napari_trusseg.results.verdict import UNCONFIRMED, Verdict

# At each of these limits its score is 0.5. They were chosen on the real sets of docs/results.md.
_LEAST_PROBE = 0.55  # the strength of the finder's vote on which way the probe faces
_LEAST_PRESENCE = 0.92  # the finder's probability that the picture shows a prostate
_LEAST_TISSUE = 0.5  # mean probability of prostate, midway from the outline to its centre
_MOST_VAGUENESS = {2: 0.182, 3: 0.26}  # of the network's map, by the number of dimensions
_MOST_UNCERTAINTY_RADII = 0.15  # on average over the outline
_MOST_STRAYING_RADII = 0.5  # of a pin from any boundary that the map shows
_MOST_GLARE = 0.25  # share of the outline that has only white inside it
_MOST_CUT = 0.6  # share of the gland's widest section that the scan's edge cuts through
_MOST_UNSWEPT = 0.1  # the same for where a sweep ends; about 1% of the gland is then missed
_MOST_UNSEEN = 0.4  # share of the outline that lies outside the field of view

_SOFTNESS = 0.08  # share of a limit over which its score changes
_WHITE = 0.9  # share of the range of grey
_GLARE_MM = 3.0  # how far inside the outline white hides the boundary
_OUT_OF_VIEW = 0.1  # share of the outline, over which the result says so
_MOST_LISTED = 12

# The standard deviation of the logarithm of a volume, for each radius of mean uncertainty.
_VOLUME_ERROR = 0.95
_LEAST_VOLUME_ERROR = 0.03  # two readers differ by more
_NINETY_PERCENT = 1.645  # standard deviations each way

_NO_PROBE = (
    "No probe was found with certainty: check its position, and that this is a transrectal scan."
)
_NO_GLAND = "It is not certain that this shows the prostate: check that it does."
_NO_TISSUE = "Little inside the outline looks like the gland, so there may be no prostate here."
_UNCERTAIN = "Much of the boundary is uncertain: check the outline, and pin it where it is off."
_STRAY_PIN = "A pin lies far from any boundary that the image shows: check it."
_GLARE = (
    "Part of the outline lies in saturated white, which hides the boundary. Check it there, and "
    "scan with less gain."
)
_CUT_OFF = "The scan cuts the gland off, so its size is too small. Scan all of it."
_UNSWEPT = "The sweep misses part of the gland, so its size is too small. Sweep all of it."


@dataclass(frozen=True, eq=False)
class Judge:
    """Judges the outlines of one scan, in its probe `frame`, by the network's map of `tissue`."""

    location: Location
    frame: Workspace
    tissue: TissueMap

    def __call__(
        self, vertices: MmPoints, uncertainty: Array, freedom: Array, pins: MmPoints, mask: Mask
    ) -> Verdict:
        """Give an outline, and the `mask` that it became, the lowest of its scores.

        `uncertainty` is each vertex's distance in mm from the map's boundary. Its `freedom` falls
        from 1 to 0 where the user has corrected the outline.
        """
        if not mask.any():
            return Verdict(0.0, ("The mask is empty.",))
        frame = self.frame
        outward = vertices - vertices.mean(axis=0)
        radius = np.linalg.norm(outward, axis=1).mean() + 1e-9
        is_scanned = frame.spans(vertices)
        counted = is_scanned if is_scanned.any() else ~is_scanned
        doubt = (uncertainty * freedom)[counted].mean() / radius
        vagueness = self.tissue.vagueness * freedom[counted].mean() / _MOST_VAGUENESS[mask.ndim]
        cut = frame.cut_share(mask)
        unseen = 1 - frame.seen(vertices[counted]).mean()

        inside = self.tissue.probability_at(vertices - outward / 2).mean()
        scores = {
            _NO_PROBE: _score((1 - self.location.view.probe_score) / (1 - _LEAST_PROBE)),
            _NO_GLAND: _score((1 - self.location.gland.presence) / (1 - _LEAST_PRESENCE)),
            _NO_TISSUE: inside / (2 * _LEAST_TISSUE),
            _UNCERTAIN: _score(max(doubt / _MOST_UNCERTAINTY_RADII, vagueness)),
            _STRAY_PIN: _score(self._straying(pins) / radius / _MOST_STRAYING_RADII),
            _GLARE: _score(self._glare(vertices - outward * _GLARE_MM / radius) / _MOST_GLARE),
            _CUT_OFF: _score(max(cut / _MOST_CUT, unseen / _MOST_UNSEEN)),
            _UNSWEPT: _score(frame.unswept_share(mask) / _MOST_UNSWEPT),
        }
        doubts = tuple(reason for reason, score in scores.items() if score < 0.5)

        notes: tuple[str, ...] = ()
        if cut and mask.ndim == 3 and _CUT_OFF not in doubts:
            notes = ("The gland reaches the edge of the scan, so its volume is a lower bound.",)
        elif unseen > _OUT_OF_VIEW and _CUT_OFF not in doubts:
            notes = ("Part of the outline is outside the field of view.",)
        volume_range = _volume_range(doubt, cut) if mask.ndim == 3 else None
        return Verdict(float(min(scores.values())), doubts, notes, volume_range)

    def _straying(self, pins: MmPoints) -> float:
        """Return how far in mm the farthest pin lies from the map's boundary."""
        if not (len(pins) and len(self.tissue.boundary)):
            return 0.0
        return float(np.sqrt(squares_between(pins, self.tissue.boundary).min(axis=1).max()))

    def _glare(self, lining: MmPoints) -> float:
        """Return how much of the `lining`, just inside the outline, is saturated."""
        is_white = self.frame.transverse.darkest_at(lining[:, -2:]) > self._white
        return np.count_nonzero(is_white) / len(lining)

    @cached_property
    def _white(self) -> float:
        frame = self.frame.transverse
        return _WHITE * (float(frame.source.max()) - frame.black)


def judge_loop(frames: Sequence[Verdict], changes: Sequence[str]) -> Verdict:
    """Judge a cine loop by its worst frame, and by any `changes` of depth or plane."""
    worst = int(np.argmin([verdict.confidence for verdict in frames]))
    confidence = frames[worst].confidence
    if changes:
        confidence = min(confidence, UNCONFIRMED)
    doubts = list(changes)
    doubtful = [number for number, verdict in enumerate(frames) if verdict.doubts]
    if doubtful:
        summary = f"{len(doubtful)} of {len(frames)} frames are doubtful: {listed(doubtful)}."
        doubts += [f"{summary} In frame {worst}:", *frames[worst].doubts]
    notes = dict.fromkeys(note for verdict in frames for note in verdict.notes)
    return Verdict(
        confidence, tuple(doubts), (*notes, "A cine loop has no volume."), frames=tuple(frames)
    )


def listed(numbers: Sequence[int]) -> str:
    """Write the first few of some frames' numbers."""
    text = ", ".join(map(str, numbers[:_MOST_LISTED]))
    return text if len(numbers) <= _MOST_LISTED else f"{text}, ..."


def _volume_range(doubt: float, cut: float) -> tuple[float, float]:
    """Return the factors on a volume that give its 90% interval.

    The upper one allows for the cap that an ellipsoid loses, if it is `cut` at that share of its
    widest section.
    """
    spread = np.exp(_NINETY_PERCENT * np.hypot(_VOLUME_ERROR * doubt, _LEAST_VOLUME_ERROR))
    from_centre = np.sqrt(1 - min(cut, 1))
    cap = (1 - from_centre) ** 2 * (2 + from_centre) / 4
    return float(1 / spread), float(spread / (1 - cap))


def _score(share_of_limit: float) -> float:
    """Fall from 1 to 0 about the limit."""
    return float(expit((1 - share_of_limit) / _SOFTNESS))
