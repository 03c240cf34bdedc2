"""``trusseg segment``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from napari_trusseg.cli import options
from napari_trusseg.cli.startup import importing
from napari_trusseg.cli.terminal import progress_bar, say
from napari_trusseg.exporting.formats import FORMATS


def _option(panel: str, text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, **more)


def segment(
    inputs: Annotated[list[Path], typer.Argument(help="Scans, or folders of them.")],
    out: Annotated[Path, typer.Option(help="The folder for the masks and results.csv.")],
    model: Annotated[Path | None, typer.Option(help="By default the built-in one.")] = None,
    method: options.Method = None,
    plane: Annotated[
        str | None,
        typer.Option(metavar="transverse|sagittal", help="That of frames. By default it is found."),
    ] = None,
    outlines: Annotated[
        Path | None,
        typer.Option(help="Start from the masks in this folder, which are named after the scans."),
    ] = None,
    label: options.Label = None,
    spacing: options.Spacing = None,
    step: options.Step = None,
    force_spacing: options.ForceSpacing = True,
    cine: options.Cine = False,
    stack: Annotated[
        bool, typer.Option("--stack", help="A folder's pictures are the slices of one scan.")
    ] = False,
    series: options.Series = None,
    sweep: options.Sweep = None,
    probe_radius: options.ProbeRadius = None,
    calibration: options.Calibration = None,
    formats: Annotated[
        str,
        _option("Export", f"Any of {', '.join(FORMATS)}.", "--format", metavar="F,..."),
    ] = "mask",
    psa: Annotated[
        str | None, _option("Export", "In ng/mL, or a table with the columns scan and psa.")
    ] = None,
    margin: Annotated[
        str | None, _option("Export", "Such as 3 or 3,posterior=0.", metavar="MM[,SIDE=MM...]")
    ] = None,
    spare_rectum: Annotated[
        bool, _option("Export", "Stop the margin at the rectum.", "--spare-rectum")
    ] = False,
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
    with importing():
        from napari_trusseg.cli.printing_tally import PrintingTally
        from napari_trusseg.cohort.folder import Folder
        from napari_trusseg.cohort.segmenting import segment_folder
        from napari_trusseg.io.masks import parse_label
        from napari_trusseg.models.model import Model, built_in_model
        from napari_trusseg.results.margins import Margins
        from napari_trusseg.results.sides import Sides

    loaded = Model.load(model) if model else built_in_model()
    settings = options.parse_settings(changes, base=loaded.settings)
    given = options.parse_given(spacing, force_spacing, step, cine)
    with progress_bar() as show_progress:
        tally = PrintingTally(show_progress)
        segment_folder(
            inputs,
            out,
            model=loaded.with_settings(settings),
            method=method,
            plane=plane,
            outlines=outlines,
            label=parse_label(label),
            spacing=given.spacing,
            step=given.step,
            force_spacing=force_spacing,
            cine=cine,
            stack=stack,
            series=series,
            sweep=options.parse_sweep(sweep),
            probe_radius=probe_radius,
            calibration=calibration,
            formats=options.parse_formats(formats),
            psa=psa,
            margins=Margins.parse(margin) if margin else None,
            spare_rectum=spare_rectum,
            sides=Sides(patient_left, base_end),  # type: ignore[arg-type]
            jobs=jobs,
            scheduler=scheduler,
            overwrite=overwrite,
            listener=tally,
        )
    say(f"{tally}. See {Folder(out).table}")
    if tally.problems:
        raise typer.Exit(1)
