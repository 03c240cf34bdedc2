"""Whether an outline can be trusted."""

from dataclasses import dataclass
from enum import StrEnum

FAINTEST_PROBE = 0.2
"""The lowest score of a detection at which the probe, and so the field of view, is believed."""


class Status(StrEnum):
    """Whether an outline needs a look before it is used. Each member equals its text."""

    OK = "ok"
    REVIEW = "review"


@dataclass(frozen=True)
class Verdict:
    """A `confidence` from 0 to 1, the `doubts` that hold it under 0.5, and harmless `notes`.

    `volume_range` holds the two factors on a volume that give its 90% interval.
    """

    confidence: float
    doubts: tuple[str, ...]
    notes: tuple[str, ...] = ()
    volume_range: tuple[float, float] | None = None
