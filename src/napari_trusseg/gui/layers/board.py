"""The layers that belong to one image. They are known by identity, so names are the user's."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.components import Dims, LayerList
from napari.layers import Image, Labels, Layer, Points, Shapes, Vectors

from napari_trusseg.data.geometry import Geometry
from napari_trusseg.gui.images.scans import SCAN_RECORD, TRANSFORMS, placement, record_of, to_world
from napari_trusseg.gui.layers.drawings import RESULT, Drawing
from napari_trusseg.numerics.arrays import Array

MADE_FOR = "trusseg image"
ROLE = "trusseg role"
"""The keys, in a layer's metadata, of its image's identity and of what it shows."""


def image_id(layer: Layer | None) -> str | None:
    """Return the identity of the image that a layer, or the one it is a copy of, was made for."""
    return None if layer is None else layer.metadata.get(MADE_FOR)


def role_of(layer: Layer | None) -> str | None:
    """Return what such a layer shows."""
    return None if layer is None else layer.metadata.get(ROLE)


@dataclass(eq=False)
class _Entry:
    layer: Layer
    drawing: Drawing
    content: list[Array]
    place: Array

    @property
    def is_moved(self) -> bool:
        return not np.allclose(to_world(self.layer), self.place)


class Board:
    """Adds and updates the layers of `image`, and never overwrites one that the user edited."""

    def __init__(self, layers: LayerList, dims: Dims, image: Image) -> None:
        self.image = image
        self.id = str(image.unique_id)
        self._layers = layers
        self._dims = dims
        self.is_busy = False
        """Whether this, and not the user, is changing which layer is selected."""
        layers.selection.events.active.connect(self._suit_selection)
        dims.events.ndisplay.connect(self._suit_display, position="first")
        self._entries: dict[str, _Entry] = {}
        self._kept: list[_Entry] = []
        for name in TRANSFORMS:
            getattr(image.events, name).connect(self._follow_image)

    def layer(self, role: str) -> Layer | None:
        """Return the layer that has `role`, unless there is none or it was deleted."""
        entry = self._entries.get(role)
        return entry.layer if entry and entry.layer in self._layers else None

    @property
    def roles(self) -> list[str]:
        """The roles that have a layer."""
        return [role for role in self._entries if self.layer(role) is not None]

    def close(self) -> None:
        """Remove the image, and its layers but for any that were set aside."""
        for role in self.roles:
            self._remove(self.layer(role))
        if self.image in self._layers:
            with self._keeping_selection():
                self._layers.remove(self.image)

    def drawing(self, role: str) -> Drawing:
        """Return what the layer that has `role` was last given."""
        return self._entries[role].drawing

    def is_edited(self, role: str) -> bool:
        """Tell whether the user has moved, reshaped or painted the layer that has `role`."""
        if (layer := self.layer(role)) is None:
            return False
        entry, now = self._entries[role], _content(layer)
        return (
            entry.is_moved
            or len(now) != len(entry.content)
            or not all(map(np.array_equal, now, entry.content))
        )

    def calibrate(self, geometry: Geometry) -> None:
        """Give the image, and every layer made for it, a geometry. The view does not move."""
        record = record_of(self.image, geometry)
        for layer in self._layers:
            if layer is self.image or image_id(layer) == self.id:
                layer.metadata[SCAN_RECORD] = record

    def show(self, drawing: Drawing, spotlight: bool = False) -> Layer | None:
        """Add or update a layer. A new one, or one given the `spotlight`, hides other groups."""
        if self.image not in self._layers:
            return None
        if drawing.kind == "shapes":
            self._dims.ndisplay = 2  # napari cannot change a flat layer's shapes in its 3D view
        self._set_aside_if_edited(drawing.role)
        if (layer := self.layer(drawing.role)) is None:
            layer, spotlight = self._add(drawing), True
        else:
            self._update(layer, drawing)
        layer.metadata[SCAN_RECORD] = record_of(self.image)
        self._entries[drawing.role] = _Entry(layer, drawing, _content(layer), to_world(layer))
        is_hidden_result = drawing.group == RESULT and not layer.visible
        if drawing.group and (spotlight or is_hidden_result):
            self._show_only(drawing.group)
        return layer

    def clear(self, role: str) -> None:
        """Remove the layer that has `role`. An edited one stays, but loses its role."""
        self._set_aside_if_edited(role)
        if (layer := self.layer(role)) is not None:
            self._remove(layer)
        self._entries.pop(role, None)

    def accept(self, role: str) -> None:
        """Let the layer that has `role` be redrawn, as the user's changes to it are recorded."""
        if (layer := self.layer(role)) is not None:
            self._entries[role].content = _content(layer)

    def is_moved(self, role: str) -> bool:
        """Tell whether the layer that has `role` has left its place on the image."""
        return self._entries[role].is_moved

    def _set_aside_if_edited(self, role: str) -> None:
        if self.is_edited(role):
            self.set_aside(role)

    def set_aside(self, role: str) -> None:
        """Keep the layer that has `role` as it is, and let a new one take that role."""
        if self.layer(role) is not None:
            entry = self._entries.pop(role)
            self._kept.append(entry)
            entry.layer.opacity = entry.drawing.tint or entry.layer.opacity
            entry.layer.name = f"{entry.layer.name} (edited)"

    def _show_only(self, group: str) -> None:
        for entry in self._entries.values():
            is_shown = entry.drawing.group == group
            if entry.drawing.group and entry.layer.visible != is_shown:
                entry.layer.visible = is_shown

    def _remove(self, layer: Layer) -> None:
        layer.mode = "pan_zoom"  # napari can crash on removing a layer whose brush is showing
        with self._keeping_selection():
            self._layers.remove(layer)

    @contextmanager
    def _keeping_selection(self) -> Iterator[None]:
        """Leave selected what was, or else the image. napari selects a layer that comes."""
        layers = self._layers
        selected = layers.selection.active
        was_busy, self.is_busy = self.is_busy, True
        try:
            yield
            scans = [each for each in layers if isinstance(each, Image) and not image_id(each)]
            wanted = [each for each in (selected, self.image, *scans[::-1]) if each in layers]
            if wanted:
                layers.selection.active = wanted[0]
        finally:
            self.is_busy = was_busy

    def _add(self, drawing: Drawing) -> Layer:
        options: dict[str, Any] = {"name": f"{self.image.name} {drawing.role}"}
        options["metadata"] = {MADE_FOR: self.id, ROLE: drawing.role}
        options |= placement(self.image, drawing.origin, drawing.step) | drawing.options
        if drawing.kind in ("shapes", "points", "vectors"):
            options["ndim"] = self.image.ndim
        layer = Layer.create(drawing.data, options, drawing.kind)
        self._hollow_out(layer, drawing)
        with self._keeping_selection():
            self._layers.append(layer)
        return layer

    def _update(self, layer: Layer, drawing: Drawing) -> None:
        earlier = self._entries[drawing.role].drawing
        is_in_place = np.all(drawing.origin == earlier.origin) and np.all(
            drawing.step == earlier.step
        )
        if not is_in_place:  # napari slices the layer again for each transform that is set
            self._place(layer, drawing)
        if isinstance(layer, Shapes):
            layer.selected_data = set()
            layer.data = []
            if drawing.data:
                layer.add(drawing.data, **drawing.options)
        else:
            layer.data = drawing.data
        if isinstance(layer, Vectors) and len(drawing.data):
            if not layer.visible:  # napari would colour the lines of its last slice, which are gone
                layer.set_view_slice()
            layer.edge_color = drawing.options["edge_color"]
        for name in drawing.options.keys() & {"contrast_limits", "size", "text"}:
            setattr(layer, name, drawing.options[name])

    def _place(self, layer: Layer, drawing: Drawing) -> None:
        for name, value in placement(self.image, drawing.origin, drawing.step).items():
            setattr(layer, name, value)

    def _suit_display(self, _: object) -> None:
        for entry in self._entries.values():
            self._hollow_out(entry.layer, entry.drawing)

    def _suit_selection(self, _: object) -> None:
        for entry in self._entries.values():
            if entry.drawing.tint is not None and not self.is_busy:
                is_selected = entry.layer is self._layers.selection.active
                entry.layer.opacity = entry.drawing.tint if is_selected else 0

    def _hollow_out(self, layer: Layer, drawing: Drawing) -> None:
        """Show only the edges in a slice. In 3D they would be solid, and hide the surface."""
        if drawing.hollow:
            is_flat = self._dims.ndisplay == 2
            layer.opacity = 1 if is_flat else 0
            if isinstance(layer, Labels):
                layer.contour = 1 if is_flat else 0

    def _follow_image(self, _: object) -> None:
        for entry in (*self._entries.values(), *self._kept):
            if not entry.is_moved:
                self._place(entry.layer, entry.drawing)
                entry.place = to_world(entry.layer)


def _content(layer: Layer) -> list[Array]:
    if isinstance(layer, Shapes):
        return [np.array(shape) for shape in layer.data]
    if isinstance(layer, Points):
        return [np.array(layer.data), np.array(layer.size)]
    return [np.array(layer.data)] if isinstance(layer, Labels) else []
