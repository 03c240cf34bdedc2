"""A study's figures, as SVG."""

import io
from collections.abc import Mapping

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from napari_trusseg import colours
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.validation.volumes import volume_summary

_INCHES = (4.6, 3.4)
_SET_COLOURS = (colours.OTHER, colours.MARGIN)
_GREY = "#555555"
_JITTER = 0.15  # of the distance between two boxes
_MARGIN = 0.05  # of a plot's height
_LINES = {  # the line breaks keep the labels apart where the lines are close
    "volume_upper_limit_ml": ("Limit {:+.1f}\n\n", "--"),
    "volume_bias_ml": ("Bias {:+.1f}", "-"),
    "volume_lower_limit_ml": ("\n\nLimit {:+.1f}", "--"),
}


def bland_altman(volumes_by_set: Mapping[str, Array]) -> dict[str, Figure]:
    """Plot each pair of volumes' (case, 2) difference against its mean. The sets share a scale."""
    plots = {
        name: _bland_altman_of(volumes, name, number)
        for number, (name, volumes) in enumerate(volumes_by_set.items())
        if len(volumes)
    }
    heights = [height for plot in plots.values() for height in plot.axes[0].get_ylim()]
    for plot in plots.values():
        margin = _MARGIN * (max(heights) - min(heights))
        plot.axes[0].set_ylim(min(heights) - margin, max(heights) + margin)
    return plots


def _bland_altman_of(volumes: Array, name: str, number: int) -> Figure:
    figure, axes = _blank("Mean of the two volumes (mL)", "Predicted minus reference (mL)")
    predicted, true = volumes.T
    axes.set_title(name, parse_math=False)
    _scatter(axes, (predicted + true) / 2, predicted - true, number)
    summary = volume_summary(predicted, true)
    for key, (title, style) in _LINES.items():
        level = summary[key]
        if level is not None:
            axes.axhline(level, color=_GREY, linestyle=style, linewidth=1)
            axes.update_datalim([(0, level)], updatex=False)
            beside = axes.get_yaxis_transform()
            axes.text(1.02, level, title.format(level), transform=beside, va="center")
    axes.autoscale_view()
    return figure


def dice_distribution(dice_by_set: Mapping[str, Array]) -> Figure:
    """Plot each set's Dice as a box from quartile to quartile, with a point for each case."""
    figure, axes = _blank("", "Dice")
    rng = np.random.default_rng(0)
    for number, dice in enumerate(dice_by_set.values()):
        axes.boxplot(
            dice, positions=[number], widths=0.5, showfliers=False, medianprops={"color": "black"}
        )
        _scatter(axes, number + rng.uniform(-_JITTER, _JITTER, len(dice)), dice, number)
    axes.set_xticks(range(len(dice_by_set)), list(dice_by_set), parse_math=False)
    return figure


def paired_differences(differences: Array, title: str) -> Figure:
    """Plot each case's difference in Dice, from the lowest to the highest, and their mean."""
    figure, axes = _blank("Cases, in order of the difference", "Difference in Dice")
    axes.set_title(title, parse_math=False)
    _scatter(axes, np.arange(1, len(differences) + 1), np.sort(differences), 0)
    axes.axhline(0, color="black", linewidth=1)
    mean = differences.mean()
    axes.axhline(mean, color=_GREY, linestyle="--", linewidth=1, label=f"Mean {mean:+.3f}")
    axes.locator_params(axis="x", integer=True)
    axes.legend(frameon=False)
    return figure


def as_svg(figure: Figure) -> bytes:
    """Return a file that is the same for the same figure, and whose text can be edited."""
    content = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "trusseg", "svg.fonttype": "none"}):
        figure.savefig(content, format="svg", metadata={"Date": None})
    return content.getvalue()


def _blank(across: str, upwards: str) -> tuple[Figure, Axes]:
    figure = Figure(_INCHES, layout="constrained")
    axes = figure.add_subplot(xlabel=across, ylabel=upwards)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _scatter(axes: Axes, across: Array, upwards: Array, set_number: int) -> None:
    axes.scatter(across, upwards, s=20, color=_SET_COLOURS[set_number], alpha=0.7, linewidths=0)
