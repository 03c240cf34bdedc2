"""``trusseg evaluate``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from napari_trusseg.cli import options
from napari_trusseg.cli.agreement_tables import show_cases, show_differences, show_thirds
from napari_trusseg.cli.terminal import complain, run, say

if TYPE_CHECKING:
    from napari_trusseg.validation.study import Study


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
    against: Annotated[
        Path | None, typer.Option(metavar="OTHER", help="Other predictions, to compare in pairs.")
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write report.html, with its tables and figures, here."),
    ] = None,
    names: Annotated[
        str | None,
        typer.Option(metavar="NAME[,OTHER]", help="What the report calls the sets of predictions."),
    ] = None,
    dataset: Annotated[
        Path | None,
        typer.Option(help="The folder with patients.csv and images/, if LABELS is not in it."),
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Measure how well predicted masks agree with true ones."""
    from napari_trusseg.io.masks import parse_label
    from napari_trusseg.io.table import write_table
    from napari_trusseg.validation.evaluation import (
        Reference,
        evaluation,
        omissions_of,
        problems_of,
    )
    from napari_trusseg.validation.study import SET_NAMES, check_names

    reference = Reference(
        labels=labels,
        dataset=dataset,
        given=options.parse_given(spacing, force_spacing, step),
        label=parse_label(label),
        axis=axis,
        fill=fill,
    )
    set_names = [name.strip() for name in names.split(",")] if names else SET_NAMES
    check_names(set_names, 2 if against else 1)
    if out:
        options.refuse_existing(out, overwrite)
    if report:
        from napari_trusseg.validation.report import page_at

        options.refuse_existing(page_at(report), overwrite)
    study = run(evaluation(predictions, reference, against))

    for omission in omissions_of(study):
        say(omission)
    problems = problems_of(study)
    for problem in problems:
        complain(problem)
    if study.comparisons:
        _show(study)
        if out:
            write_table(out, study.rows)
        if report:
            say(f"Wrote {study.write_report(report, set_names, overwrite)}")
    if problems:
        raise typer.Exit(1)


def _show(study: "Study") -> None:
    show_cases({name: each.whole for name, each in study.comparisons.items()})
    show_thirds([(each.whole, each.thirds) for each in study.comparisons.values()])
    summary = study.summary
    if summary["volume_icc"] is not None:
        say(
            "Volume, predicted minus true: {volume_bias_ml:+.1f} mL, with 95% limits of agreement "
            "from {volume_lower_limit_ml:+.1f} to {volume_upper_limit_ml:+.1f} mL. "
            "ICC(2,1): {volume_icc:.3f}".format_map(summary)
        )
    if study.against:
        show_differences(study.differences)
