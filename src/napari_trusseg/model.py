"""What training learns."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from os import PathLike
from pathlib import Path

from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.io.archive import fingerprint, read_archive, write_archive
from napari_trusseg.methods.mrf import MrfModel
from napari_trusseg.methods.texture import TextureModel
from napari_trusseg.scan import Scan, shape_text
from napari_trusseg.settings import Settings

METHODS = {"mrf": ("frame", "cine"), "texture": ("volume",)}
"""The kinds of scan that each method segments. The first that fits a scan is its default."""

BUILT_IN = Path(__file__).parent / "models" / "built-in.trusseg"


@dataclass(frozen=True)
class Card:
    """All that a model says about itself. It holds no name, path or identifier.

    `dice` is the mean cross-validated score, if that step was run.
    """

    settings: Settings
    cases: int
    patients: int
    dice: float | None = None

    def __str__(self) -> str:
        score = "" if self.dice is None else f", cross-validated Dice {self.dice:.3f}"
        return f"{self.cases} cases of {self.patients} patients{score}"


@dataclass(frozen=True, eq=False)
class Model:
    """What each method learned. A method that had no cases of its kind is None."""

    card: Card
    mrf: MrfModel | None = None
    texture: TextureModel | None = None

    @property
    def settings(self) -> Settings:
        """The settings that the model was trained with, and segments with."""
        return self.card.settings

    @property
    def methods(self) -> dict[str, MrfModel | TextureModel]:
        """The methods that were trained, by name."""
        return {name: learned for name in METHODS if (learned := getattr(self, name))}

    @cached_property
    def fingerprint(self) -> str:
        """A short hash, which tells results of different models apart."""
        return fingerprint(self)

    def method_for(self, scan: Scan, method: str | None) -> MrfModel | TextureModel:
        """Return what segments `scan`, or say why this model cannot."""
        name = method_name(scan, method)
        if name not in self.methods:
            has, needs = ("frame", "volumes") if self.mrf else ("volume", "frames")
            raise TrussegError(
                f"This is a {scan.kind} of {shape_text(scan.pixels.shape)}, but the model is a "
                f"{has} model. Use one trained on {needs}, or the built-in one."
            )
        return self.methods[name]

    def with_settings(self, settings: Settings) -> "Model":
        """Return the same model with other pose and deformation settings."""
        if settings != settings.as_trained_with(self.settings):
            raise TrussegError(
                "Training fixes the pattern and SVM settings. Train again to change them."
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
            whole = [learned.is_whole(model.settings) for learned in model.methods.values()]
            if not whole or not all(whole):
                raise TrussegError("The model is damaged: its arrays do not fit its settings.")
        return model


@cache
def built_in_model() -> Model:
    """Return the model that ships with the package. It was trained on phantoms alone."""
    return Model.load(BUILT_IN)


def check_method(method: str | None) -> None:
    """Refuse a method that does not exist. None stands for the default."""
    if method is not None and method not in METHODS:
        raise TrussegError(f"There is no method {method!r}. Use {', '.join(METHODS)}.")


def method_name(scan: Scan, method: str | None) -> str:
    """Return `method`, or the default for `scan`, if it can segment that kind of scan."""
    check_method(method)
    fitting = [name for name, kinds in METHODS.items() if scan.kind in kinds]
    if method is not None and method not in fitting:
        raise TrussegError(
            f"This is a {scan.kind} of {shape_text(scan.pixels.shape)}, and {method} is a method "
            f"for {METHODS[method][0]}s. Use {fitting[0]}."
        )
    return method or fitting[0]
