"""Scans, results and models as matplotlib pictures. Notebooks get shared, so none has a name."""

import io
import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from napari_trusseg import colours
from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.exporting.overlay import draw_overlay, draw_scan
from napari_trusseg.models.model import Model, built_in_model
from napari_trusseg.numerics.arrays import MmPoints
from napari_trusseg.probe.locate import find_view
from napari_trusseg.results.result import Result
from napari_trusseg.shapes.hull import convex_hull

_TITLE_WIDTH = 80  # characters
_TITLE_POINTS = 9
_DPI = 110
_SAMPLED_OUTLINES = 12
_KIND_COLOURS = {Kind.FRAME: colours.GLAND, Kind.VOLUME: colours.OTHER}
_ALL_BLANKED = "No probe was found, so the whole image is blanked."


def plot(subject: Scan | Result | Model, ax: Axes | None) -> Axes:
    """Draw a value under its description, in `ax` or else in a new figure of pyplot's."""
    if ax is None:
        from matplotlib import pyplot  # which chooses a backend, and may load Qt for it

        ax = pyplot.figure(layout="constrained").subplots()
    lines = [repr(subject).strip("<>")]
    if isinstance(subject, Model):
        _draw_shapes(subject, ax)
    elif isinstance(subject, Result):
        _show(draw_overlay(subject), ax)
        lines.append(subject.message)
    else:
        picture = draw_scan(subject, find_view(subject, built_in_model().finder_for(subject.kind)))
        _show(picture, ax)
        if picture.getbbox() is None:
            lines.append(_ALL_BLANKED)
    title = "\n".join(textwrap.fill(line, _TITLE_WIDTH) for line in lines if line)
    ax.set_title(title, fontsize=_TITLE_POINTS, parse_math=False)
    return ax


def as_png(subject: Scan | Result | Model) -> bytes:
    """Return what `plot` draws, without opening a figure of pyplot's."""
    figure = Figure()
    plot(subject, figure.subplots())
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=_DPI, bbox_inches="tight")
    return content.getvalue()


def _show(picture: Image.Image, ax: Axes) -> None:
    ax.imshow(picture)
    ax.set_axis_off()


def _draw_shapes(model: Model, ax: Axes) -> None:
    """Draw the usual gland for each kind of scan, and faintly some others that it expects."""
    for kind, colour in _KIND_COLOURS.items():
        default = next(iter(model.methods_for(kind).values()), None)
        if default is None:
            continue
        for outline in default.poses.guesses(_SAMPLED_OUTLINES):
            ax.plot(*_transverse(outline), color=colour, alpha=0.25, linewidth=0.8)
        usual = _transverse(default.poses.usual_outline)
        label = f"Usual gland in {kind}s"
        if not default.poses.scale.calibrated:
            label += ", at a guessed scale"
        ax.plot(*usual, color=colour, linewidth=2.5, label=label)
    ax.set(aspect="equal", xlabel="Lateral (mm)", ylabel="Depth from the probe (mm)")
    ax.legend(fontsize=_TITLE_POINTS)


def _transverse(vertices: MmPoints) -> MmPoints:
    """Return the lateral places and the depths (2, n) of an outline, seen along the probe."""
    points = vertices[:, -2:]
    if vertices.shape[1] == 3:
        points = convex_hull(points)
    closed = np.vstack([points, points[:1]])
    return closed.T[::-1]
