"""The files of one scan: a single file, a DICOM series or a stack of numbered pictures."""

import hashlib
import os
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.io.files import DIGEST_LENGTH, digest, require_content, stem_of, suffix_of
from napari_trusseg.io.images import DETACHED_SUFFIXES, read_image
from napari_trusseg.io.limits import check_unpacked_size

_MOST_LISTED = 12  # scans, in a message
_ENCRYPTED_FLAG = 1  # of a member of a zip
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)


@dataclass(frozen=True)
class Source:
    """The files of one scan.

    Attributes
    ----------
    files : tuple of Path
    name : str
        The name of its file or its folder.
    series : int or None
        Its DICOM series number.
    about : str
        A short description, by which the user can choose among several scans.
    problem : str
        Why a folder or a zip gave no scans. Reading this source then fails, and no other does.
    members : tuple of str
        Its DICOM files within a zip, if the one file is that.
    """

    files: tuple[Path, ...]
    name: str
    series: int | None = None
    about: str = ""
    problem: str = ""
    members: tuple[str, ...] = ()

    @classmethod
    def of_file(cls, path: Path) -> "Source":
        """Return the source of a scan that is one file."""
        return cls((path,), path.name)

    @classmethod
    def failed(cls, path: Path, problem: str) -> "Source":
        """Return a source for a folder or a zip that has a `problem`, and so gives no scans."""
        return cls((path,), path.resolve().name, problem=problem)

    @property
    def path(self) -> Path:
        """The file, or the folder that holds all of several."""
        return Path(os.path.commonpath(self.files))

    @property
    def stem(self) -> str:
        """What the names of its exports start with."""
        stem = stem_of(Path(self.name)) if len(self.files) == 1 else self.name
        return stem.strip()  # as a table's cells are

    def require_readable(self) -> None:
        """Refuse a source that has a problem, or whose first file is missing or empty."""
        if self.problem:
            raise TrussegError(self.problem)
        with naming(self.path):
            require_content(self.files[0])

    def content(self) -> str:
        """Return a hash of the scan. A detached header alone may be the same for many scans."""
        extra = "\0".join(self.members).encode(errors="replace")
        if suffix_of(self.files[0]) in DETACHED_SUFFIXES:
            with naming(self.path):
                extra = read_image(self.path).values.tobytes()
        of_files = digest(self.files)
        if not extra:
            return of_files
        return hashlib.sha256(of_files.encode() + extra).hexdigest()[:DIGEST_LENGTH]


@contextmanager
def opening_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    """Open a zip, whose members are then read where they are, and never unpacked onto a disk."""
    require_content(path)
    try:
        archive = zipfile.ZipFile(path)
    except zipfile.BadZipFile as error:
        raise TrussegError("The zip is truncated or damaged. Copy it again.") from error
    with archive:
        for member in archive.infolist():
            check_unpacked_size(member.file_size)
            if member.flag_bits & _ENCRYPTED_FLAG:
                raise TrussegError("The zip has a password. Unpack it first.")
            if member.compress_type not in _ZIP_METHODS:
                raise TrussegError("The zip is packed in a way that is not read. Unpack it first.")
        yield archive


def choose_source(sources: Sequence[Source], series: int | None) -> Source:
    """Return the only scan, or the one of a `series` number. Otherwise, list the choices."""
    chosen = [source for source in sources if series in (None, source.series)]
    if len(chosen) == 1:
        return chosen[0]
    listed = [source.about or source.name for source in sources[:_MOST_LISTED]]
    if len(sources) > _MOST_LISTED:
        listed.append("...")
    raise TrussegError(
        f"There are {len(sources)} scans: {'; '.join(listed)}. Choose one by its file, or by its "
        "series number (--series)."
    )
