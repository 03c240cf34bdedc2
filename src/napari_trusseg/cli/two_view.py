"""``trusseg two-view``."""

from pathlib import Path
from typing import Annotated

import typer

from napari_trusseg.cli import options
from napari_trusseg.cli.terminal import say
from napari_trusseg.errors import TrussegError
from napari_trusseg.exporting.formats import FORMATS


def two_view(
    transverse: Annotated[Path, typer.Argument(help="The transverse frame, or a split screen.")],
    out: Annotated[Path, typer.Option(help="The folder for the files and results.csv.")],
    sagittal: Annotated[Path | None, typer.Argument(help="The sagittal frame.")] = None,
    model: Annotated[Path | None, typer.Option(help="By default the built-in one.")] = None,
    spacing: options.Spacing = None,
    sagittal_spacing: Annotated[
        str | None,
        typer.Option(metavar="MM[,MM]", help="The sagittal frame's pixel size, if it differs."),
    ] = None,
    psa: Annotated[str | None, typer.Option(help="In ng/mL, for its density.")] = None,
    formats: Annotated[
        str, typer.Option("--format", metavar="F,...", help=f"Any of {', '.join(FORMATS)}.")
    ] = "mask,html",
    overwrite: options.Overwrite = False,
) -> None:
    """Measure the width, height and length on two frames, and give the ellipsoid volume."""
    from dataclasses import replace

    from napari_trusseg.cohort.two_views import file_two_views
    from napari_trusseg.io.scans import read_scan
    from napari_trusseg.measure.size import parse_psa
    from napari_trusseg.models.model import Model, built_in_model
    from napari_trusseg.pipeline.pairing import segment_views, split_screen
    from napari_trusseg.results.details import Details

    details = Details(psa=parse_psa(psa) if psa else None)
    loaded = Model.load(model) if model else built_in_model()
    across = read_scan(transverse, options.parse_spacing(spacing))
    if sagittal:
        along = read_scan(sagittal, options.parse_spacing(spacing))
    else:
        across, along = split_screen(across, loaded)
    if own_spacing := options.parse_spacing(sagittal_spacing):
        along = replace(along, geometry=along.geometry.with_spacing(own_spacing))
    for scan in (across, along):
        if scan.geometry.pixel_size is None:
            raise TrussegError(f"{scan.name}: The pixel size is unknown. Give it with --spacing.")

    views = replace(segment_views(across, along, loaded), details=details)
    file_two_views(views, out, options.parse_formats(formats), overwrite=overwrite)
    for title, text in views.measures.in_words().items():
        say(f"{title}: {text}")
    say(f"Status: {views.status}. {views.message}".strip())
    say(f"See {out / 'results.csv'}")
