"""A folded panel for one group of settings, built by magicgui from the group's fields."""

from dataclasses import asdict, replace
from html import escape
from typing import Any

from magicgui.widgets import Container, create_widget
from pydantic.fields import FieldInfo
from qtpy.QtWidgets import QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from napari_trusseg.gui.controls.fold import Fold
from napari_trusseg.gui.session.session import Session
from napari_trusseg.methods.registry import all_methods, method_named
from napari_trusseg.methods.steps import Stage
from napari_trusseg.settings import PUBLISHED, Settings


class MethodSettings(QWidget):
    """The panel of whichever group of settings the method in use reads in one `stage`."""

    def __init__(self, session: Session, stage: Stage) -> None:
        super().__init__()
        self._session = session
        self._stage = stage
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        self.panels = {group: SettingsPanel(session, group) for group in settings_groups(stage)}
        for panel in self.panels.values():
            layout.addWidget(panel)
        session.changed.connect(self._suit_method)
        self._suit_method()

    def _suit_method(self) -> None:
        in_use = method_named(self._session.method).settings_groups.get(self._stage)
        for group, panel in self.panels.items():
            panel.setVisible(group == in_use)


def settings_groups(stage: Stage) -> dict[str, str]:
    """Map each group of settings that is read in a stage to the first method that reads it."""
    groups: dict[str, str] = {}
    for name, method in all_methods().items():
        if stage in method.settings_groups:
            groups.setdefault(method.settings_groups[stage], name)
    return groups


class SettingsPanel(Fold):
    """Shows and edits one `group` of the session's settings."""

    def __init__(self, session: Session, group: str, title: str = "Settings") -> None:
        super().__init__(title)
        self._session = session
        self._group = group
        fields = type(getattr(session.choice.settings, group)).__pydantic_fields__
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
        self._session.use_settings(replace(self._session.choice.settings, **group))

    def _store(self) -> None:
        self._session.use_settings(self._session.choice.settings.changed(self.fields.asdict()))

    def _load(self) -> None:
        values = asdict(getattr(self._session.choice.settings, self._group))
        if values != self.fields.asdict():
            with self.fields.changed.blocked():
                self.fields.update(values)


def _widget(name: str, field: FieldInfo) -> Any:
    # Qt wraps a tooltip only if it is markup.
    options: dict[str, Any] = {"tooltip": f"<p>{escape(field.description or '')}</p>"}
    for bound in field.metadata:
        if hasattr(bound, "ge"):
            options["min"] = bound.ge
        if hasattr(bound, "le"):
            options["max"] = bound.le
    if field.annotation is float:
        options["step"] = 1 if options["max"] > 10 else 0.01
    label = name.replace("_mm", " (mm)").replace("_degrees", " (°)").replace("_", " ")
    return create_widget(field.default, field.annotation, name, label=label, options=options)
