"""``trusseg cross-validate``."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, pstdev
from typing import TYPE_CHECKING, Annotated

import typer

from napari_trusseg.cli import options
from napari_trusseg.cli.agreement_tables import show_thirds
from napari_trusseg.cli.terminal import run, say, show_table
from napari_trusseg.errors import naming
from napari_trusseg.progress import Progress, Work

if TYPE_CHECKING:
    from napari_trusseg.validation.cross_validation import Score

_WORST_SHOWN = 5


def cross_validate(
    dataset: options.Dataset,
    folds: Annotated[int, typer.Option(help="Patient i, by name, is in fold i mod folds.")] = 3,
    method: options.Method = None,
    base: options.Base = None,
    spacing: options.Spacing = None,
    step: options.Step = None,
    force_spacing: options.ForceSpacing = True,
    label: options.Label = None,
    published: options.Published = False,
    changes: options.Changes = None,
    pins: Annotated[
        int, typer.Option(min=0, max=64, help="Also score with so many pins at the worst misses.")
    ] = 0,
    out: Annotated[
        Path | None, typer.Option(help="By default a new folder named cross-validation.")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Score the method on patients that it was not trained on, and write a report and overlays."""
    from napari_trusseg.io.files import unused
    from napari_trusseg.validation.cross_validation import (
        SEEN_PATIENTS,
        as_study,
        cross_validation,
        describe_reviews,
        may_have_seen_patients,
    )

    out = out or unused(Path("cross-validation"))
    options.refuse_existing(out, overwrite)
    adapted = options.load_base(base)
    settings = options.parse_settings(changes, published, adapted.settings if adapted else None)
    cases = options.load_cases(dataset, options.parse_given(spacing, force_spacing, step), label)
    with naming(dataset):
        scores = run(cross_validation(cases, folds, method, settings, adapted, pins))

    _show_stages(scores, pins)
    show_thirds([(score.agreement, score.thirds) for score in scores])
    if may_have_seen_patients(adapted):
        say(SEEN_PATIENTS)
    say(describe_reviews(scores))
    worst = sorted(scores, key=lambda score: score.agreement.dice)[:_WORST_SHOWN]
    say("Worst cases: " + ", ".join(f"{s.case.name} {s.agreement.dice:.3f}" for s in worst))
    run(_write(scores, out))
    as_study(scores, adapted).write_report(out, names=["Cross-validation"], overwrite=True)
    say(f"Wrote report.html, scores.csv and the overlays in {out}")


def _show_stages(scores: "Sequence[Score]", pins: int) -> None:
    stages = {
        "Image-blind baseline": [score.blind_dice for score in scores],
        "Pose alone": [score.pose_dice for score in scores],
        "Pose and deformation": [score.agreement.dice for score in scores],
    }
    if pins:
        stages[f"With {pins} pins"] = [score.pinned_dice or 0 for score in scores]
    rows = ((stage, fmean(dice), pstdev(dice), min(dice)) for stage, dice in stages.items())
    show_table(("", "Mean Dice", "Deviation", "Worst"), rows)


def _write(scores: "Sequence[Score]", folder: Path) -> Work[None]:
    from napari_trusseg.exporting.overlay import draw_overlay
    from napari_trusseg.io.files import writing
    from napari_trusseg.io.table import write_table
    from napari_trusseg.measure.agreement import as_columns

    rows = (
        {
            "scan": score.case.scan.name,
            "patient": score.case.patient,
            "fold": score.fold,
            **as_columns(score.agreement, score.thirds),
            "pose_dice": score.pose_dice,
            "blind_dice": score.blind_dice,
            "pinned_dice": score.pinned_dice,
            "status": score.result.status,
            "confidence": score.result.confidence,
        }
        for score in scores
    )
    write_table(folder / "scores.csv", rows)
    for number, score in enumerate(scores):
        yield Progress(f"Drawing {score.case.name}", number / len(scores))
        with naming(folder), writing(folder / f"{score.case.name}_overlay.png") as draft:
            draw_overlay(score.result, score.case.whole_mask).save(draft)
