"""Learning a model from outlined scans."""

from collections.abc import Iterable, Sequence

from napari_trusseg.cases import Case, by_patient
from napari_trusseg.errors import TrussegError
from napari_trusseg.methods.mrf import MrfModel
from napari_trusseg.methods.texture import TextureModel
from napari_trusseg.model import Card, Model
from napari_trusseg.progress import Work, as_part, finish
from napari_trusseg.settings import Settings

FEWEST_CASES = 2


def train(cases: Iterable[Case], settings: Settings | None = None) -> Model:
    """Train `mrf` on the cases that are frames, and `texture` on those that are volumes.

    Raises
    ------
    TrussegError
        If there are fewer than two cases of a kind, or one cannot be used. The message names it.
    """
    return finish(training(list(cases), settings or Settings()))


def training(cases: Sequence[Case], settings: Settings) -> Work[Model]:
    """Do the work of `train`, reporting progress."""
    frames, volumes = ([c for c in cases if c.scan.kind == kind] for kind in ("frame", "volume"))
    for case in cases:
        if case.scan.kind == "cine":
            raise TrussegError(f"{case.name}: This is a cine loop. Train on single frames of it.")
    for kind, own in (("case", cases), ("frame", frames or None), ("volume", volumes or None)):
        if own is not None and len(own) < FEWEST_CASES:
            raise TrussegError(
                f"Too few cases: training needs {FEWEST_CASES} {kind}s, and has {len(own)}."
            )

    mrf = texture = None
    middle = len(frames) / (
        len(frames) + 10 * len(volumes)
    )  # a volume takes about ten frames' time
    if frames:
        mrf = yield from as_part(MrfModel.learn(frames, settings), "", 0, middle)
    if volumes:
        texture = yield from as_part(TextureModel.learn(volumes, settings), "", middle, 1)
    return Model(Card(settings, len(cases), len(by_patient(cases))), mrf, texture)
