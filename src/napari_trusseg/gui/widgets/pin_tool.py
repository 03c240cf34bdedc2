"""The mouse on the pins: click to pin, drag the outline or a pin, and right-click to remove."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from napari.layers import Layer

from napari_trusseg.gui.images.scans import scan_of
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
    layer.mode = "pan_zoom"
    layer.visible = True
    layer.cursor = "crosshair"
    dock.job.say("Click the true boundary, or drag the outline. Right-click a pin to remove it.")


@dataclass(frozen=True)
class PinTool:
    """A mouse callback. A drag away from the outline pans, and errors go through `attempt`."""

    corrections: Corrections
    attempt: Callable[[Callable[[], object]], None]

    def __call__(self, layer: Layer, event: Any) -> Iterator[None]:
        """Follow one press of a button to its release."""
        is_in_hand = layer.mode == "pan_zoom" and len(event.dims_displayed) == 2
        document = self.corrections.document
        if not (is_in_hand and document.has_result):
            return
        pressed_at = np.array(event.pos)
        point = self._point(event)
        is_left = event.button == _LEFT
        pins = document.edits.pins.reshape(-1, len(point))
        held = self._gripped(pins, point)
        others = pins if held is None else np.delete(pins, held, axis=0)
        is_dragging = is_left and (held is not None or self._is_on_outline(point))

        def with_pointer() -> Array:
            return np.vstack([others, self._point(event)])

        def has_slipped() -> bool:
            return bool(np.abs(event.pos - pressed_at).max() > _STILL)

        layer.mouse_pan = not is_dragging
        has_moved = False
        yield
        while event.type == "mouse_move":
            has_moved = has_moved or has_slipped()
            if is_dragging and has_moved:
                self.attempt(lambda: self.corrections.preview(with_pointer()))
            yield
        layer.mouse_pan = True
        has_moved = has_moved or has_slipped()  # napari drops quick moves

        if is_left and (is_dragging or not has_moved):
            self._use(with_pointer())
        elif not is_left and held is not None and not has_moved:
            self._use(others)

    def _is_on_outline(self, point: Array) -> bool:
        lines = self.corrections.board.layer(UNCERTAINTY)
        return lines is not None and self._gripped(_points_on(lines.data), point) is not None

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
        scan = scan_of(self.corrections.board.image)
        offsets = points - pointer
        scale = np.abs(self.corrections.board.image.scale)
        distances = np.linalg.norm(offsets * scale / scale.min(), axis=1)
        if len(pointer) == 3:
            distances[np.abs(offsets[:, self.corrections.axis]) > 0.5] = np.inf
        reached = distances.min(initial=np.inf) < _GRIP * line_width(scan)
        return int(distances.argmin()) if reached else None


def _points_on(lines: Array) -> Array:
    return np.vstack([lines[:, 0] + share * lines[:, 1] for share in (0, 0.33, 0.67)])
