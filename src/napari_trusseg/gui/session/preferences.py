"""What the docks remember from one day to the next: the model, the folder and the formats."""

from contextlib import suppress
from pathlib import Path

from qtpy.QtCore import QSettings

from napari_trusseg.errors import TrussegError
from napari_trusseg.models.archive import SUFFIX
from napari_trusseg.models.model import Model, built_in_model

_BUILT_IN = "built-in, from phantoms"


def recall(key: str, default: str = "") -> str:
    """Return what was remembered."""
    return str(_settings().value(key, default))


def remember(key: str, value: str) -> None:
    """Keep a text for the next time. Where the home folder is read-only, nothing is kept."""
    _settings().setValue(key, value)


def last_model() -> tuple[Model, str]:
    """Return the model that was last in use, and what to call it."""
    if not (file := recall("model")):
        return built_in_model(), _BUILT_IN
    try:
        model = Model.load(file)
    except TrussegError:
        return built_in_model(), f"{_BUILT_IN}, as {Path(file).name} can no longer be opened"
    return model, _name(model, Path(file))


def remember_model(model: Model, file: Path | None) -> str:
    """Note the model in use, and return what to call it. One with no `file` gets one of ours."""
    if model is built_in_model():
        remember("model", "")
        return _BUILT_IN
    if file is None:
        file = _unsaved()
        with suppress(TrussegError):
            model.save(file)
    remember("model", str(file.absolute()))
    return _name(model, file)


def _name(model: Model, file: Path) -> str:
    return str(model.card) if file == _unsaved() else file.name


def _unsaved() -> Path:
    return Path(_settings().fileName()).with_name(f"last-trained{SUFFIX}")


def _settings() -> QSettings:
    return QSettings(
        QSettings.Format.IniFormat, QSettings.Scope.UserScope, "napari-trusseg", "docks"
    )
