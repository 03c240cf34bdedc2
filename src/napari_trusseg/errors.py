"""The one error type and the one warning type that are meant for users."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_FILE: ContextVar[str] = ContextVar("file", default="")
_IS_QUIET: ContextVar[bool] = ContextVar("is_quiet", default=False)


class TrussegError(Exception):
    """Something the user can put right. The message gives the cause and what to do.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> try:
    ...     ts.Scan([[0] * 64] * 64, spacing=-1)
    ... except ts.TrussegError as error:
    ...     print("refused")
    refused
    """


class TrussegWarning(UserWarning):
    """Something the user should know of work that went through."""


@contextmanager
def naming(subject: object) -> Iterator[None]:
    """Put `subject`, a file or a case, in front of any `TrussegError` raised inside."""
    try:
        yield
    except TrussegError as error:
        if not subject:
            raise
        raise type(error)(f"{subject}: {error}") from error


@contextmanager
def reading(file: object) -> Iterator[None]:
    """Do as `naming`, for warnings too. It must not be held across a generator's yield."""
    token = _FILE.set(f"{file}: ")
    try:
        with naming(file):
            yield
    finally:
        _FILE.reset(token)


def warn(message: str) -> None:
    """Issue a `TrussegWarning`, with the name of any file that is being read."""
    warnings.warn(_FILE.get() + message, TrussegWarning, stacklevel=2)


def describe_fault(error: BaseException) -> str:
    """Name an unexpected error by its type alone, because its words may quote a DICOM header."""
    return f"A fault in napari-trusseg: {type(error).__name__}."


class _WhileQuiet(type):
    """Makes a warning category that matches libraries' warnings only inside `quietly`."""

    def __subclasscheck__(cls, category: type) -> bool:
        return _IS_QUIET.get() and not issubclass(category, TrussegWarning)


class _LibraryWarning(Warning, metaclass=_WhileQuiet):
    pass


@contextmanager
def quietly() -> Iterator[None]:
    """Hide the warnings of file libraries, which quote values that may name the patient.

    Only this thread is silenced, and only meanwhile. ``warnings.catch_warnings`` would act on the
    whole process, and two threads that use it can leave every warning off for good.
    """
    if not warnings.filters or warnings.filters[0][2] is not _LibraryWarning:
        warnings.filterwarnings("ignore", category=_LibraryWarning)
    token = _IS_QUIET.set(True)
    try:
        yield
    finally:
        _IS_QUIET.reset(token)
