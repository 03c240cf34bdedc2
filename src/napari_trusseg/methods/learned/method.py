"""`learned`, for frames and volumes: a small U-Net maps the gland, and an outline is fitted."""

from collections.abc import Generator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import ClassVar, Self

import numpy as np
from scipy import ndimage
from scipy.special import expit

from napari_trusseg.data.geometry import Kind
from napari_trusseg.deform.tissue_map import TissueMap
from napari_trusseg.methods.learned.crop import Crop
from napari_trusseg.methods.learned.learning import learn_finder, learn_network
from napari_trusseg.methods.learned.pictures import CHANNELS, WINDOW, Window
from napari_trusseg.methods.poses import PoseModel
from napari_trusseg.methods.probability import fit_to_tissue
from napari_trusseg.methods.protocol import Fit, Request, Stored, TrainedMethod, TrainingSet
from napari_trusseg.methods.steps import Stage, Step
from napari_trusseg.network.unet import Layout, Network
from napari_trusseg.numerics.arrays import Array, Image
from napari_trusseg.numerics.sampling import interpolation_matrix
from napari_trusseg.numerics.threads import in_parallel
from napari_trusseg.probe.finder import Finder
from napari_trusseg.probe.frame import Ball, Workspace
from napari_trusseg.progress import Work, as_part
from napari_trusseg.settings import Settings

_FIRST_REACH = 2.2  # along the probe from the finder's slice, in radii of the gland
_REACH = 1.7  # the same from the gland's centre, once that is known
_MOST_CENTRINGS = 3
_CENTRED = 0.1  # radii, by which a crop that is well placed may still move and grow
_OTHER_ZOOM = 1.08  # an outline that rests on the image hardly changes with this
_DISAGREEMENT = 0.2  # its weight in the vagueness
# Where a network is unsure of a solid's place, less than all of it is likelier than not. These
# log-odds, for each unit of vagueness over a sharp map's, make simulated volumes about right.
_SHRINKAGE, _SHARP = 4.0, 0.13
_SMOOTHING_MM = 2.0  # from slice to slice, of the answers of a network that sees each alone
_FINDER_SHARE = 0.1  # of the work of training


@dataclass(frozen=True, eq=False)
class Learned(TrainedMethod):
    """A `network`, the `window` that it sees, and the `finder` that places it.

    Model formats 1 and 2 have no finder, and use the built-in one. The window is moved onto the
    gland up to `most_centrings` times.
    """

    name: ClassVar[str] = "learned"
    kinds: ClassVar[tuple[str, ...]] = (Kind.FRAME, Kind.VOLUME)
    settings_groups: ClassVar[Mapping[Stage, str]] = {
        Stage.TRAINING: "network",
        Stage.POSE: "learned",
    }
    adapts: ClassVar[bool] = True
    takes_sagittal: ClassVar[bool] = True

    network: Network
    window: Window
    finder: Finder | None
    most_centrings: int = _MOST_CENTRINGS

    @classmethod
    def why_not_trained(cls, settings: Settings) -> str:
        """Say so if the settings ask for no training steps."""
        if settings.network.training_steps:
            return ""
        return "With training_steps at 0, as published, `learned` is not trained."

    @classmethod
    def learn(cls, training: TrainingSet[Self]) -> Work[Self]:
        """Train the network on from the base's or the built-in one, or else from nothing."""
        settings = training.settings.network
        start = training.base
        if start is None and settings.first_filters == "built-in":
            start = training.built_in
        window = start.window if start else WINDOW
        of_finder = learn_finder(training.finder, training.examples)
        finder = yield from as_part(of_finder, "", 0, _FINDER_SHARE)
        first = start.network if start else None
        of_network = learn_network(first, window, training.examples, settings)
        network = yield from as_part(of_network, "", _FINDER_SHARE, 1)
        return cls(training.poses, network, window, finder)

    def steps(self, request: Request) -> Generator[Step, None, Fit]:
        """Segment a frame or a volume."""
        tissue = self.map_tissue(request.frame, request.gland, request.settings)
        return (yield from fit_to_tissue(request, tissue))

    def map_tissue(self, frame: Workspace, gland: Ball, settings: Settings) -> TissueMap:
        """Run the network round the `gland`, and again round what it found there.

        By default the second run is of a wider crop and of a narrower one's mirror image.
        """
        if self.window.gland_mm:
            gland = self._centred(frame, gland)
        crop = Crop.on(self.window, frame, gland, _REACH)
        zoom = _OTHER_ZOOM if self.window.gland_mm else 1
        ways = [(zoom, False), (1 / zoom, True)] if settings.learned.mirror else [(1, False)]
        answers = np.array(in_parallel(lambda way: self._predict(crop, *way), ways))
        log_odds = answers.mean(axis=0)
        if len(log_odds) > 1 and not self.network.layout.dilations:
            sigma = _SMOOTHING_MM / self.window.slice_mm
            log_odds = ndimage.gaussian_filter1d(log_odds, sigma, 0, mode="nearest")
        if not self.window.gland_mm:
            return TissueMap(crop.raster_of(log_odds), is_exact=False)
        vagueness = _vagueness(answers)
        if len(log_odds) > 1:
            log_odds += _SHRINKAGE * max(vagueness - _SHARP, 0)
        return TissueMap(crop.raster_of(log_odds), vagueness=vagueness)

    def to_stored(self) -> Stored:
        """Give the weights, with the layouts and the window that they need."""
        arrays = {"network/weights": self.network.weights}
        description = {"layout": asdict(self.network.layout), "window": asdict(self.window)}
        if self.finder:
            arrays["finder/weights"] = self.finder.network.weights
            description["finder"] = asdict(self.finder.network.layout)
        return Stored(arrays, description)

    @classmethod
    def from_stored(cls, poses: PoseModel, stored: Stored) -> Self:
        """Undo `to_stored`."""
        description, arrays = stored.description, stored.arrays
        network = Network(Layout.from_json(description["layout"]), arrays["network/weights"])
        finder = None
        if "finder" in description:
            layout = Layout.from_json(description["finder"])
            finder = Finder(Network(layout, arrays["finder/weights"]))
        return cls(poses, network, Window.from_json(description["window"]), finder)

    def is_valid(self, settings: Settings) -> bool:
        """Tell whether the weights fit the layouts, and the layout the window."""
        layout = self.network.layout
        return (
            self.network.is_valid()
            and self.window.is_valid()
            and (layout.inputs, layout.outputs) == (CHANNELS, 1)
            and self.window.side % (2 * layout.side_unit) == 0
            and (self.finder is None or self.finder.is_valid())
        )

    def _centred(self, frame: Workspace, gland: Ball) -> Ball:
        """Move a crop to what the network finds in it, until that is about where the crop is."""
        for _ in range(self.most_centrings):
            crop = Crop.on(self.window, frame, gland, _FIRST_REACH)
            before, gland = gland, TissueMap(crop.raster_of(self._predict(crop))).ball() or gland
            shift = np.linalg.norm((gland.centre - before.centre)[-2:])
            if shift + abs(gland.radius - before.radius) < _CENTRED * gland.radius:
                break
        return gland

    def _predict(self, crop: Crop, zoom: float = 1, is_mirrored: bool = False) -> Image:
        """Return the log-odds at a crop's answers, from pictures that are `zoom` times as wide."""
        way = -1 if is_mirrored else 1
        pictures = replace(crop, zoom=zoom * crop.zoom).pictures()[::way, :, ::way]
        log_odds = self.network.predict(self.window.channels(pictures))[::way, :, ::way, 0]
        enlarging = _enlarging(log_odds.shape[-1], zoom)
        return enlarging @ log_odds @ enlarging.T


@cache
def _enlarging(count: int, zoom: float) -> Array:
    """Return the matrix that enlarges so many values about their middle, by interpolation."""
    middle = (count - 1) / 2
    places = (middle + (np.arange(count) - middle) / zoom).clip(0, count - 1)
    return interpolation_matrix(places, count)


def _vagueness(answers: Image) -> float:
    """Add how soft the edges of some `answers` (way, ...) are to how much they disagree."""
    probabilities = expit(answers)
    mean = probabilities.mean(axis=0)
    disagreement = np.abs(probabilities[0] - probabilities[-1]).sum()
    return float(((mean * (1 - mean)).sum() + _DISAGREEMENT * disagreement) / (mean.sum() + 1e-9))
