"""``trusseg segment``."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from napari_trusseg.cli import options
from napari_trusseg.cli.terminal import complain, run, say


def _option(panel: str, text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, **more)


def segment(
    inputs: Annotated[list[Path], typer.Argument(help="Scans, or folders of them.")],
    out: Annotated[Path, typer.Option(help="The folder for the masks and results.csv.")],
    model: Annotated[Path | None, typer.Option(help="By default the built-in one.")] = None,
    method: options.Method = None,
    spacing: options.Spacing = None,
    step: options.Step = None,
    force_spacing: options.ForceSpacing = True,
    cine: options.Cine = False,
    stack: Annotated[
        bool, typer.Option("--stack", help="A folder's pictures are the slices of one scan.")
    ] = False,
    series: options.Series = None,
    formats: Annotated[
        str,
        _option(
            "Export",
            "Any of mask, csv, stl, png, html, seg and rtstruct.",
            "--format",
            metavar="F,...",
        ),
    ] = "mask",
    psa: Annotated[
        str | None, _option("Export", "In ng/mL, or a table with the columns scan and psa.")
    ] = None,
    margin: Annotated[
        str | None, _option("Export", "Such as 3 or 3,posterior=0.", metavar="MM[,SIDE=MM...]")
    ] = None,
    patient_left: Annotated[
        str | None,
        _option(
            "Export",
            "The image's side that is the patient's left.",
            metavar="left|right|top|bottom",
        ),
    ] = None,
    base_end: Annotated[
        str | None,
        _option("Export", "The slice towards which the base lies.", metavar="first|last"),
    ] = None,
    jobs: Annotated[int, _option("Cohorts", "Scans to work on at once.", min=1)] = 1,
    scheduler: Annotated[
        str | None, _option("Cohorts", "Run on this Dask cluster.", metavar="ADDRESS")
    ] = None,
    changes: options.Changes = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Outline the prostate in each scan. One that fails does not stop the others."""
    from napari_trusseg.cohort.folder import Folder
    from napari_trusseg.cohort.run import Run
    from napari_trusseg.cohort.tasks import Order
    from napari_trusseg.exporting.formats import check_formats
    from napari_trusseg.models.model import Model, built_in_model, check_method
    from napari_trusseg.results.margins import Margins
    from napari_trusseg.results.sides import Sides

    wanted = tuple(name.strip().lower() for name in formats.split(","))
    check_formats(wanted)
    check_method(method)
    loaded = Model.load(model) if model else built_in_model()
    loaded = loaded.with_settings(options.parse_settings(changes, base=loaded.settings))
    order = Order(
        model=loaded.fingerprint,
        method=method,
        given=options.parse_given(spacing, force_spacing, step, cine),
        formats=wanted,
        margins=Margins.parse(margin) if margin else None,
        sides=Sides(patient_left, base_end),  # type: ignore[arg-type]
        overwrite=overwrite,
    )
    folder = Folder(out.absolute())
    cohort = Run(
        folder, loaded, order, _parse_psa(psa), stack, series, jobs, scheduler, say, complain
    )
    outcomes = run(cohort.over(inputs))

    counts: Counter[object] = Counter()
    for outcome in outcomes:
        status = "ok" if outcome.row["review"] == "accepted" else outcome.row["status"]
        counts["failed" if outcome.has_failed else status] += 1
    say(
        f"{counts['ok']} ok, {counts['review']} to review, {counts['failed']} failed. "
        f"See {out / folder.table.name}"
    )
    if any(outcome.problems for outcome in outcomes):
        raise typer.Exit(1)


def _parse_psa(text: str | None) -> float | Path | None:
    """Read ``--psa`` as a number, or as the name of a table."""
    from napari_trusseg.measure.size import parse_psa

    if text is None:
        return None
    return Path(text) if Path(text).suffix[1:].isalpha() else parse_psa(text)
