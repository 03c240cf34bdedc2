"""Whether an outline can be trusted."""

from dataclasses import dataclass, field
from enum import StrEnum

FAINTEST_PROBE = 0.2
"""The lowest score of a detection at which the probe, and so the field of view, is believed."""

UNCONFIRMED = 0.45
"""The most confidence in a scan whose geometry is in doubt."""

RESCALED = (
    "The size of the pixels has changed with the depth or the plane, so sizes are in pixels only."
)
"""Why a frame has no mm. Among a loop's doubts, it holds for all the frames."""


class Status(StrEnum):
    """Whether an outline needs a look before it is used. Each member equals its text."""

    OK = "ok"
    REVIEW = "review"


@dataclass(frozen=True)
class Verdict:
    """A `confidence` from 0 to 1, the `doubts` that hold it under 0.5, and harmless `notes`.

    `volume_range` holds the two factors on a volume that give its 90% interval. A cine loop's
    verdict holds that of each of its `frames`.
    """

    confidence: float
    doubts: tuple[str, ...]
    notes: tuple[str, ...] = ()
    volume_range: tuple[float, float] | None = None
    frames: tuple["Verdict", ...] = field(default=(), repr=False)
