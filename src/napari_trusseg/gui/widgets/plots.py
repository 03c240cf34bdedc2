"""The histogram, the patterns and the mean shape, in colours that suit either theme."""

import math

import numpy as np
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from napari_trusseg import colours
from napari_trusseg.document.convergence import Convergence
from napari_trusseg.methods.figures import Histogram
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.shapes.surface import DIRECTIONS

INK = "#8a8f98"

_WIDER = 1.3  # the patterns have so many times as many columns as rows
_FILLED = 0.8  # share of its cell that a pattern takes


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
        axes.fill_between(levels, histogram.density, step="mid", color=INK, alpha=0.5, linewidth=0)
        axes.plot(levels, gland, color=colours.GLAND, label="gland")
        axes.plot(levels, other, color=colours.INITIAL, label="other")
        threshold = histogram.threshold
        axes.axvline(threshold, color=colours.GUIDES, label=f"threshold {threshold:.2f}")
        axes.set(ylim=(0, 1.6 * max(gland.max(), other.max())))
        self.label(histogram.quantity)
        self._legend()

    def show_convergence(self, convergence: Convergence) -> None:
        """Plot each step's movement, and any Dice. Each has its own scale, and its ends' values."""
        self.clear()
        series = [("moved", "{:.2f} mm", 1, convergence.movements, colours.GLAND)]
        if convergence.dices:
            series.append(("Dice", "{:.3f}", 0, convergence.dices, colours.TRUTH))
        for name, template, first, values, colour in series:
            shares = (np.array(values) - min(values)) / (np.ptp(values) or 1)
            label = f"{name} {template.format(values[0])} to {template.format(values[-1])}"
            steps = first + np.arange(len(values))
            self.axes.plot(steps, shares, ".-", color=colour, label=label)
        self.axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        self.label("outline, from the initial one")
        self._legend()

    def show_patterns(self, templates: Array) -> None:
        """Lay the `templates` out in rows. A volume's are cut through their middle."""
        self.clear()
        is_flat = templates.ndim == 3
        pictures = templates if is_flat else templates[:, templates.shape[1] // 2]
        columns = math.ceil(math.sqrt(_WIDER * len(pictures)))
        for number, picture in enumerate(pictures):
            row, column = divmod(number, columns)
            extent = (column, column + _FILLED, -row - _FILLED, -row)
            self.axes.imshow(
                picture.T[:, ::-1], "gray", origin="lower", extent=extent, aspect="auto"
            )
            name = f"{360 * number / len(pictures):.0f}°" if is_flat else str(number + 1)
            self.axes.text(
                column + _FILLED / 2, -row, name, color=INK, size=8, ha="center", va="bottom"
            )
        self.axes.set(xlim=(0, columns - 1 + _FILLED), ylim=(-row - _FILLED, 1 - _FILLED))

    def label(self, quantity: str) -> None:
        """Show the lower axis, under the name of its `quantity`."""
        axes = self.axes
        axes.set_axis_on()
        axes.set(yticks=[], facecolor="none")
        axes.set_xlabel(quantity, color=INK, fontsize=8)
        axes.tick_params(colors=INK, labelsize=8)
        axes.spines[:].set_visible(False)

    def _legend(self) -> None:
        style = {"frameon": False, "labelcolor": INK, "fontsize": 8, "columnspacing": 1}
        self.axes.legend(loc="lower center", bbox_to_anchor=(0.5, 0.97), ncols=3, **style)

    def show_shape(self, mean: Array, shape: Array) -> None:
        """Plot a shape over the mean, across the probe and, for a surface, along it too."""
        self.clear()
        depth, width = np.ptp(mean[:, -2:], axis=0)
        pitch = 1.3 * width  # from one section to the next
        for vertices, colour in ((mean, INK), (shape, colours.GLAND)):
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
