"""Margins that the user has named, to apply to other cases."""

import json
from contextlib import suppress
from dataclasses import dataclass, field, replace

from pydantic import TypeAdapter

from napari_trusseg.errors import TrussegError
from napari_trusseg.results.details import Details
from napari_trusseg.results.margins import Margins


@dataclass(frozen=True)
class Preset:
    """Some `margins`, and whether they stop at the rectum."""

    margins: Margins = field(default_factory=Margins)
    spare_rectum: bool = False

    @classmethod
    def of(cls, details: Details) -> "Preset":
        """Take a case's margins."""
        return cls(details.margins, details.spare_rectum)

    def applied_to(self, details: Details) -> Details:
        """Give a case these margins."""
        return replace(details, margins=self.margins, spare_rectum=self.spare_rectum)


BUILT_IN = {
    "No margin": Preset(),
    "3 mm": Preset(Margins.parse("3")),
    "3 mm, not into the rectum": Preset(Margins.parse("3"), spare_rectum=True),
    "3 mm, none behind": Preset(Margins.parse("3,posterior=0")),
}

_PRESETS = TypeAdapter(dict[str, Preset])


def presets_as_text(presets: dict[str, Preset]) -> str:
    """Write the user's presets."""
    return json.dumps(_PRESETS.dump_python(presets))


def presets_in(text: str) -> dict[str, Preset]:
    """Undo `presets_as_text`. Any other text has none."""
    with suppress(ValueError, TrussegError):
        return _PRESETS.validate_json(text)
    return {}
