"""What ``card.json`` holds in a model file, and the migrations from each earlier format.

A change to this schema, or to a name in a method's `to_stored`, is a new format. It needs one more
function in `_MIGRATIONS`, and a sample file in ``tests/stored`` once it is released.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field, TypeAdapter

from napari_trusseg.data.geometry import Kind
from napari_trusseg.errors import TrussegError
from napari_trusseg.settings import Settings

FORMAT = 3

Json = dict[str, Any]
Digest = Callable[[], str]
Fingerprint = Annotated[str, Field(pattern="^[0-9a-f]{12}$")]


@dataclass(frozen=True)
class PartEntry:
    """One trained method: for which `kind` of scan, and the `folder` of its arrays."""

    method: str
    kind: Kind
    folder: str
    description: Json = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """The content of ``card.json``. A setting that it does not list has its default."""

    format: int = FORMAT
    fingerprint: Fingerprint
    cases: int
    patients: int
    dice: float | None
    base: str | None
    settings: Settings
    parts: tuple[PartEntry, ...]

    def to_json(self) -> Json:
        """Return it as plain values."""
        return _MANIFEST.dump_python(self, mode="json")

    @classmethod
    def from_json(cls, stored: Json, folders: Collection[str], digest: Digest) -> "Manifest":
        """Read any format, from a file with these `folders` whose members `digest` hashes."""
        if stored["format"] > FORMAT:
            raise TrussegError("The model has a newer format. Update napari-trusseg to open it.")
        while stored["format"] < FORMAT:
            stored = _MIGRATIONS[stored["format"]](stored, folders, digest)
        return _MANIFEST.validate_python(stored)


def _from_format_1(stored: Json, folders: Collection[str], digest: Digest) -> Json:
    """Format 1 has no `learned`, and so no base and no settings of the network."""
    return stored | {"format": 2, "base": None}


def _from_format_2(stored: Json, folders: Collection[str], digest: Digest) -> Json:
    """Format 2 has four fixed parts and one design of network. Its fingerprint is `digest`."""
    network = {
        "layout": {"inputs": 8, "widths": [16, 32, 48, 64], "outputs": 1, "dilations": []},
        "window": {
            "corner_mm": [-15.0, -47.5],
            "side": 96,
            "pixel_mm": 1.0,
            "slice_mm": 2.0,
            "gland_mm": None,
        },
    }
    parts: list[Json] = [
        {"method": "learned", "kind": "frame", "folder": "learned_frames", "description": network},
        {
            "method": "learned",
            "kind": "volume",
            "folder": "learned_volumes",
            "description": network,
        },
        {"method": "mrf", "kind": "frame", "folder": "mrf"},
        {"method": "texture", "kind": "volume", "folder": "texture"},
    ]
    present = [part for part in parts if part["folder"] in folders]
    return stored | {"format": 3, "fingerprint": digest(), "parts": present}


_MANIFEST = TypeAdapter(Manifest)
_MIGRATIONS: dict[int, Callable[[Json, Collection[str], Digest], Json]] = {
    1: _from_format_1,
    2: _from_format_2,
}
