"""The histogram, the patterns and the mean shape, in colours that suit either theme."""

import numpy as np
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure

from napari_trusseg import colours
from napari_trusseg.methods.figures import Histogram
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.shapes.surface import DIRECTIONS

_INK = "#8a8f98"


class Plot(FigureCanvasQTAgg):
    """One set of axes on a clear background, `height` pixels high."""

    def __init__(
        self, height: int, tooltip: str, margins: tuple[float, float] = (0.0, 0.0)
    ) -> None:
        super().__init__(Figure(facecolor="none"))
        bottom, top = margins
        self.axes = self.figure.add_axes((0.02, bottom, 0.96, 1 - bottom - top))
        self.setFixedHeight(height)
        self.setToolTip(tooltip)
        self.setStyleSheet("background: transparent;")
        self.clear()

    def clear(self) -> None:
        """Empty the plot."""
        self.axes.clear()
        self.axes.set_axis_off()
        self.draw_idle()

    def show_histogram(self, histogram: Histogram) -> None:
        """Plot a histogram, its two classes and their threshold."""
        self.clear()
        axes = self.axes
        levels, gland, other = histogram.levels, histogram.gland, histogram.other
        axes.fill_between(levels, histogram.density, step="mid", color=_INK, alpha=0.5, linewidth=0)
        axes.plot(levels, gland, color=colours.GLAND, label="gland")
        axes.plot(levels, other, color=colours.INITIAL, label="other")
        threshold = histogram.threshold
        axes.axvline(threshold, color=colours.GUIDES, label=f"threshold {threshold:.2f}")
        axes.set_axis_on()
        axes.set(yticks=[], facecolor="none", ylim=(0, 1.6 * max(gland.max(), other.max())))
        axes.set_xlabel(histogram.quantity, color=_INK, fontsize=8)
        axes.tick_params(colors=_INK, labelsize=8)
        axes.spines[:].set_visible(False)
        style = {"frameon": False, "labelcolor": _INK, "fontsize": 8, "columnspacing": 1}
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 0.97), ncols=3, **style)

    def show_patterns(self, templates: Array) -> None:
        """Lay a frame's `templates` in a ring with the probe below, or a volume's in rows."""
        self.clear()
        count = len(templates)
        if templates.ndim == 3:
            turns, half = 2 * np.pi * np.arange(count) / count, min(0.5, 2.3 / count)
            places = np.column_stack([1.5 * np.sin(turns), -np.cos(turns)])
            self.axes.text(0, -1.05 - half, "probe", color=_INK, fontsize=8, ha="center", va="top")
        else:
            templates, half = templates[:, templates.shape[1] // 2], 0.45
            places = np.column_stack(np.divmod(np.arange(count), 3))
        for (x, y), template in zip(places, templates, strict=True):
            extent = (x - half, x + half, y - half, y + half)
            self.axes.imshow(template.T[:, ::-1], "gray", origin="lower", extent=extent)
        low, high = places.min(axis=0) - half - [0.1, 0.3], places.max(axis=0) + half + 0.1
        self.axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))

    def show_shape(self, mean: Array, shape: Array) -> None:
        """Plot a shape over the mean, across the probe and, for a surface, along it too."""
        self.clear()
        depth, width = np.ptp(mean[:, -2:], axis=0)
        pitch = 1.3 * width  # from one section to the next
        for vertices, colour in ((mean, _INK), (shape, colours.GLAND)):
            sections = _sections(vertices)
            for number, section in enumerate(sections):
                across = section[:, 1] + pitch * number
                self.axes.fill(across, section[:, 0], fill=False, edgecolor=colour, linewidth=1.5)
        right = 0.7 * width + pitch * (len(sections) - 1)
        self.axes.set(xlim=(-0.7 * width, right), ylim=(-0.3 * depth, 1.2 * depth), aspect=1)


def _sections(vertices: Array) -> list[Array]:
    """Return a contour itself, or a surface's transverse and sagittal rings, as (depth, other)."""
    if vertices.shape[1] == 2:
        return [vertices]
    sections = []
    for across, in_plane in ((0, [1, 2]), (2, [1, 0])):
        is_on_ring = np.abs(DIRECTIONS[:, across]) < 1e-6
        angles = np.arctan2(*DIRECTIONS[is_on_ring][:, in_plane].T)
        sections.append(vertices[is_on_ring][np.argsort(angles)][:, in_plane])
    return sections
