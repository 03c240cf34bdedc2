"""``trusseg train``."""

from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer

from napari_trusseg.cli import options
from napari_trusseg.cli.terminal import run, say
from napari_trusseg.errors import naming


def train(
    dataset: options.Dataset,
    out: Annotated[Path, typer.Option(help="The model file to write, such as site.trusseg.")],
    base: options.Base = None,
    spacing: options.Spacing = None,
    step: options.Step = None,
    force_spacing: options.ForceSpacing = True,
    label: options.Label = None,
    published: options.Published = False,
    changes: options.Changes = None,
    score: Annotated[
        bool, typer.Option("--score", help="Also cross-validate, and record the Dice in the model.")
    ] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Train a model on outlined frames, volumes or both, or adapt one to them."""
    from napari_trusseg.models.training import training
    from napari_trusseg.validation.cross_validation import (
        FOLDS,
        SEEN_PATIENTS,
        cross_validation,
        may_have_seen_patients,
    )

    options.refuse_existing(out, overwrite)
    adapted = options.load_base(base)
    settings = options.parse_settings(changes, published, adapted.settings if adapted else None)
    cases = options.load_cases(dataset, options.parse_given(spacing, force_spacing, step), label)
    with naming(dataset):
        scores = run(cross_validation(cases, FOLDS, None, settings, adapted)) if score else []
        model = run(training(cases, settings, adapted))
    if scores:
        dice = fmean(each.agreement.dice for each in scores)
        if may_have_seen_patients(adapted):
            say(f"Dice {dice:.3f}, which is not recorded in the model. {SEEN_PATIENTS}")
        else:
            model = model.with_score(dice)
    model.save(out)
    say(f"Trained on {model.card}. Saved {out}")
