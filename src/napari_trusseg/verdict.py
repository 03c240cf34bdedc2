"""Whether an outline can be trusted."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from napari_trusseg.arrays import Array, Mask
from napari_trusseg.pose.boundary_map import BoundaryMap
from napari_trusseg.probe.view import View
from napari_trusseg.scan import Scan

_FAINTEST_PROBE = 0.2  # score of a detection
_WEAKEST_SUPPORT = 0.15  # mean log-odds of a boundary along the outline
_SUPPORT_SOFTNESS = 0.2
_CUT_OFF = 0.1  # share of the outline that is out of view


@dataclass(frozen=True)
class Verdict:
    """A confidence from 0 to 1, the `doubts` that hold it under 0.5, and harmless `notes`."""

    confidence: float
    doubts: tuple[str, ...]
    notes: tuple[str, ...] = ()


def judge(
    scan: Scan,
    view: View,
    evidence: BoundaryMap,
    vertices: Array,
    seen: Mask,
    cut_off: bool = False,
) -> Verdict:
    """Judge an outline by its weakest part: the probe, or the boundary under `vertices`.

    `seen` marks the vertices in view, and `cut_off` a gland that reaches a volume's edge.
    """
    support = evidence.at(np.arange(len(vertices)), vertices).mean()
    trust = {
        "No probe was found with certainty: check its position, and that this is a transverse "
        "transrectal scan.": min(view.probe_score / (2 * _FAINTEST_PROBE), 1),
        "Little of the outline looks like a boundary that the model has learned, so there may "
        "be no prostate here.": expit((support - _WEAKEST_SUPPORT) / _SUPPORT_SOFTNESS),
    }
    notes = []
    if cut_off:
        notes.append("The gland reaches the edge of the scan, so its volume is a lower bound.")
    elif seen.mean() < 1 - _CUT_OFF:
        notes.append("Part of the outline is outside the field of view.")
    if scan.spacing is None and scan.kind == "volume":
        notes.append("The scan is not calibrated, so its slice step was guessed. Give its spacing.")
    elif scan.spacing is None:
        notes.append("The scan is not calibrated, so sizes are in pixels only.")
    doubts = tuple(reason for reason, value in trust.items() if value < 0.5)
    return Verdict(float(min(trust.values())), doubts, tuple(notes))


def judge_loop(frames: list[Verdict]) -> Verdict:
    """Judge a cine loop by its worst frame."""
    doubtful = [str(number) for number, verdict in enumerate(frames) if verdict.doubts]
    worst = int(np.argmin([verdict.confidence for verdict in frames]))
    listed = ", ".join(doubtful[:12]) + ", ..." * (len(doubtful) > 12)
    summary = f"{len(doubtful)} of {len(frames)} frames are doubtful: {listed}. In frame {worst}:"
    doubts = (summary, *frames[worst].doubts) if doubtful else ()
    notes = dict.fromkeys(note for verdict in frames for note in verdict.notes)
    return Verdict(frames[worst].confidence, doubts, (*notes, "A cine loop has no volume."))
