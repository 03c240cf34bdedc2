"""What training learns."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from os import PathLike
from pathlib import Path

from napari_trusseg.data.geometry import Kind, shape_text
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.methods.learned.method import LearnedModel
from napari_trusseg.methods.mrf.method import MrfModel
from napari_trusseg.methods.texture.method import TextureModel
from napari_trusseg.models.archive import fingerprint, read_archive, write_archive
from napari_trusseg.settings import Settings

METHODS = {"learned": ("frame", "cine", "volume"), "mrf": ("frame", "cine"), "texture": ("volume",)}
"""The kinds of scan that each method segments, with the most accurate method first."""

Method = LearnedModel | MrfModel | TextureModel

BUILT_IN = Path(__file__).parent / "built-in.trusseg"


@dataclass(frozen=True)
class Card:
    """All that a model says about itself. It holds no name, path or identifier.

    `dice` is the mean cross-validated score, if that step was run. `base` is the fingerprint of
    the model that this one was adapted from.
    """

    settings: Settings
    cases: int
    patients: int
    dice: float | None = None
    base: str | None = None

    def __str__(self) -> str:
        score = "" if self.dice is None else f", cross-validated Dice {self.dice:.3f}"
        base = f", adapted from model {self.base}" if self.base else ""
        return f"{self.cases} cases of {self.patients} patients{base}{score}"


@dataclass(frozen=True, eq=False)
class Model:
    """What each method learned. A method that had no cases of its kind is None."""

    card: Card
    mrf: MrfModel | None = None
    texture: TextureModel | None = None
    learned_frames: LearnedModel | None = None
    learned_volumes: LearnedModel | None = None

    @property
    def settings(self) -> Settings:
        """The settings that the model was trained with, and segments with."""
        return self.card.settings

    def learned_for(self, kind: Kind) -> LearnedModel | None:
        """Return what `learned` has for a kind of scan."""
        return self.learned_volumes if kind is Kind.VOLUME else self.learned_frames

    def methods_for(self, kind: Kind) -> dict[str, Method]:
        """Return, by name, the trained methods for a kind of scan. The first is the default."""
        parts = {"learned": self.learned_for(kind), "mrf": self.mrf, "texture": self.texture}
        return {name: part for name, part in parts.items() if part and kind in METHODS[name]}

    @cached_property
    def fingerprint(self) -> str:
        """A short hash, which tells results of different models apart."""
        return fingerprint(self)

    def method_for(self, scan: Scan, method: str | None) -> Method:
        """Return what segments `scan`, or say why this model cannot."""
        check_method(method, scan)
        if not (trained := self.methods_for(scan.kind)):
            has, needs = ("frame", "volumes") if scan.kind is Kind.VOLUME else ("volume", "frames")
            raise TrussegError(
                f"This is a {scan.kind} of {shape_text(scan.pixels.shape)}, but the model is a "
                f"{has} model. Use one trained on {needs}, or the built-in one."
            )
        if method and method not in trained:
            raise TrussegError(
                f"The model was trained without {method}. Use {', '.join(trained)}, or train again."
            )
        return trained[method or next(iter(trained))]

    def with_settings(self, settings: Settings) -> "Model":
        """Return the same model with other pose and deformation settings."""
        if settings != settings.as_trained_with(self.settings):
            raise TrussegError(
                "Training fixes the network, pattern and SVM settings. Train again to change them."
            )
        if settings == self.settings:
            return self
        return replace(self, card=replace(self.card, settings=settings, dice=None))

    def with_score(self, dice: float) -> "Model":
        """Return the same model with its cross-validated score on its card."""
        return replace(self, card=replace(self.card, dice=dice))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as one file, replacing any that is there."""
        with naming(path):
            write_archive(Path(path), self)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Model":
        """Read a model file."""
        with naming(path):
            model = read_archive(Path(path), cls)
            whole = [part.is_valid(model.settings) for part in (model.mrf, model.texture) if part]
            learned = {2: model.learned_frames, 3: model.learned_volumes}
            whole += [part.is_valid(ndim) for ndim, part in learned.items() if part]
            if not whole or not all(whole):
                raise TrussegError("The model is damaged: its arrays do not fit its settings.")
        return model


@cache
def built_in_model() -> Model:
    """Return the model that ships with the package. It was trained on phantoms alone."""
    return Model.load(BUILT_IN)


def check_method(method: str | None, scan: Scan | None = None) -> None:
    """Refuse a method that does not exist, or does not fit `scan`. None stands for the default."""
    if method is None:
        return
    if method not in METHODS:
        raise TrussegError(f"There is no method {method!r}. Use {', '.join(METHODS)}.")
    if scan and scan.kind not in METHODS[method]:
        fitting = " or ".join(name for name, kinds in METHODS.items() if scan.kind in kinds)
        raise TrussegError(
            f"This is a {scan.kind} of {shape_text(scan.pixels.shape)}, and {method} is a method "
            f"for {METHODS[method][0]}s. Use {fitting}."
        )
