"""The ``trusseg`` command. Each module imports the core only when it runs, to keep --help quick."""

import signal
import sys

import typer

from napari_trusseg.cli.cross_validate import cross_validate
from napari_trusseg.cli.demo import demo
from napari_trusseg.cli.evaluate import evaluate
from napari_trusseg.cli.gui import gui
from napari_trusseg.cli.info import info
from napari_trusseg.cli.live import live
from napari_trusseg.cli.segment import segment
from napari_trusseg.cli.simulate import simulate
from napari_trusseg.cli.startup import skip_last_collection
from napari_trusseg.cli.terminal import complain, speaking
from napari_trusseg.cli.train import train
from napari_trusseg.cli.two_view import two_view
from napari_trusseg.errors import TrussegError

app = typer.Typer(
    help="Outline the prostate in transrectal ultrasound. A research tool, not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_COMMANDS = demo, gui, segment, two_view, live, train, cross_validate, evaluate, info, simulate
for command in _COMMANDS:
    app.command()(command)


def main(arguments: list[str] | None = None) -> None:
    """Run a command, and exit with 1 and a message if the user must put something right."""
    if arguments is None:  # a program that is asked to end then removes its unfinished files
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        skip_last_collection()
    try:
        with speaking():
            app(arguments, prog_name="trusseg")
    except TrussegError as error:
        complain(str(error))
        raise SystemExit(1) from None
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}." if error.filename else str(error))
        raise SystemExit(1) from None
