"""``trusseg info``."""

import zipfile
from dataclasses import fields
from pathlib import Path
from typing import Annotated

import typer

from napari_trusseg.cli import options
from napari_trusseg.cli.terminal import say, show_table


def info(
    file: Annotated[Path, typer.Argument(help="A scan or a model.")],
    spacing: options.Spacing = None,
    force_spacing: options.ForceSpacing = False,
) -> None:
    """Say what was read from a scan, or show a model's card."""
    from napari_trusseg.io.archive import SUFFIX

    if file.suffix.lower() == SUFFIX or zipfile.is_zipfile(file):
        _describe_model(file)
    else:
        _describe_scan(file, options.parse_spacing(spacing, force_spacing), force_spacing)


def _describe_scan(file: Path, spacing: tuple[float, ...] | None, force: bool) -> None:
    from napari_trusseg.io.scans import read_with_fallback
    from napari_trusseg.probe.overview import BlankImageError
    from napari_trusseg.probe.stack import find_stack
    from napari_trusseg.probe.view import find_view
    from napari_trusseg.scan import shape_text

    scan = read_with_fallback(file, spacing, force)
    say(f"Kind: {scan.kind}")
    say(f"Shape: {shape_text(scan.pixels.shape)}, {scan.pixels.dtype}")
    say(f"Spacing: {scan.calibration}")
    try:
        if scan.kind == "frame":
            say(f"Probe: {find_view(scan)}")
        else:
            stack = find_stack(scan)
            say(f"Probe: along axis {stack.view.probe.slice_axis}, {stack.view}")
            say(f"Slices that are not blank: {stack.first} to {stack.last}")
    except BlankImageError as error:
        say(f"Probe: not found. {error}")


def _describe_model(file: Path) -> None:
    from napari_trusseg.model import Model

    model = Model.load(file)
    say(f"Model {model.fingerprint}, trained on {model.card}")
    for kind in ("frame", "volume"):
        for name, learned in model.methods_for(kind).items():
            calibration = "calibrated" if learned.scale.calibrated else "uncalibrated"
            say(f"Method {name}: from {calibration} {kind}s")
    groups = [getattr(model.settings, group.name) for group in fields(model.settings)]
    rows = (
        (name, str(getattr(group, name)), field.description)
        for group in groups
        for name, field in type(group).__pydantic_fields__.items()
    )
    show_table(("Setting", "Value", "Meaning"), rows)
