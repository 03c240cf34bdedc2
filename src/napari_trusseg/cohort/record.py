"""What an output folder remembers of each scan."""

from dataclasses import dataclass, field
from typing import Literal

from napari_trusseg import __version__
from napari_trusseg.findings import Details
from napari_trusseg.io.scans import Given

FORMAT = 1

Cells = dict[str, str | int | float | None]


@dataclass(frozen=True)
class Recipe:
    """All that a scan's files depend on, besides the scan. `model` is a fingerprint."""

    model: str
    method: str | None = None
    given: Given = field(default_factory=Given)
    formats: tuple[str, ...] = ("mask",)
    details: Details = field(default_factory=Details)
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
    review : {"", "corrected", "accepted"}
    """

    stem: str
    name: str
    sources: tuple[str, ...]
    content: str
    recipe: Recipe
    files: dict[str, str] = field(default_factory=dict)
    row: Cells = field(default_factory=dict)
    left_out: tuple[str, ...] = ()
    review: Literal["", "corrected", "accepted"] = ""
    format: int = FORMAT

    @property
    def confidence(self) -> float:
        """That of the result in its files."""
        return float(self.row.get("confidence") or 0)
