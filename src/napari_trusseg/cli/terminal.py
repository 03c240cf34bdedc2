"""Messages, tables and progress bars. Users' text is never read as markup."""

import io
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import rich.progress
from rich.console import Console
from rich.table import Table

from napari_trusseg.errors import TrussegWarning
from napari_trusseg.progress import Progress, Work, finish

T = TypeVar("T")


def say(text: str) -> None:
    """Print one line."""
    _console().print(text, soft_wrap=True)


def complain(text: str) -> None:
    """Print an error."""
    _console(stderr=True).print(f"Error: {text}", style="red", soft_wrap=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table, with floats to three places."""
    table = Table(*header, box=None, pad_edge=False)
    for row in rows:
        cells = (f"{cell:.3f}" if isinstance(cell, float) else cell for cell in row)
        table.add_row(*("" if cell is None else str(cell) for cell in cells))
    console = _console()
    console.width = 1000  # a narrow terminal may wrap lines, but no cell is cut or split
    console.print(table)


def run(work: Work[T]) -> T:
    """Do `work` under a progress bar."""
    with progress_bar() as show:
        return finish(work, show)


@contextmanager
def progress_bar() -> Iterator[Callable[[Progress], None]]:
    """Give a function that moves a progress bar, if there is a terminal to show one."""
    console = _console(stderr=True)
    bar = rich.progress.Progress(
        rich.progress.BarColumn(),
        rich.progress.TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    with bar:
        task = bar.add_task("", total=1)
        yield lambda now: bar.update(task, completed=now.share, description=now.doing)


@contextmanager
def speaking() -> Iterator[None]:
    """Print our warnings as plain lines, and spell out what the console's encoding lacks."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    show_others = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *where: Any) -> None:
        if issubclass(category, TrussegWarning):
            say(str(message))
        else:
            show_others(message, category, *where)

    warnings.showwarning = show  # type: ignore[assignment]
    try:
        yield
    finally:
        warnings.showwarning = show_others


def _console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)
