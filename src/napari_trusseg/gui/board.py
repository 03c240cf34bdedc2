"""The layers that belong to one image. They are known by identity, so names are the user's."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from napari.components import LayerList
from napari.layers import Image, Labels, Layer, Points, Shapes

from napari_trusseg.arrays import Array
from napari_trusseg.gui.drawings import Drawing
from napari_trusseg.gui.images import convert, layer_geometry, placement


@dataclass(eq=False)
class _Entry:
    layer: Layer
    stage: str | None
    as_drawn: list[Array]


class Board:
    """Adds and updates the layers of `image`, and never overwrites one that the user edited."""

    def __init__(self, layers: LayerList, image: Image) -> None:
        self.image = image
        self._layers = layers
        self._entries: dict[str, _Entry] = {}
        self._kept: list[Layer] = []

    def owns(self, layer: Layer) -> bool:
        """Tell whether `layer` was made for this image."""
        return layer in self._kept or any(layer is each.layer for each in self._entries.values())

    def layer(self, role: str) -> Layer | None:
        """Return the layer that has `role`, unless there is none or it was deleted."""
        entry = self._entries.get(role)
        return entry.layer if entry and entry.layer in self._layers else None

    def is_edited(self, role: str) -> bool:
        """Tell whether the user has moved, reshaped or painted the layer that has `role`."""
        if (layer := self.layer(role)) is None:
            return False
        now, then = self._content(layer), self._entries[role].as_drawn
        return len(now) != len(then) or not all(map(_same, now, then))

    def show(self, drawing: Drawing, spotlight: bool = False) -> Layer | None:
        """Add or update a layer. A new one, or one given the `spotlight`, hides other stages."""
        if self.image not in self._layers:
            return None
        self._set_aside_if_edited(drawing.role)
        if (layer := self.layer(drawing.role)) is None:
            layer, spotlight = self._add(drawing), True
        else:
            self._update(layer, drawing)
        layer.metadata.update(layer_geometry(self.image).metadata())
        self._entries[drawing.role] = _Entry(layer, drawing.stage, self._content(layer))
        if spotlight and drawing.stage:
            for entry in self._entries.values():
                if entry.stage and entry.layer.visible != (entry.stage == drawing.stage):
                    entry.layer.visible = entry.stage == drawing.stage
        return layer

    def clear(self, roles: Iterable[str]) -> None:
        """Remove the layers that have `roles`. An edited one stays, but loses its role."""
        for role in roles:
            self._set_aside_if_edited(role)
            if (layer := self.layer(role)) is not None:
                self._layers.remove(layer)
            self._entries.pop(role, None)

    def _set_aside_if_edited(self, role: str) -> None:
        if self.is_edited(role):
            layer = self._entries.pop(role).layer
            layer.name = f"{layer.name} (edited)"
            self._kept.append(layer)

    def _add(self, drawing: Drawing) -> Layer:
        options = {"name": f"{self.image.name} {drawing.role}", **placement(self.image)}
        if drawing.kind in ("shapes", "points"):
            options["ndim"] = 2
        layer = Layer.create(drawing.data, options | drawing.options, drawing.kind)
        selected = self._layers.selection.active
        self._layers.append(layer)
        self._layers.selection.active = self.image if selected is None else selected
        return layer

    def _update(self, layer: Layer, drawing: Drawing) -> None:
        for name, value in placement(self.image).items():
            setattr(layer, name, value)
        if isinstance(layer, Shapes):
            layer.selected_data = set()
            layer.data = []
            if drawing.data:
                layer.add(drawing.data, **drawing.options)
        else:
            layer.data = drawing.data
        if isinstance(layer, Image):
            layer.contrast_limits = drawing.options["contrast_limits"]

    def _content(self, layer: Layer) -> list[Array]:
        if isinstance(layer, Shapes | Points):
            return [convert(part, layer, self.image) for part in layer.data]
        return [np.array(layer.data)] if isinstance(layer, Labels) else []


def _same(first: Array, second: Array) -> bool:
    return first.shape == second.shape and np.allclose(first, second, atol=1e-3)
