"""How the stores of the user's work know a scan, and write their small files."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import TypeAdapter

from napari_trusseg.data.geometry import Geometry
from napari_trusseg.data.given import Given
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.io.files import DIGEST_LENGTH, writing
from napari_trusseg.io.scans import read_source
from napari_trusseg.io.sources import Source

FORMAT = 1

T = TypeVar("T")

_OWNER_ONLY = 0o700
_KEYS: "WeakKeyDictionary[Scan, str]" = WeakKeyDictionary()


def key_of(scan: Scan) -> str:
    """Return what is equal for scans with the same pixels, and tells nothing of them."""
    if scan not in _KEYS:
        hashed = hashlib.sha256(repr((scan.pixels.shape, scan.pixels.dtype)).encode())
        hashed.update(np.ascontiguousarray(scan.pixels).data)
        _KEYS[scan] = hashed.hexdigest()[:DIGEST_LENGTH]
    return _KEYS[scan]


@dataclass(frozen=True)
class Whereabouts:
    """How to open a scan again: its `key`, its `name`, its files, and what the user said of it."""

    key: str
    name: str
    files: tuple[str, ...]
    members: tuple[str, ...]
    given: Given

    @classmethod
    def of(cls, scan: Scan) -> "Whereabouts":
        """Describe an open scan."""
        files = tuple(str(file.absolute()) for file in scan.header.files)
        return cls(key_of(scan), scan.name, files, scan.header.members, Given.of(scan.geometry))

    def applied_to(self, geometry: Geometry) -> Geometry:
        """Give the same pixels, from whatever file, the lengths that the user had given them."""
        if geometry.swept or self.given.sweep:  # those are its loop's, and shaped these pixels
            return geometry.confirmed() if self.given.spacing else geometry
        return self.given.applied_to(geometry)

    def read(self) -> Scan:
        """Read the scan from where it was."""
        files = tuple(map(Path, self.files))
        if not files:
            raise TrussegError(
                f"{self.name}: This scan has no file of its own. Take it out of its loop or its "
                "split screen again, or make it as you did then, and your work will be offered."
            )
        if all(map(Path.exists, files)):
            scan = read_source(Source(files, self.name, members=self.members), self.given)
            if key_of(scan) == self.key:
                return scan
        raise TrussegError(
            f"{self.name}: The scan has moved or changed. Open it from where it is now, and your "
            "work on it will be offered."
        )


class JsonFile(Generic[T]):
    """Reads and writes files that each hold one dataclass of a `kind`, with its ``format``."""

    def __init__(self, kind: type[T]) -> None:
        self._adapter = TypeAdapter(kind)

    def write(self, path: Path, value: T) -> None:
        """Write it whole, or not at all."""
        with naming(path), writing(path) as draft:
            draft.write_text(json.dumps(self._adapter.dump_python(value), indent=1), "ascii")

    def read(self, path: Path) -> T | None:
        """Return None if the file is gone, damaged, or from a later release."""
        with suppress(OSError, ValueError, KeyError, TypeError, TrussegError):
            stored = json.loads(path.read_bytes())
            if stored["format"] <= FORMAT:
                return self._adapter.validate_python(stored)
        return None


def make_private(folder: Path) -> None:
    """Make a store's folder, for this user alone."""
    folder.mkdir(_OWNER_ONLY, parents=True, exist_ok=True)
