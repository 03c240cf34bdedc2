"""File names, and files that are written whole or not at all."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock

from napari_trusseg.errors import TrussegError, naming

DIGEST_LENGTH = 32
"""How many hexadecimal digits of a hash are kept."""

_SCRATCH_PREFIX = ".trusseg-"


class FileInUseError(TrussegError):
    """A file cannot be read, moved or replaced. On Windows, another program has it open."""


def in_use(path: Path) -> FileInUseError:
    """Return the error for a file that the system holds back."""
    return FileInUseError(
        f"{path.name} is open in another program, such as Excel, or is protected. Close it, and "
        "try again."
    )


def suffix_of(path: Path) -> str:
    """Return the extension in lower case, with ``.nii.gz`` as one. A number is no extension."""
    if path.name.lower().endswith(".nii.gz"):
        return ".nii.gz"
    return "" if path.suffix[1:].isdigit() else path.suffix.lower()


def stem_of(path: Path) -> str:
    """Return the name without its extension."""
    return path.name[: len(path.name) - len(suffix_of(path))]


def require_content(path: Path) -> None:
    """Refuse a path that is no file, or an empty one."""
    if path.is_dir():
        raise TrussegError("This is a folder, not a file.")
    if not path.is_file():
        raise TrussegError("No such file.")
    if path.stat().st_size == 0:
        raise TrussegError("The file is empty. Copy or export it again.")


def visible_in(folder: Path) -> list[Path]:
    """List a folder by name, without what is hidden."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


def digest(paths: Iterable[Path]) -> str:
    """Return a hash of the content of some files, and of the files in any folder among them."""
    total = hashlib.sha256()
    for path in paths:
        files = visible_in(path) if path.is_dir() else [path]
        for file in files:
            with file.open("rb") as stream:
                total.update(hashlib.file_digest(stream, "sha256").digest())
    return total.hexdigest()[:DIGEST_LENGTH]


def numbered(name: str, pattern: str = "{}-{}") -> Iterator[str]:
    """Yield `name`, and then that with 2, 3 and so on, as the `pattern` joins the two."""
    yield name
    for number in count(2):
        yield pattern.format(name, number)


def unused(path: Path) -> Path:
    """Return `path`, or else the first of ``path-2``, ``path-3`` and so on that is free."""
    ending = path.name.removeprefix(stem_of(path))
    candidates = (path.with_name(stem + ending) for stem in numbered(stem_of(path)))
    return next(candidate for candidate in candidates if not candidate.exists())


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """Give a temporary folder inside `folder`, from which a rename cannot fail half way."""
    scratch = folder / f"{_SCRATCH_PREFIX}{secrets.token_hex(6)}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _sweep(folder)
        with _owning(scratch):
            scratch.mkdir()  # mkdtemp would keep all but the owner from the finished files
            yield scratch
    except OSError as error:
        if isinstance(error, PermissionError) and error.filename2:  # only a move has two names
            source = Path(error.filename)
            is_draft = source.is_relative_to(scratch)
            raise in_use(Path(error.filename2) if is_draft else source) from error
        raise TrussegError(f"Cannot write here: {error.strerror or error}.") from error


@contextmanager
def _owning(scratch: Path) -> Iterator[None]:
    """Lock a scratch folder, and remove it afterwards. A killed process loses its lock."""
    lock = FileLock(scratch.with_suffix(".lock"), blocking=False)
    lock.acquire()
    try:
        yield
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        lock.release()
        with suppress(OSError):
            os.remove(lock.lock_file)


def _sweep(folder: Path) -> None:
    """Remove the scratch folders of processes that were killed, as they may hold images."""
    for name in os.listdir(folder):
        if name.startswith(_SCRATCH_PREFIX) and (folder / name).is_dir():
            # Leaving `_owning` removes the folder. If it is still in use, the lock raises
            # TimeoutError, which is an OSError.
            with suppress(OSError), _owning(folder / name):
                pass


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


def require_closed(paths: Iterable[Path]) -> None:
    """Refuse files that another program holds, before the first of several is moved."""
    for path in filter(Path.exists, paths):
        try:
            path.rename(path)  # changes nothing, and fails on Windows as a real move would
        except PermissionError as error:
            raise in_use(path) from error


def put_in_place(draft: Path, folder: Path) -> Path:
    """Move a finished file, or a folder of them, from a scratch folder into `folder`."""
    path = folder / draft.name
    if path.is_dir() and draft.is_dir():
        path.rename(unused(draft))  # the old folder is then removed with the scratch folder
    return draft.replace(path)


def refuse_to_replace(path: Path, draft: Path | None = None) -> None:
    """Raise if `path` exists, unless it has the content of `draft`."""
    if path.exists() and (draft is None or digest([draft]) != digest([path])):
        raise TrussegError(
            "A different file of this name exists, and was kept. Write somewhere else, or pass "
            "--overwrite."
        )
