"""Which model, settings and method the user has chosen."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from napari_trusseg.data.cases import Case
from napari_trusseg.data.geometry import Kind
from napari_trusseg.methods.protocol import TrainedMethod, unit_of
from napari_trusseg.methods.registry import all_methods, method_named
from napari_trusseg.models.model import Model, built_in_model
from napari_trusseg.models.training import can_adapt, settings_to_adapt
from napari_trusseg.settings import Settings

_BUILT_IN = "the built-in model"


@dataclass
class ModelChoice:
    """What the next run segments with, and what the next training starts from.

    Attributes
    ----------
    trained : Model
        As it was trained or loaded.
    settings : Settings
        As the user has set them since, those of training too.
    base : Model
        What Adapt starts from. It is never a model that was trained here, or remembered from
        another day, because that may have seen the patients to be held out.
    base_name : str
    preferred : str or None
        The method that the user last chose.
    """

    trained: Model
    settings: Settings
    base: Model = field(default_factory=built_in_model)
    base_name: str = _BUILT_IN
    preferred: str | None = None

    @property
    def model(self) -> Model:
        """The model, with the user's settings for the pose and the deformation."""
        return self.trained.with_settings(self.settings.as_trained_with(self.trained.settings))

    def use(self, model: Model) -> None:
        """Segment with another model, and with its settings."""
        self.trained = model
        self.settings = model.settings

    def use_base(self, model: Model, name: str = _BUILT_IN) -> None:
        """Adapt from another model."""
        self.base = model
        self.base_name = name

    def methods_for(self, kind: Kind) -> list[str]:
        """List the methods that can segment a kind of scan, with the default first."""
        need_no_training = [
            name
            for name, method in all_methods().items()
            if unit_of(kind) in method.kinds and not issubclass(method, TrainedMethod)
        ]
        return [*self.trained.serving(kind).methods_for(kind), *need_no_training]

    @property
    def other_than_default(self) -> str | None:
        """The preferred method, unless a run would take it anyway."""
        defaults = [self.methods_for(kind)[0] for kind in (Kind.FRAME, Kind.VOLUME)]
        return None if self.preferred in defaults else self.preferred

    def method_for(self, kind: Kind) -> str:
        """Return the preferred method, or else another of its family, or else the default."""
        names = self.methods_for(kind)
        if self.preferred and self.preferred in names:
            return self.preferred
        family = self.preferred and method_named(self.preferred).family
        related = [name for name in names if family and method_named(name).family == family]
        return (related or names)[0]

    def base_for(self, cases: Iterable[Case]) -> Model:
        """Return the model to adapt to some cases: the base, unless it cannot learn from them."""
        can_learn = all(can_adapt(self.base, case.scan.kind) for case in cases)
        return self.base if can_learn else built_in_model()

    def base_name_for(self, cases: Iterable[Case]) -> str:
        """Return what to call the model that `base_for` gives."""
        return self.base_name if self.base_for(cases) is self.base else _BUILT_IN

    def settings_to_train(self, base: Model | None) -> Settings:
        """Return the user's settings, but for those that a `base` has fixed."""
        return settings_to_adapt(self.settings, base) if base else self.settings
