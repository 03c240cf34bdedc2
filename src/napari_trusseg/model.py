"""What training learns."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from os import PathLike
from pathlib import Path

from napari_trusseg.deform.mrf.tissue import WEIGHTS_SHAPE, TissueModel
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.io.archive import fingerprint, read_archive, write_archive
from napari_trusseg.pose.patterns import Patterns
from napari_trusseg.pose.search import PosePrior
from napari_trusseg.pose.strips import pattern_shape
from napari_trusseg.probe.view import Scale
from napari_trusseg.settings import Settings
from napari_trusseg.shapes.distribution import ShapeModel
from napari_trusseg.shapes.sectors import VERTICES

METHODS = ("mrf",)
"""The deformation methods. The first is the default."""

BUILT_IN = Path(__file__).parent / "models" / "frame.trusseg"


@dataclass(frozen=True)
class Card:
    """All that a model says about itself. It holds no name, path or identifier.

    `dice` is the mean cross-validated score, if that step was run.
    """

    settings: Settings
    scale: Scale
    cases: int
    patients: int
    dice: float | None = None

    def __str__(self) -> str:
        score = "" if self.dice is None else f", cross-validated Dice {self.dice:.3f}"
        return f"{self.cases} cases of {self.patients} patients{score}"


@dataclass(frozen=True, eq=False)
class Model:
    """A trained model for frames."""

    card: Card
    shapes: ShapeModel
    pose_prior: PosePrior
    patterns: Patterns
    tissue: TissueModel

    @property
    def settings(self) -> Settings:
        """The settings that the model was trained with, and segments with."""
        return self.card.settings

    @cached_property
    def fingerprint(self) -> str:
        """A short hash, which tells results of different models apart."""
        return fingerprint(self)

    def with_settings(self, settings: Settings) -> "Model":
        """Return the same model with other pose and deformation settings."""
        if settings.patterns != self.settings.patterns:
            raise TrussegError(
                "Pattern settings are fixed by training. Train again to change them."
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
            if not model._is_whole():
                raise TrussegError("The model is damaged: its arrays do not fit its settings.")
        return model

    def _is_whole(self) -> bool:
        sectors = self.settings.patterns.sectors
        return (
            self.shapes.mean.shape == self.shapes.modes.shape[1:] == (VERTICES, 2)
            and (self.pose_prior.mean.shape, self.pose_prior.covariance.shape) == ((5,), (5, 5))
            and self.patterns.templates.shape == self.patterns.matched.shape
            and self.patterns.matched.shape == (sectors, *pattern_shape(self.settings.patterns))
            and self.patterns.gains.shape == self.patterns.offsets.shape == (sectors,)
            and self.tissue.weights.shape == WEIGHTS_SHAPE
        )


@cache
def built_in_model() -> Model:
    """Return the model that ships with the package. It was trained on phantoms alone."""
    return Model.load(BUILT_IN)


def check_method(method: str | None) -> None:
    """Refuse a method that does not exist. None stands for the default."""
    if method is not None and method not in METHODS:
        raise TrussegError(f"There is no method {method!r}. Use {', '.join(METHODS)}.")
