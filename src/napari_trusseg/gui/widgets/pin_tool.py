"""The mouse on the pins: click to pin, drag the outline or a pin, and right-click to remove."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from napari.layers import Layer

from napari_trusseg.gui.layers.drawings import UNCERTAINTY, line_width
from napari_trusseg.gui.session.corrections import Corrections
from napari_trusseg.gui.widgets.dock import Dock
from napari_trusseg.numerics.arrays import Array

_GRIP = 5.0  # line widths
_STILL = 4  # screen pixels that a click may slip
_LEFT = 1


def start_pinning(dock: Dock) -> None:
    """Put the pin tool in the user's hand, for the selected image."""
    corrections = dock.session.corrections()
    layer = corrections.show_pins(create=True)
    assert layer is not None
    others = [call for call in layer.mouse_drag_callbacks if not isinstance(call, PinTool)]
    layer.mouse_drag_callbacks[:] = [*others, PinTool(corrections, dock.attempt)]
    dock.session.layers.selection.active = layer
    layer.mode, layer.visible, layer.cursor = "pan_zoom", True, "crosshair"
    dock.job.say("Click the true boundary, or drag the outline. Right-click a pin to remove it.")


@dataclass(frozen=True)
class PinTool:
    """A mouse callback. A drag away from the outline pans, and errors go through `attempt`."""

    corrections: Corrections
    attempt: Callable[[Callable[[], object]], None]

    def __call__(self, layer: Layer, event: Any) -> Iterator[None]:
        """Follow one press of a button to its release."""
        corrections, pressed = self.corrections, np.array(event.pos)
        if layer.mode != "pan_zoom" or len(event.dims_displayed) != 2 or not corrections.has_result:
            return
        point, button = self._point(event), event.button
        pins = corrections.edits.pins.reshape(-1, len(point))
        held = self._gripped(pins, point)
        others = pins if held is None else np.delete(pins, held, axis=0)
        lines = corrections.board.layer(UNCERTAINTY)
        on_outline = lines is not None and self._gripped(_points_on(lines.data), point) is not None
        dragging, moved = button == _LEFT and (held is not None or on_outline), False

        layer.mouse_pan = not dragging
        yield
        while event.type == "mouse_move":
            moved = moved or np.abs(event.pos - pressed).max() > _STILL
            if dragging and moved:
                self.attempt(lambda: corrections.preview(np.vstack([others, self._point(event)])))
            yield
        layer.mouse_pan = True
        moved = moved or np.abs(event.pos - pressed).max() > _STILL  # napari drops quick moves

        if button != _LEFT and held is not None and not moved:
            self._use(others)
        elif button == _LEFT and (dragging or not moved):
            self._use(np.vstack([others, self._point(event)]))

    def _use(self, pins: Array) -> None:
        self.attempt(lambda: self.corrections.change(lambda edits: replace(edits, pins=pins)))

    def _point(self, event: Any) -> Array:
        """Return the pointer's place in the image, on the middle of the slice that is shown."""
        point = np.array(self.corrections.board.image.world_to_data(event.position))
        if len(point) == 3:
            point[self.corrections.axis] = self.corrections.position
        return point

    def _gripped(self, points: Array, pointer: Array) -> int | None:
        """Return the nearest of `points` in the pointer's slice, if it is within reach."""
        scan, offsets = self.corrections.result.scan, points - pointer
        scale = np.abs(self.corrections.board.image.scale)
        distances = np.linalg.norm(offsets * scale / scale.min(), axis=1)
        if len(pointer) == 3:
            distances[np.abs(offsets[:, self.corrections.axis]) > 0.5] = np.inf
        reached = distances.min(initial=np.inf) < _GRIP * line_width(scan)
        return int(distances.argmin()) if reached else None


def _points_on(lines: Array) -> Array:
    return np.vstack([lines[:, 0] + share * lines[:, 1] for share in (0, 0.33, 0.67)])
