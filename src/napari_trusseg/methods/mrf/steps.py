"""The steps that only `mrf` has, and how they look."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from napari_trusseg import colours
from napari_trusseg.deform.loop import Proposal
from napari_trusseg.methods import figures
from napari_trusseg.methods.figures import Figure
from napari_trusseg.methods.mrf.band import Band
from napari_trusseg.methods.mrf.labelling import GLAND, OTHER
from napari_trusseg.methods.mrf.mixture import Mixture
from napari_trusseg.methods.mrf.strips import Strips
from napari_trusseg.methods.steps import MethodStep, Stage, Step, search_figures
from napari_trusseg.numerics.arrays import Array, Image, MmPoints
from napari_trusseg.numerics.sampling import Raster
from napari_trusseg.probe.frame import CORNER_MM, GRID_MM, PIXEL_MM

_DEGREES_BETWEEN_SHOWN = 15  # all the strips would hide the scan


@dataclass(frozen=True, eq=False)
class StripsStep(MethodStep):
    """The radial strips of a frame, and each pattern's NCC `response` (sector, strip, along)."""

    name = "strips"
    share = 0.3
    stage = Stage.POSE
    strips: Strips
    response: Array

    def figures(self, so_far: Sequence[Step], choice: int) -> Iterator[Figure]:
        """Show some of the strips, and the best correlation of any pattern."""
        shown = self.strips.rectangles()[self.strips.degrees % _DEGREES_BETWEEN_SHOWN == 0]
        yield figures.Guides("strips", shown, colours.GUIDES, self.name)
        (best,) = self.strips.put_back(self.response.max(axis=0, keepdims=True), GRID_MM)
        in_view = self.frame.transverse.in_view
        yield figures.Heat("NCC response", Raster(best * in_view, CORNER_MM, PIXEL_MM))
        pixels, distances = self.strips.unrolled(self.response.shape[-1])
        yield figures.Unrolled(pixels, self.response, self.strips.degrees, distances)


@dataclass(frozen=True, eq=False)
class ThresholdStep(MethodStep):
    """The `values` (site,) of a `quantity` in the band, their mixture, and their first `labels`."""

    name = "threshold"
    share = 0.6
    band: Band
    values: Array
    mixture: Mixture
    labels: Image
    quantity: str

    def figures(self, so_far: Sequence[Step], choice: int) -> Iterator[Figure]:
        """Show the labels, and the histogram with its two classes."""
        yield _classes("thresholded", self.labels)
        mixture = self.mixture
        levels = mixture.levels
        density = mixture.counts / mixture.counts.sum() / (levels[1] - levels[0])
        gland, other = np.exp(mixture.log_densities(levels))
        yield figures.Histogram(self.quantity, levels, density, gland, other, mixture.threshold)


@dataclass(frozen=True, eq=False)
class LabelsStep(MethodStep):
    """The MRF's labels: -1 for the gland, +1 for other tissue and 0 outside the band."""

    name = "MRF labels"
    share = 0.7
    labels: Image

    def figures(self, so_far: Sequence[Step], choice: int) -> Iterator[Figure]:
        """Show the labels."""
        yield _classes(self.name, self.labels)


@dataclass(frozen=True, eq=False)
class IterationStep(MethodStep):
    """One search in `windows` (n, 4, 2), and the contour that was refitted to it."""

    name = "iteration"
    share = 0.8
    is_repeated = True
    windows: MmPoints
    proposal: Proposal
    vertices: MmPoints

    def figures(self, so_far: Sequence[Step], choice: int) -> Iterator[Figure]:
        """Show the windows, and the contours so far."""
        contours = [step.vertices for step in so_far if isinstance(step, IterationStep)]
        return search_figures(self.windows, contours)


def _classes(role: str, labels: Image) -> Figure:
    numbered = np.select([labels == GLAND, labels == OTHER], [1, 2])
    palette = (colours.GLAND, colours.OTHER)
    return figures.Regions(role, Raster(numbered, CORNER_MM, PIXEL_MM), palette)
