"""``trusseg evaluate``."""

from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

import typer

from napari_trusseg.cli import options
from napari_trusseg.cli.terminal import complain, say, show_table
from napari_trusseg.errors import TrussegError, naming

if TYPE_CHECKING:
    from napari_trusseg.measure.agreement import Agreement

_TITLES = {
    "dice": "Dice",
    "jaccard": "Jaccard",
    "sensitivity": "Sens.",
    "accuracy": "Acc.",
    "mean_signed_distance": "MD",
    "mean_absolute_distance": "MAD",
    "maximum_distance": "MaxD",
    "hausdorff": "HD",
    "hd95": "HD95",
}


def evaluate(
    predictions: Annotated[Path, typer.Argument(help="A mask, or a folder of masks.")],
    labels: Annotated[Path, typer.Argument(help="The true mask, or a folder of them.")],
    spacing: options.Spacing = None,
    force_spacing: options.ForceSpacing = False,
    label: options.Label = None,
    out: Annotated[Path | None, typer.Option(help="Also write the table to this CSV file.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Measure how well predicted masks agree with true ones."""
    from napari_trusseg.io.dataset import case_name, files_by_case
    from napari_trusseg.io.table import write_table

    given = options.parse_spacing(spacing, force_spacing)
    if out:
        options.refuse_existing(out, overwrite)
    pairs: list[tuple[Path, Path | None]] = [(predictions, labels)]
    if predictions.is_dir() or labels.is_dir():
        ours, theirs = files_by_case(predictions), files_by_case(labels)
        pairs = [(p, theirs.get(key)) for key, p in ours.items() if not key.endswith("_overlay")]
        if missing := [case_name(path) for key, path in theirs.items() if key not in ours]:
            say(f"Left out, for want of a prediction: {', '.join(missing)}")

    scored: dict[str, Agreement] = {}
    for predicted, truth in pairs:
        try:
            if truth is None:
                raise TrussegError(f"{predicted}: No file in {labels} has a matching name.")
            scored[case_name(predicted)] = _compare(predicted, truth, given, force_spacing, label)
        except TrussegError as error:
            complain(str(error))
    if scored:
        _show(scored)
    if scored and out:
        write_table(out, ({"scan": name, **asdict(each)} for name, each in scored.items()))
    if len(scored) < max(len(pairs), 1):
        raise typer.Exit(1)


def _compare(
    predicted: Path, truth: Path, spacing: tuple[float, ...] | None, force: bool, label: int | None
) -> "Agreement":
    from napari_trusseg.io.scans import read_mask, read_with_fallback, require_same_orientation
    from napari_trusseg.measure.agreement import compare

    ours, theirs = (read_with_fallback(path, spacing, force) for path in (predicted, truth))
    binary = len(set(ours.pixels[ours.pixels != 0].tolist())) <= 1
    masks = read_mask(predicted, None if binary else label), read_mask(truth, label)
    with naming(predicted):
        require_same_orientation(ours.grid, theirs.grid)
        return compare(*masks, theirs.spacing or ours.spacing)


def _show(scored: "dict[str, Agreement]") -> None:
    rows = [[name, *(getattr(a, key) for key in _TITLES), a.unit] for name, a in scored.items()]
    units = {agreement.unit for agreement in scored.values()}
    means: list[float | None] = []
    for key in _TITLES:
        values = [getattr(agreement, key) for agreement in scored.values()]
        comparable = None not in values and (len(units) == 1 or key in list(_TITLES)[:4])
        means.append(fmean(values) if comparable else None)
    unit = units.pop() if len(units) == 1 else None
    show_table(("Case", *_TITLES.values(), "Unit"), [*rows, ["Mean", *means, unit]])
