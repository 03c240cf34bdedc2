"""``trusseg info``."""

import zipfile
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from napari_trusseg.cli import options
from napari_trusseg.cli.terminal import say, show_table

if TYPE_CHECKING:
    from napari_trusseg.data.scan import Scan


def info(
    file: Annotated[
        Path, typer.Argument(help="A scan, a folder of slices, a segmentation or a model.")
    ],
    spacing: options.Spacing = None,
    step: options.Step = None,
    force_spacing: options.ForceSpacing = True,
    series: options.Series = None,
    sweep: options.Sweep = None,
    probe_radius: options.ProbeRadius = None,
    calibration: options.Calibration = None,
) -> None:
    """Say what was read from a scan, or show a model's card."""
    from napari_trusseg.io.finding import holds_scans
    from napari_trusseg.io.masks import list_structures
    from napari_trusseg.io.scans import read_source, source_at
    from napari_trusseg.io.sweeps import stated_sweep
    from napari_trusseg.models.archive import SUFFIX

    if file.suffix.lower() == SUFFIX or (zipfile.is_zipfile(file) and not holds_scans(file)):
        _describe_model(file)
    elif structures := list_structures(file):
        show_table(("Label", "Structure"), structures.items())
    else:
        given = options.parse_given(spacing, force_spacing, step)
        stated = stated_sweep(options.parse_sweep(sweep), probe_radius, calibration)
        _describe_scan(read_source(source_at(file, series), replace(given, sweep=stated)))


def _describe_scan(scan: "Scan") -> None:
    from napari_trusseg.data.geometry import Kind, shape_text

    say(f"Kind: {scan.kind}")
    say(f"Shape: {shape_text(scan.pixels.shape)}, {scan.pixels.dtype}")
    say(f"Spacing: {scan.calibration}")
    for remark in (*scan.doubts, *scan.notes):
        say(remark)
    if scan.kind is Kind.CINE:
        say("The file gives no step between its images. If they are a stepper's, pass --step.")
        say("If they are a rotational sweep, pass --sweep and --probe-radius.")
    if scan.header.tracking:
        say("Its frames are tracked. For their volume, pass --calibration, or --sweep tracked.")
    if scan.header.views:
        say(f"Views side by side: {len(scan.header.views)}")
    _describe_probe(scan)


def _describe_probe(scan: "Scan") -> None:
    from napari_trusseg.models.model import built_in_model
    from napari_trusseg.probe.locate import locate
    from napari_trusseg.probe.overview import BlankImageError

    try:
        location = locate(scan, built_in_model().finder_for(scan.kind))
    except BlankImageError as error:
        say(f"Probe: not found. {error}")
        return
    if location.gland.is_there:
        say(f"Plane: {location.view.plane}")
    else:
        say("No prostate was found.")
    if location.stack is None:
        say(f"Probe: {location.view}")
    else:
        say(f"Probe: along axis {location.view.probe.slice_axis}, {location.view}")
        say(f"Slices that are not blank: {location.stack.first} to {location.stack.last}")


def _describe_model(file: Path) -> None:
    from napari_trusseg.data.geometry import Kind
    from napari_trusseg.models.model import Model

    model = Model.load(file)
    say(f"Model {model.fingerprint}, trained on {model.card}")
    for kind in (Kind.FRAME, Kind.VOLUME):
        for name, method in model.methods_for(kind).items():
            calibration = "calibrated" if method.poses.scale.calibrated else "uncalibrated"
            say(f"Method {name}: from {calibration} {kind}s")
    groups = [getattr(model.settings, group.name) for group in fields(model.settings)]
    rows = (
        (name, str(getattr(group, name)), field.description)
        for group in groups
        for name, field in type(group).__pydantic_fields__.items()
    )
    show_table(("Setting", "Value", "Meaning"), rows)
