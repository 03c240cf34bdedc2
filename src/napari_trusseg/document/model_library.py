"""The models that the user has trained, each a file that bears its name."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from pathlib import Path

from napari_trusseg.errors import TrussegError
from napari_trusseg.io.dataset import free_name
from napari_trusseg.models.archive import SUFFIX
from napari_trusseg.models.model import Model

_REMEMBERED = 256  # descriptions, so that listing reads each file only once


@dataclass(frozen=True)
class Entry:
    """A kept model's `file`, its `fingerprint`, and what it was trained on and scored, in words."""

    file: Path
    fingerprint: str
    about: str

    @property
    def name(self) -> str:
        """What the user calls it."""
        return self.file.stem


@dataclass(frozen=True)
class ModelLibrary:
    """Keeps models in a `folder`. Only the user's word removes one."""

    folder: Path

    def entries(self) -> list[Entry]:
        """List the models that can be opened, with the newest first."""
        written = {file: file.stat().st_mtime_ns for file in self.folder.glob(f"*{SUFFIX}")}
        entries = []
        for file in sorted(written, key=written.__getitem__, reverse=True):
            with suppress(TrussegError):
                entries.append(_entry(file, written[file]))
        return entries

    def keep(self, model: Model) -> Path:
        """Save a model under today's date, or in its own file if it has one, as after a score."""
        own = [entry.file for entry in self.entries() if entry.fingerprint == model.fingerprint]
        wanted = f"{'adapted' if model.card.base else 'trained'}-{date.today()}"
        file = own[0] if own else self.folder / (free_name(wanted, self._names()) + SUFFIX)
        model.save(file)
        return file

    def rename(self, entry: Entry, name: str) -> Path:
        """Give a model another name, and return its file."""
        if not any(map(str.isalnum, name)):
            raise TrussegError("A model's name needs a letter or a digit.")
        name = free_name(name, [])
        others = {each.casefold() for each in self._names() if each != entry.name}
        if name.casefold() in others:
            raise TrussegError(f"Another model is called {name}.")
        return entry.file.rename(self.folder / (name + SUFFIX))

    def _names(self) -> list[str]:
        return [file.stem for file in self.folder.glob(f"*{SUFFIX}")]


@lru_cache(_REMEMBERED)
def _entry(file: Path, written_ns: int) -> Entry:
    model = Model.load(file)
    return Entry(file, model.fingerprint, str(model.card))
