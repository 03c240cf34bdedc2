"""What an output folder remembers of each scan."""

import json
import math
import posixpath
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from napari_trusseg import __version__
from napari_trusseg.data.given import Given
from napari_trusseg.errors import TrussegError
from napari_trusseg.probe.geometry import ScanPlane
from napari_trusseg.results.details import Details

FORMAT = 2

Cells = dict[str, str | int | float | None]


class Review(StrEnum):
    """How far the user has got with a case. Only `NONE` is false."""

    NONE = ""
    CORRECTED = "corrected"
    ACCEPTED = "accepted"
    EXCLUDED = "excluded"

    @property
    def after_an_edit(self) -> "Review":
        """What a case becomes when its outline changes. Only Accept ends an exclusion."""
        return self if self is Review.EXCLUDED else Review.CORRECTED

    @property
    def is_decided(self) -> bool:
        """Whether the case needs no more of the user's time."""
        return self in (Review.ACCEPTED, Review.EXCLUDED)


@dataclass(frozen=True)
class ReviewLog:
    """Who reviewed a case, for how long, with how many edits, and what they said of it."""

    reader: str = ""
    seconds: float = 0.0
    edits: int = 0
    comment: str = ""
    excluded_because: str = ""


@dataclass(frozen=True)
class Recipe:
    """All that a scan's files depend on, besides the scan.

    `model` is a fingerprint. A `method` of None is the model's default, and a `plane` of None is
    found from the pixels. `outline` is a digest of another program's, if that takes their place.
    """

    model: str
    method: str | None = None
    given: Given = field(default_factory=Given)
    formats: tuple[str, ...] = ("mask",)
    details: Details = field(default_factory=Details)
    plane: ScanPlane | None = None
    outline: str = ""
    version: str = __version__


@dataclass(frozen=True)
class Record:
    """One scan's way from its `sources`, whose digest is `content`, to its exported `files`.

    Attributes
    ----------
    stem, name : str
        What its files start with, and what the scan is called.
    sources : tuple of str
        Paths from the output folder.
    files : dict
        The digest of each file as it was written, by name.
    row : dict
        Its cells of ``results.csv``.
    left_out : tuple of str
        Why each format that does not suit it was not written.
    review : Review
    members : tuple of str
        The scan's files within a zip, if its one source is that.
    log : ReviewLog
    revision : str
        A hash of the saved outline and of what the user said of the scan. Whoever has the case
        open can tell from it that someone else has changed it since.
    """

    stem: str
    name: str
    sources: tuple[str, ...]
    content: str
    recipe: Recipe
    files: dict[str, str] = field(default_factory=dict)
    row: Cells = field(default_factory=dict)
    left_out: tuple[str, ...] = ()
    review: Review = Review.NONE
    members: tuple[str, ...] = ()
    log: ReviewLog = field(default_factory=ReviewLog)
    revision: str = ""
    format: int = FORMAT

    @property
    def location(self) -> str:
        """Where its scan lies, which stays the same if a slice is added or the file saved anew."""
        return location_of(self.sources, self.name)

    @property
    def confidence(self) -> float:
        """That of the result in its files."""
        return float(self.row.get("confidence") or 0)

    @property
    def review_cells(self) -> Cells:
        """The cells of its row that tell of its review."""
        log = self.log
        return {
            "review": self.review.value,
            "reader": log.reader,
            "review_seconds": round(log.seconds, 1) if log.seconds else None,
            "review_edits": log.edits if log.seconds or log.edits else None,
            "review_comment": log.comment,
            "excluded_because": log.excluded_because if self.review is Review.EXCLUDED else "",
        }

    @property
    def decision(self) -> str:
        """What its reviewer decided, as a sentence, if they have."""
        if self.review is Review.EXCLUDED:
            return f"It was EXCLUDED in review: {self.log.excluded_because.rstrip('.')}."
        return "It was accepted in review." if self.review is Review.ACCEPTED else ""

    def to_bytes(self) -> bytes:
        """Return the content of its file."""
        return json.dumps(_RECORD.dump_python(self), indent=1).encode()

    @classmethod
    def read(cls, path: Path) -> "Record":
        """Read the file of a record, in any released format."""
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] > FORMAT:
                raise TrussegError(
                    f"{path}: This has a newer format. Update napari-trusseg to open it."
                )
            if stored["format"] == 1:
                stored = _from_format_1(stored)
            record = _RECORD.validate_python(stored)
            names = (record.stem, record.recipe.model, *record.files)
            if any(Path(name).name != name for name in names):
                raise ValueError("a name leads out of the folder")
        except (ValueError, KeyError, TypeError) as error:
            raise TrussegError(
                f"{path}: The record is damaged. Delete it, and segment again."
            ) from error
        return record


_RECORD = TypeAdapter(Record)


def location_of(paths: tuple[str, ...], name: str) -> str:
    """Join the file or the folder that holds a scan's `paths` to the scan's `name`."""
    if not paths:
        return ""
    shared = posixpath.commonpath(paths)
    if paths[0].startswith("//"):  # a network drive on Windows; commonpath drops one slash
        shared = f"/{shared}"
    return f"{shared}|{name}"


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """In format 1, one length meant cubic voxels. A reviewed case keeps the volume that it had."""
    given = stored["recipe"]["given"]
    row = stored["row"]
    lengths = given["spacing"] if isinstance(given["spacing"], list) else [given["spacing"]]
    has_one_length = len(lengths) == 1 and lengths[0]
    if stored["review"] and row.get("volume_ml") and has_one_length:
        voxel_mm3 = 1000 * row["volume_ml"] / row["volume_voxels"]
        if math.isclose(voxel_mm3, lengths[0] ** 3, rel_tol=1e-6):
            given["spacing"] = 3 * lengths
    return stored | {"format": FORMAT}
