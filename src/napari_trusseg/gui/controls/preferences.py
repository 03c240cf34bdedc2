"""What the docks remember from one day to the next: the model, the folders and the work."""

from contextlib import suppress
from itertools import chain
from pathlib import Path

from qtpy.QtCore import QSettings

from napari_trusseg.document.case_store import CaseStore
from napari_trusseg.document.model_choice import ModelChoice
from napari_trusseg.document.model_library import ModelLibrary
from napari_trusseg.document.training_store import TrainingStore
from napari_trusseg.errors import TrussegError
from napari_trusseg.models.model import Model, built_in_model
from napari_trusseg.settings import Settings

_BUILT_IN = "built-in, from phantoms"


def recall(key: str, default: str = "") -> str:
    """Return what was remembered."""
    return str(_settings().value(key, default))


def remember(key: str, value: str) -> None:
    """Keep a text for the next time. Where the home folder is read-only, nothing is kept."""
    _settings().setValue(key, value)


def model_library() -> ModelLibrary:
    """Return the models that the user has trained."""
    return ModelLibrary(_folder())


def case_store() -> CaseStore:
    """Return the work that the user has done on scans."""
    return CaseStore(_folder() / "cases")


def frozen_folder() -> Path:
    """Return where frozen live frames are saved. They are scans, so the user must see them."""
    return Path.home() / "trusseg-frozen"


def training_store() -> TrainingStore:
    """Return the outlines that they have added to training."""
    return TrainingStore(_folder() / "outlines")


def find_model(fingerprint: str, settings: Settings | None, in_use: Model) -> Model | None:
    """Return the model in use, the built-in one or the library's, if it has a `fingerprint`.

    That may be with other `settings` than its own.
    """
    kept = (Model.load(entry.file) for entry in model_library().entries())
    for model in chain([in_use, built_in_model()], kept):
        with suppress(TrussegError):
            choice = ModelChoice(model, settings or model.settings)
            if choice.model.fingerprint == fingerprint:
                return choice.model
    return None


def model_file() -> Path | None:
    """Return the file of the model in use. The built-in one has none."""
    return Path(file) if (file := recall("model")) else None


def last_model() -> tuple[Model, str]:
    """Return the model that was last in use, and what to call it."""
    if (file := model_file()) is None:
        return built_in_model(), _BUILT_IN
    try:
        return Model.load(file), file.stem
    except TrussegError:
        return built_in_model(), f"{_BUILT_IN}, as {file.name} can no longer be opened"


def remember_model(model: Model, file: Path | None) -> str:
    """Note the model in use, and return what to call it. One with no `file` joins the library."""
    if model is built_in_model():
        remember("model", "")
        return _BUILT_IN
    try:
        file = file or model_library().keep(model)
    except (TrussegError, OSError):
        return f"{model.card}, not saved"
    remember("model", str(file.absolute()))
    return file.stem


def _folder() -> Path:
    return Path(_settings().fileName()).parent


def _settings() -> QSettings:
    return QSettings(
        QSettings.Format.IniFormat, QSettings.Scope.UserScope, "napari-trusseg", "docks"
    )
