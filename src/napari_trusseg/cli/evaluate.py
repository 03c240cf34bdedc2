"""``trusseg evaluate``."""

from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

import typer

from napari_trusseg.cli import options
from napari_trusseg.cli.terminal import complain, say, show_table
from napari_trusseg.errors import TrussegError

if TYPE_CHECKING:
    from napari_trusseg.measure.agreement import Agreement
    from napari_trusseg.validation.evaluation import Comparison

_TITLES = {
    "dice": "Dice",
    "jaccard": "Jaccard",
    "sensitivity": "Sens.",
    "accuracy": "Acc.",
    "volume_error": "Size err.",
    "mean_signed_distance": "MD",
    "mean_absolute_distance": "MAD",
    "maximum_distance": "MaxD",
    "mean_surface_distance": "MSD",
    "hausdorff": "HD",
    "hd95": "HD95",
}


def evaluate(
    predictions: Annotated[Path, typer.Argument(help="A mask, or a folder of masks.")],
    labels: Annotated[Path, typer.Argument(help="The true mask, or a folder of them.")],
    spacing: options.Spacing = None,
    step: options.Step = None,
    force_spacing: options.ForceSpacing = True,
    label: options.Label = None,
    axis: Annotated[
        int | None, typer.Option(min=0, max=2, help="The array axis along the probe, for thirds.")
    ] = None,
    fill: Annotated[
        bool, typer.Option("--fill", help="Fill in the slices between a true mask's drawn ones.")
    ] = False,
    out: Annotated[Path | None, typer.Option(help="Also write the table to this CSV file.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Measure how well predicted masks agree with true ones."""
    from napari_trusseg.io.dataset import case_name, files_by_case
    from napari_trusseg.io.masks import parse_label
    from napari_trusseg.io.table import write_table
    from napari_trusseg.measure.agreement import as_columns
    from napari_trusseg.validation.evaluation import compare_files

    given = options.parse_given(spacing, force_spacing, step)
    if out:
        options.refuse_existing(out, overwrite)
    pairs: list[tuple[Path, Path | None]] = [(predictions, labels)]
    if predictions.is_dir() != labels.is_dir() and predictions.exists() and labels.exists():
        raise TrussegError("Give two files or two folders, not one of each.")
    if predictions.is_dir() or labels.is_dir():
        ours, theirs = files_by_case(predictions), files_by_case(labels)
        pairs = [(p, theirs.get(key)) for key, p in ours.items() if _is_prediction(p)]
        if missing := [
            case_name(path) for key, path in theirs.items() if key not in ours and path.is_file()
        ]:
            say(f"Left out, for want of a prediction: {', '.join(missing)}")

    scored: dict[str, Comparison] = {}
    for predicted, truth in pairs:
        try:
            if truth is None:
                raise TrussegError(f"{predicted}: No file in {labels} has a matching name.")
            comparison = compare_files(predicted, truth, given, parse_label(label), axis, fill)
            scored[case_name(predicted)] = comparison
        except TrussegError as error:
            complain(str(error))
    if scored:
        _show({name: whole for name, (whole, _) in scored.items()})
        show_thirds([each for each in scored.values() if each[1]])
    if scored and out:
        write_table(out, ({"scan": name, **as_columns(*each)} for name, each in scored.items()))
    if len(scored) < max(len(pairs), 1):
        raise typer.Exit(1)


def _is_prediction(path: Path) -> bool:
    from napari_trusseg.exporting.formats import is_output
    from napari_trusseg.io.files import stem_of

    is_mask = stem_of(path).endswith("_mask") and not stem_of(path).endswith("_margin_mask")
    return path.is_file() and (is_mask or not is_output(path))


def show_thirds(volumes: "list[Comparison]") -> None:
    """Print the means, over any volumes, for the whole gland and for each third."""
    if not volumes:
        return
    parts = {f"{part} third": [thirds[part] for _, thirds in volumes] for part in volumes[0][1]}
    keys = ("dice", "mean_surface_distance", "overlap_error", "volume_error")
    rows = (
        [part, *(_mean(own, key) for key in keys), _unit(own)]
        for part, own in ({"whole gland": [whole for whole, _ in volumes]} | parts).items()
    )
    show_table(("", "Dice", "Surface distance", "Overlap error", "Volume error", "Unit"), rows)


def _show(scored: "dict[str, Agreement]") -> None:
    rows = [[name, *(getattr(a, key) for key in _TITLES), a.unit] for name, a in scored.items()]
    all_cases = list(scored.values())
    means = ["Mean", *(_mean(all_cases, key) for key in _TITLES), _unit(all_cases)]
    show_table(("Case", *_TITLES.values(), "Unit"), [*rows, means])


def _mean(agreements: "list[Agreement]", key: str) -> float | None:
    """Average a metric, unless one is missing or it would mix mm with pixels."""
    values = [getattr(agreement, key) for agreement in agreements]
    is_length = key.endswith("distance") or key in ("hausdorff", "hd95")
    return None if None in values or (is_length and not _unit(agreements)) else fmean(values)


def _unit(agreements: "list[Agreement]") -> str | None:
    units = {agreement.unit for agreement in agreements}
    return units.pop() if len(units) == 1 else None
