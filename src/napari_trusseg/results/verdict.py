"""Whether an outline can be trusted."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from napari_trusseg.deform.tissue_map import TissueMap
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.probe.frame import ProbeFrame, sample_mm
from napari_trusseg.probe.view import View
from napari_trusseg.probe.volume import ProbeStack

FAINTEST_PROBE = 0.2  # score of a detection
_LEAST_TISSUE = 0.5  # mean probability of prostate, well inside the outline
_MOST_DOUBT_MM, _MOST_DOUBT_RADII = 2.8, 0.135  # mean uncertainty, and the same for a small gland
_MOST_GLARE = 0.1  # share of the outline with only white inside it
_WHITE, _GLARE_MM = 0.9, 3.0
_SOFTNESS = 0.08  # of each limit
_CUT_OFF = 0.1  # share of the outline that is out of view


@dataclass(frozen=True)
class Verdict:
    """A confidence from 0 to 1, the `doubts` that hold it under 0.5, and harmless `notes`."""

    confidence: float
    doubts: tuple[str, ...]
    notes: tuple[str, ...] = ()


def judge(
    view: View,
    frame: ProbeFrame | ProbeStack,
    tissue: TissueMap,
    vertices: Array,
    uncertainty: Array,
    cut_off: bool,
) -> Verdict:
    """Judge an outline by its weakest part: the probe, the tissue, the boundary or the gain.

    `cut_off` marks a gland that reaches a volume's edge.
    """
    centred, within = vertices - vertices.mean(axis=0), frame.spans(vertices)
    inside = tissue.probability_at(vertices - centred / 2).mean()
    radius = np.linalg.norm(centred, axis=1).mean() + 1e-9
    doubt = (uncertainty[within] if within.any() else uncertainty).mean()
    doubt /= min(_MOST_DOUBT_MM, _MOST_DOUBT_RADII * radius)
    pixels = (frame.middle if isinstance(frame, ProbeStack) else frame).pixels
    lining = sample_mm(pixels, (vertices - centred * _GLARE_MM / radius)[:, -2:]) - pixels.min()
    glare = (lining > _WHITE * np.ptp(pixels)).mean() / _MOST_GLARE
    trust = {
        "No probe was found with certainty: check its position, and that this is a transverse "
        "transrectal scan.": min(view.probe_score / (2 * FAINTEST_PROBE), 1),
        "Little inside the outline looks like the gland, so there may be no prostate here.": (
            inside / (2 * _LEAST_TISSUE)
        ),
        "Much of the boundary is uncertain: check the outline, and pin it where it is off.": (
            expit((1 - doubt) / _SOFTNESS)
        ),
        "Part of the outline lies in saturated white, which hides the boundary. Check it there, "
        "and scan with less gain.": expit((1 - glare) / _SOFTNESS),
    }
    notes = []
    if cut_off:
        notes.append("The gland reaches the edge of the scan, so its volume is a lower bound.")
    elif frame.seen(vertices).mean() < 1 - _CUT_OFF:
        notes.append("Part of the outline is outside the field of view.")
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
