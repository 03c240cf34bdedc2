"""Options that several commands share, and what they turn into."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from napari_trusseg.cli.terminal import run, say
from napari_trusseg.errors import TrussegError

if TYPE_CHECKING:
    from napari_trusseg.data.cases import Case
    from napari_trusseg.data.given import Given
    from napari_trusseg.models.model import Model
    from napari_trusseg.settings import Settings

Dataset = Annotated[Path, typer.Argument(help="A folder with images/ and labels/.")]
Spacing = Annotated[
    str | None,
    typer.Option(
        metavar="MM[,MM...]",
        help="The pixel size, as one value or two. Three have the step too, in array order.",
    ),
]
Step = Annotated[
    float | None,
    typer.Option(metavar="MM", help="The stepper's increment, which makes a stack a volume."),
]
Series = Annotated[
    int | None, typer.Option(help="The DICOM series number, in a folder of several.")
]
ForceSpacing = Annotated[
    bool,
    typer.Option(
        "--force-spacing/--fill-spacing",
        help="Use --spacing and --step for every file, or only where its own are not sure.",
    ),
]
Cine = Annotated[
    bool, typer.Option("--cine", help="A stack of images is frames in time, not a volume.")
]
Sweep = Annotated[
    str | None,
    typer.Option(
        metavar="FIRST,LAST",
        help="A loop is a rotational sweep over these degrees. Or every frame's, or `tracked`.",
        rich_help_panel="Sweeps",
    ),
]
ProbeRadius = Annotated[
    float | None,
    typer.Option(
        metavar="MM",
        help="From the frames' last row, at the probe's face, to the axis of rotation.",
        rich_help_panel="Sweeps",
    ),
]
Calibration = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="The PLUS configuration file of a tracked sweep.",
        rich_help_panel="Sweeps",
    ),
]
Label = Annotated[
    str | None, typer.Option(help="The gland's value in a mask, or its name in DICOM.")
]
Method = Annotated[
    str | None,
    typer.Option(
        help="learned, the default; mrf for frames; texture for volumes; or an installed one."
    ),
]
Base = Annotated[
    str | None, typer.Option(metavar="MODEL", help="Adapt this model file, or `built-in`.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace files that exist.")]
Published = Annotated[
    bool, typer.Option("--published", help="Start from the choices of Vafaie (2012).")
]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Change a setting; `info MODEL` lists them."),
]


def parse_given(
    spacing: str | None, force: bool, step: float | None = None, cine: bool = False
) -> "Given":
    """Read the options that say what a scan's geometry is."""
    from napari_trusseg.data.given import Given

    if step is not None and (cine or not 0 < step < float("inf")):
        raise TrussegError("--step takes mm above 0, and does not go with --cine.")
    return Given(parse_spacing(spacing), step, force, cine)


def parse_spacing(text: str | None) -> tuple[float, ...] | None:
    """Read ``--spacing``."""
    if text is None:
        return None
    try:
        spacing = tuple(float(part) for part in text.split(","))
    except ValueError:
        spacing = ()
    if not 1 <= len(spacing) <= 3 or not all(0 < step < float("inf") for step in spacing):
        raise TrussegError(f"--spacing {text}: Give mm above 0, such as 0.2 or 0.2,0.15.")
    return spacing


def parse_sweep(text: str | None) -> list[str] | str | None:
    """Split ``--sweep`` into its angles, if it has any."""
    return text.split(",") if text and "," in text else text


def parse_formats(text: str) -> list[str]:
    """Read ``--format``."""
    return [name.strip().lower() for name in text.split(",")]


def parse_settings(
    changes: list[str] | None, published: bool = False, base: "Settings | None" = None
) -> "Settings":
    """Apply ``--set`` to the published settings, to `base`, or else to the defaults."""
    from napari_trusseg.settings import PUBLISHED, Settings

    pairs = (change.partition("=") for change in changes or [])
    named = {name.strip().replace("-", "_"): value.strip() for name, _, value in pairs}
    return (PUBLISHED if published else base or Settings()).changed(named)


def load_base(name: str | None) -> "Model | None":
    """Read ``--base``."""
    from napari_trusseg.models.model import Model, built_in_model

    if name is None:
        return None
    return built_in_model() if name == "built-in" else Model.load(name)


def load_cases(dataset: Path, given: "Given", label: str | None) -> "list[Case]":
    """Read a dataset, and print how its cases group into patients."""
    from napari_trusseg.data.cases import by_patient
    from napari_trusseg.io.dataset import reading_cases
    from napari_trusseg.io.masks import parse_label

    cases = run(reading_cases(dataset, given, parse_label(label)))
    patients = by_patient(cases)
    listed = ", ".join(f"{patient} ({len(own)})" for patient, own in patients.items())
    say(f"{len(cases)} cases of {len(patients)} patients: {listed}")
    if filled := [case.name for case in cases if case.filled_slices]:
        say(f"The slices between drawn ones were filled in for: {', '.join(filled)}")
    doubts = Counter(doubt for case in cases for doubt in case.scan.doubts)
    for doubt, count in doubts.items():
        say(f"For {count} of them: {doubt}")
    return cases


def refuse_existing(path: Path, overwrite: bool) -> None:
    """Stop before any work is done if its result would replace something."""
    is_taken = any(path.iterdir()) if path.is_dir() else path.exists()
    if is_taken and not overwrite:
        raise TrussegError(
            f"{path}: This exists already. Choose another name, or pass --overwrite."
        )
