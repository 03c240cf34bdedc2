"""Learning a model from outlined scans."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from napari_trusseg.data.cases import Case, by_patient
from napari_trusseg.data.geometry import Kind
from napari_trusseg.errors import TrussegError
from napari_trusseg.methods.examples import prepare
from napari_trusseg.methods.learned.method import LearnedModel
from napari_trusseg.methods.mrf.method import MrfModel
from napari_trusseg.methods.texture.method import TextureModel
from napari_trusseg.models.model import Card, Model, built_in_model
from napari_trusseg.progress import Work, as_part, finish
from napari_trusseg.settings import Settings

_KINDS: tuple[Kind, ...] = (Kind.FRAME, Kind.VOLUME)
_LEAST_SHARE = 0.25  # of the first filters, in the average with the trained ones
PAPERS = {"frame": ("mrf", MrfModel.learn), "volume": ("texture", TextureModel.learn)}


def train(
    cases: Iterable[Case], settings: Settings | None = None, base: Model | None = None
) -> Model:
    """Train every method that fits the cases, or adapt the `learned` method of a `base` model.

    Raises
    ------
    TrussegError
        If a case cannot be used, or there are too few of a kind. The message names it.
    """
    return finish(training(list(cases), settings, base))


def fewest_cases(base: Model | None) -> int:
    """Return how many cases of a kind training needs."""
    return 1 if base else 2


def training(
    cases: Sequence[Case],
    settings: Settings | None = None,
    base: Model | None = None,
    only: str | None = None,
) -> Work[Model]:
    """Do the work of `train`, reporting progress, and perhaps for `only` one method."""
    settings = settings or (base.settings if base else Settings())
    by_kind = {kind: own for kind in _KINDS if (own := [c for c in cases if c.scan.kind == kind])}
    for case in cases:
        if case.scan.kind is Kind.CINE:
            raise TrussegError(f"{case.name}: This is a cine loop. Train on single frames of it.")
    for noun, own in [("case", list(cases)), *by_kind.items()]:
        if len(own) < (fewest := fewest_cases(base)):
            needs = f"{fewest} {noun}{'s' * (fewest > 1)}"
            raise TrussegError(f"Too few cases: training needs {needs}, and has {len(own)}.")
    if (base or only == "learned") and not settings.network.training_steps:
        raise TrussegError("With training_steps at 0, as published, `learned` is not trained.")
    if base and only not in (None, "learned"):
        raise TrussegError(f"Only `learned` adapts. Train {only} without a base.")
    for kind in by_kind:
        if base and not base.learned_for(kind):
            raise TrussegError(
                f"The base has no `learned` method for {kind}s. Adapt the built-in model instead."
            )
    if base and settings != replace(
        settings.as_trained_with(base.settings), network=settings.network
    ):
        raise TrussegError("Adapting keeps the base's pattern and SVM settings.")

    card = Card(
        settings, len(cases), len(by_patient(cases)), base=base.fingerprint if base else None
    )
    parts: dict[str, Any] = {}
    for number, (kind, own) in enumerate(by_kind.items()):
        work = _parts(own, kind, settings, base, "learned" if base else only)
        parts |= yield from as_part(work, "", number / len(by_kind), (number + 1) / len(by_kind))
    return replace(base, card=card, **parts) if base else Model(card, **parts)


def _parts(
    cases: Sequence[Case], kind: Kind, settings: Settings, base: Model | None, only: str | None
) -> Work[dict[str, Any]]:
    """Train on cases of one kind, and return the model's fields for it."""
    known = base.learned_for(kind) if base else None
    poses, examples = yield from as_part(prepare(cases, known), "", 0, 0.1)
    parts: dict[str, Any] = {}
    name, learn = PAPERS[kind]
    if only != "learned":
        parts[name] = yield from as_part(learn(poses, examples, settings), "", 0.1, 0.4)
    if only != name and settings.network.training_steps:
        if not known and settings.network.first_filters == "built-in":
            known = built_in_model().learned_for(kind)
        work = LearnedModel.learn(
            poses, examples, settings.network, known.network if known else None
        )
        learned = yield from as_part(work, "", 0.4 if parts else 0.1, 1)
        if known:  # it counts as one more patient at least, or a single odd one would rule
            share = max(1 / (1 + len(by_patient(cases))), _LEAST_SHARE)
            learned = replace(learned, network=learned.network.towards(known.network, share))
        parts[f"learned_{kind}s"] = learned
    return parts
