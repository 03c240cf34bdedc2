"""Learning a model from outlined scans."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from napari_trusseg.data.cases import Case, by_patient
from napari_trusseg.data.geometry import Kind
from napari_trusseg.errors import TrussegError
from napari_trusseg.methods.examples import learn_poses, prepare
from napari_trusseg.methods.protocol import TrainedMethod, TrainingSet
from napari_trusseg.methods.registry import all_methods, method_named
from napari_trusseg.models.model import Card, Model, Parts, built_in_model
from napari_trusseg.numerics.threads import on_one_blas_thread
from napari_trusseg.probe.finder import Finder
from napari_trusseg.probe.geometry import ScanPlane
from napari_trusseg.progress import Work, as_part, finish
from napari_trusseg.settings import Settings

Methods = list[type[TrainedMethod]]

_PREPARING_SHARE = 0.1  # of the work on one kind of scan


def train(
    cases: Iterable[Case], settings: Settings | None = None, base: Model | None = None
) -> Model:
    """Train every method that fits the cases, or adapt a model to them.

    Parameters
    ----------
    cases : iterable of Case
        Frames, volumes or both. Training needs two of a kind, and adapting one.
    settings : Settings, optional
        By default those of the `base`, or else the defaults.
    base : Model, optional
        A model whose `learned` method is to be adapted. Its other methods stay as they are.

    Returns
    -------
    Model

    Raises
    ------
    TrussegError
        If a case cannot be used, or there are too few of a kind. The message names it.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> brief = ts.Settings().changed({"training_steps": 5})
    >>> model = ts.train([ts.simulate(0, (192, 256))], brief, base=ts.built_in_model())
    >>> model.card.cases
    1
    """
    return finish(training(list(cases), settings, base))


def training(
    cases: Sequence[Case],
    settings: Settings | None = None,
    base: Model | None = None,
    only: str | None = None,
    finder: Finder | None = None,
) -> Work[Model]:
    """Do the work of `train`, reporting progress, and perhaps for `only` one method.

    The `finder` is by default the base's, or the built-in one.
    """
    settings = settings or (base.settings if base else Settings())
    by_kind = _cases_by_kind(cases, fewest_cases(base))
    methods = {kind: methods_to_train(kind, settings, base, only) for kind in by_kind}
    if base and settings != settings_to_adapt(settings, base):
        raise TrussegError("Adapting keeps the base's pattern and SVM settings.")

    parts = dict(base.parts) if base else {}
    for number, (kind, own) in enumerate(by_kind.items()):
        # The order of BLAS's sums, and so the model, would depend on its number of threads.
        own_finder = finder or (base or built_in_model()).finder_for(kind)
        work = on_one_blas_thread(_learn(own, kind, methods[kind], settings, base, own_finder))
        parts |= yield from as_part(work, "", number / len(by_kind), (number + 1) / len(by_kind))
    patients = len(by_patient(cases))
    card = Card(settings, len(cases), patients, base=base.fingerprint if base else None)
    return Model.of(card, parts)


def fewest_cases(base: Model | None) -> int:
    """Return how many cases of a kind training needs."""
    return 1 if base else 2


def settings_to_adapt(settings: Settings, base: Model) -> Settings:
    """Take the pattern and SVM settings from `base`, since adapting cannot change them."""
    return replace(settings.as_trained_with(base.settings), network=settings.network)


def check_trainable(case: Case) -> None:
    """Refuse a case that no method can learn from."""
    if case.scan.kind is Kind.CINE:
        raise TrussegError(f"{case.name}: This is a cine loop. Train on single frames of it.")


def can_adapt(base: Model, kind: Kind) -> bool:
    """Tell whether a model has a method that can go on learning from cases of this kind."""
    return any(part.adapts for part in base.methods_for(kind).values())


def methods_to_train(
    kind: Kind, settings: Settings, base: Model | None, only: str | None
) -> Methods:
    """List the methods that learn from cases of a kind, with the default first."""
    named = [method_named(only)] if only else list(all_methods().values())
    methods = [m for m in named if issubclass(m, TrainedMethod) and kind in m.kinds]
    if not methods:
        raise TrussegError(f"The method {only} is not trained on {kind}s.")
    if base:
        methods = [method for method in methods if method.adapts]
        if not methods:
            raise TrussegError(f"The method {only} does not adapt. Train it without a base.")
        if not can_adapt(base, kind):
            raise TrussegError(
                f"The base has no `{methods[0].name}` method for {kind}s. Adapt the built-in model "
                "instead."
            )
    wanted = [method for method in methods if not method.why_not_trained(settings)]
    if not wanted:
        raise TrussegError(methods[0].why_not_trained(settings))
    return wanted


def _cases_by_kind(cases: Sequence[Case], fewest: int) -> dict[Kind, list[Case]]:
    for case in cases:
        check_trainable(case)
    _require_enough(len(cases), fewest, "case")
    by_kind = {}
    for kind in (Kind.FRAME, Kind.VOLUME):
        if own := [case for case in cases if case.scan.kind is kind]:
            _require_enough(len(own), fewest, kind)
            by_kind[kind] = own
    return by_kind


def _require_enough(count: int, fewest: int, noun: str) -> None:
    if count < fewest:
        needed = f"1 {noun}" if fewest == 1 else f"{fewest} {noun}s"
        raise TrussegError(f"Too few cases: training needs {needed}, and has {count}.")


def _learn(
    cases: Sequence[Case],
    kind: Kind,
    methods: Methods,
    settings: Settings,
    base: Model | None,
    finder: Finder,
) -> Work[Parts]:
    """Train some methods on cases of one kind."""
    of_base = base.methods_for(kind) if base else {}
    of_built_in = built_in_model().methods_for(kind)
    known_poses = next((part.poses for part in of_base.values() if part.adapts), None)
    preparing = prepare(cases, finder, known_poses)
    poses, examples = yield from as_part(preparing, "", 0, _PREPARING_SHARE)
    transverse = [each for each in examples if each.location.view.plane is ScanPlane.TRANSVERSE]

    parts = {}
    share = (1 - _PREPARING_SHARE) / len(methods)
    for number, method in enumerate(methods):
        name = method.name
        own_poses, own = poses, examples
        if len(transverse) < len(examples) and not method.takes_sagittal:
            if len(transverse) < fewest_cases(base):
                continue
            own_poses, own = learn_poses(transverse, poses.scale, None), transverse
        work = method.learn(
            TrainingSet(own, own_poses, settings, finder, of_base.get(name), of_built_in.get(name))
        )
        start = _PREPARING_SHARE + number * share
        parts[name, kind] = yield from as_part(work, "", start, start + share)
    if not parts:
        raise TrussegError(
            f"These are sagittal views, and {methods[0].name} is a method for transverse views."
        )
    return parts
