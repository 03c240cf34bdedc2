"""File names, and files that are written whole or not at all."""

import filecmp
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from napari_trusseg.errors import TrussegError, naming


def suffix_of(path: Path) -> str:
    """Return the extension in lower case, with ``.nii.gz`` as one."""
    return ".nii.gz" if path.name.lower().endswith(".nii.gz") else path.suffix.lower()


def stem_of(path: Path) -> str:
    """Return the name without its extension."""
    return path.name[: len(path.name) - len(suffix_of(path))]


def require_content(path: Path) -> None:
    """Refuse a path that is no file, or an empty one."""
    if not path.is_file():
        raise TrussegError("This is a folder, not a file." if path.is_dir() else "No such file.")
    if path.stat().st_size == 0:
        raise TrussegError("The file is empty. Copy or export it again.")


def unused(path: Path) -> Path:
    """Return `path`, or else the first of ``path-2``, ``path-3`` and so on that is free."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    return next(free for free in numbered if not free.exists()) if path.exists() else path


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """Give a temporary folder inside `folder`, from which a rename cannot fail half way."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".trusseg-", dir=folder) as scratch:
            yield Path(scratch)
    except OSError as error:
        raise TrussegError(f"Cannot write here: {error.strerror or error}.") from error


def require_writable(folder: Path) -> None:
    """Make `folder` if need be, and refuse one that takes no files."""
    with naming(folder), scratch_in(folder):
        pass


@contextmanager
def writing(path: Path, overwrite: bool = True) -> Iterator[Path]:
    """Give a temporary path to write to, and move the finished file to `path`.

    Without `overwrite`, a file that is there with other content is kept, and that is an error.
    """
    with scratch_in(path.parent) as scratch:
        draft = scratch / f"draft{suffix_of(path)}"
        yield draft
        if not overwrite:
            refuse_to_replace(path, draft)
        os.replace(draft, path)


def refuse_to_replace(path: Path, draft: Path) -> None:
    """Raise if `path` exists with other content than `draft`."""
    if path.exists() and not filecmp.cmp(draft, path, shallow=False):
        raise TrussegError(
            "A different file of this name exists, and was kept. Write somewhere else, or pass "
            "--overwrite."
        )
