"""Vafaie's strips unrolled as an image, with the correlation along the one under the pointer."""

from typing import Any

import numpy as np
from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_trusseg import colours
from napari_trusseg.gui.widgets.plots import INK, Plot
from napari_trusseg.methods.figures import Unrolled


class StripsView(QWidget):
    """Has an `image` of all the strips, and the `profile` of one `strip`."""

    def __init__(self) -> None:
        super().__init__()
        self.strip = 0
        self._strips: Unrolled | None = None
        self.image = Plot(150, "Each column is a strip, with the probe below.", (0.14, 0.0))
        self.profile = Plot(130, "Each pattern's NCC along the strip, and the best.", (0.28, 0.14))
        self.image.mpl_connect("motion_notify_event", self._follow_pointer)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.image)
        layout.addWidget(self.profile)

    def show_strips(self, strips: Unrolled) -> None:
        """Show the strips, and the profile of the middle one."""
        self._strips = strips
        self.image.clear()
        extent = strips.degrees[0] - 0.5, strips.degrees[-1] + 0.5, *strips.distances[[0, -1]]
        axes = self.image.axes
        axes.imshow(strips.pixels.T, "gray", origin="lower", extent=extent, aspect="auto")
        self._marker = axes.axvline(0, color=colours.GUIDES, linewidth=1)
        self.image.label("")
        axes.xaxis.set_major_formatter("{x:.0f}°")
        self._show_strip(len(strips.degrees) // 2)
        self.show()

    def point_at(self, degrees: float) -> None:
        """Show the profile of the strip at this angle from the probe's axis."""
        if self._strips and self.isVisible():
            nearest = int(np.abs(self._strips.degrees - degrees).argmin())
            if nearest != self.strip:
                self._show_strip(nearest)

    def _follow_pointer(self, event: Any) -> None:
        if event.xdata is not None:
            self.point_at(event.xdata)

    def _show_strip(self, number: int) -> None:
        strips = self._strips
        assert strips
        self.strip = number
        self._marker.set_xdata([strips.degrees[number]] * 2)
        self.image.draw_idle()
        self.profile.clear()
        axes, response = self.profile.axes, strips.response[:, number]
        axes.plot(strips.distances, response.T, color=INK, linewidth=0.5)
        axes.plot(strips.distances, response.max(axis=0), color=colours.GLAND)
        axes.set(xlim=strips.distances[[0, -1]], ylim=(-1, 1))
        axes.set_title(
            f"NCC at {strips.degrees[number]:.0f}°, from -1 to 1", color=INK, size=8, pad=2
        )
        self.profile.label("mm from the probe")
