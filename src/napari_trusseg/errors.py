"""The one error type that is meant for users."""

from collections.abc import Iterator
from contextlib import contextmanager


class TrussegError(Exception):
    """Something the user can put right. The message gives the cause and what to do."""


@contextmanager
def naming(subject: object) -> Iterator[None]:
    """Put `subject`, a file or a case, in front of any `TrussegError` raised inside."""
    try:
        yield
    except TrussegError as error:
        if not subject:
            raise
        raise type(error)(f"{subject}: {error}") from error
