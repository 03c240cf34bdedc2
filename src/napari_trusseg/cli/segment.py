"""``trusseg segment``."""

from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from napari_trusseg.cli import options
from napari_trusseg.cli.terminal import complain, run, say
from napari_trusseg.errors import TrussegError
from napari_trusseg.progress import Progress, Work

if TYPE_CHECKING:
    from napari_trusseg.io.table import Row


def segment(
    inputs: Annotated[list[Path], typer.Argument(help="Scans, or folders of them.")],
    out: Annotated[Path, typer.Option(help="The folder for the masks and results.csv.")],
    model: Annotated[Path | None, typer.Option(help="By default the built-in one.")] = None,
    method: options.Method = None,
    spacing: options.Spacing = None,
    force_spacing: options.ForceSpacing = False,
    cine: options.Cine = False,
    formats: Annotated[
        str, typer.Option("--format", metavar="F,...", help="Any of mask, csv and png (overlay).")
    ] = "mask",
    jobs: Annotated[int, typer.Option(min=1, help="Scans to work on at once.")] = 1,
    changes: options.Changes = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Outline the prostate in each scan. One that fails does not stop the others."""
    from napari_trusseg import pipeline
    from napari_trusseg.io import results
    from napari_trusseg.io.files import require_writable
    from napari_trusseg.io.scans import read_with_fallback
    from napari_trusseg.model import Model, built_in_model, check_method

    wanted = [name.strip().lower() for name in formats.split(",")]
    results.check_formats(wanted)
    check_method(method)
    given = options.parse_spacing(spacing, force_spacing)
    loaded = Model.load(model) if model else built_in_model()
    loaded = loaded.with_settings(options.parse_settings(changes, base=loaded.settings))
    sources, table = _sources(inputs, out), out / "results.csv"
    require_writable(out)
    results.earlier_rows(table)  # so that one that cannot be read stops the run at its start

    def process(source: Path) -> "Row":
        try:
            result = pipeline.segment(
                read_with_fallback(source, given, force_spacing, cine), loaded, method
            )
            results.write_result(result, source, out, wanted, overwrite)
        except TrussegError as error:
            complain(str(error))
            # Folders are often named after patients, so the table gets file names alone.
            reason = str(error).replace(str(source), source.name)
            return results.result_row(source, reason.replace(str(out / "_")[:-1], ""), loaded)
        return results.result_row(source, result, loaded)

    rows: list[Row] = []
    try:
        run(_process_all(process, sources, jobs, rows))
    finally:
        if rows and (kept := results.add_rows(table, rows)):
            say(f"The table had been edited, so it was kept as {kept}")

    counts = Counter(row["status"] for row in rows)
    say(f"{counts['ok']} ok, {counts['review']} to review, {counts['failed']} failed. See {table}")
    if counts["failed"]:
        raise typer.Exit(1)


def _sources(inputs: Sequence[Path], out: Path) -> list[Path]:
    from napari_trusseg.io.files import stem_of
    from napari_trusseg.io.results import is_output
    from napari_trusseg.io.scans import scan_files

    by_stem: dict[str, Path] = {}
    for given in inputs:
        for path in scan_files(given) if given.is_dir() else [given]:
            if given.resolve() == out.resolve() and is_output(path):
                continue
            first = by_stem.setdefault(stem_of(path).casefold(), path)
            if first.resolve() != path.resolve():
                raise TrussegError(
                    f"{first} and {path} would be saved under one name. Rename one, or give each "
                    "its own --out."
                )
    return list(by_stem.values())


def _process_all(
    process: "Callable[[Path], Row]", sources: Sequence[Path], jobs: int, rows: "list[Row]"
) -> Work[None]:
    """Append to `rows` as it goes, so that an interrupt loses none."""
    pool = ThreadPoolExecutor(jobs)
    try:
        for row in pool.map(process, sources):
            rows.append(row)
            yield Progress(str(row["scan"]), len(rows) / len(sources))
    finally:
        pool.shutdown(cancel_futures=True)
