"""A folded panel for one group of settings, built by magicgui from the group's fields."""

from dataclasses import asdict, replace
from typing import Any

from magicgui.widgets import Container, create_widget
from pydantic.fields import FieldInfo
from qtpy.QtWidgets import QHBoxLayout, QPushButton, QWidget

from napari_trusseg.gui.session.session import Session
from napari_trusseg.gui.widgets.fold import Fold
from napari_trusseg.settings import PUBLISHED, Settings


class SettingsPanel(Fold):
    """Shows and edits the `group` of the session's settings, perhaps only for some `methods`."""

    def __init__(
        self, session: Session, group: str, title: str = "Settings", methods: tuple[str, ...] = ()
    ) -> None:
        super().__init__(title)
        self._session, self._group, self._methods = session, group, methods
        fields = type(getattr(session.settings, group)).__pydantic_fields__
        self.fields = Container(widgets=[_widget(name, field) for name, field in fields.items()])
        self.fields.margins = (0, 0, 0, 0)
        self.fields.changed.connect(self._store)

        presets = QHBoxLayout(row := QWidget())
        presets.setContentsMargins(0, 0, 0, 0)
        for label, preset in (("Defaults", Settings()), ("As published", PUBLISHED)):
            if preset is PUBLISHED and getattr(preset, group) == getattr(Settings(), group):
                continue  # Zhan and Shen give no values
            button = QPushButton(label, toolTip=f"Set this panel to: {label.lower()}.")
            button.clicked.connect(lambda _=False, preset=preset: self._use(preset))
            presets.addWidget(button)
        self.addWidget(self.fields.native)
        self.addWidget(row)
        session.changed.connect(self._load)
        self._load()

    def _use(self, preset: Settings) -> None:
        group = {self._group: getattr(preset, self._group)}
        self._session.use_settings(replace(self._session.settings, **group))

    def _store(self) -> None:
        self._session.use_settings(self._session.settings.changed(self.fields.asdict()))

    def _load(self) -> None:
        hidden = bool(self._methods) and self._session.method not in self._methods
        if hidden or self.parent():  # showing it before it has a parent would open a window
            self.setHidden(hidden)
        values = asdict(getattr(self._session.settings, self._group))
        if values != self.fields.asdict():
            with self.fields.changed.blocked():
                self.fields.update(values)


def _widget(name: str, field: FieldInfo) -> Any:
    options: dict[str, Any] = {"tooltip": field.description}
    for bound in field.metadata:
        options |= {
            key: getattr(bound, of)
            for key, of in (("min", "ge"), ("max", "le"))
            if hasattr(bound, of)
        }
    if field.annotation is float:
        options["step"] = 1 if options["max"] > 10 else 0.01
    label = name.replace("_mm", " (mm)").replace("_degrees", " (°)").replace("_", " ")
    return create_widget(field.default, field.annotation, name, label=label, options=options)
