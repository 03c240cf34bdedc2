"""`learned`, for frames and volumes: a small U-Net maps the gland, and an outline is fitted."""

import math
from collections.abc import Generator, Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy import ndimage

from napari_trusseg.data.cases import by_patient
from napari_trusseg.data.geometry import Kind
from napari_trusseg.deform.tissue_map import TissueMap
from napari_trusseg.methods.examples import Example
from napari_trusseg.methods.learned.augmentation import Augmenter
from napari_trusseg.methods.learned.pictures import CHANNELS, WINDOW, Window
from napari_trusseg.methods.poses import PoseModel
from napari_trusseg.methods.probability import fit_to_tissue
from napari_trusseg.methods.protocol import Fit, Request, Stored, TrainedMethod, TrainingSet
from napari_trusseg.methods.steps import Stage, Step
from napari_trusseg.network.fitting import fit
from napari_trusseg.network.unet import Layout, Network
from napari_trusseg.numerics.arrays import Image
from napari_trusseg.numerics.threads import in_parallel
from napari_trusseg.probe.frame import Workspace
from napari_trusseg.progress import Work
from napari_trusseg.settings import Settings
from napari_trusseg.shapes.regions import largest_region

LAYOUT = Layout(CHANNELS, widths=(16, 32, 48, 64))
"""That of a network that is trained from nothing. Its filters work at 2, 4, 8 and 16 mm."""

_RATE = 0.004
_RATE_FROM_NOTHING = 0.008
_FULL_RATE_STEPS = 600  # a shorter training takes smaller steps too, or it overfits its few cases
_FEWEST_STEPS = 100
_STEPS_A_PICTURE = 25
_LEAST_SHARE = 0.25  # of the first filters, in the average with the trained ones
_NEAR_CUT_MM = 3.0  # how near to an extrapolated vertex a slice is too unsure to learn from
_CLEARLY_GLAND = 0.3  # share of the widest slice's area, over which it is sure all the same
_AT_ONCE = 4  # pictures; their feature maps fit the processor's cache
_SMOOTHING_MM = 2.0  # of the answers, from slice to slice


@dataclass(frozen=True, eq=False)
class Learned(TrainedMethod):
    """A `network`, and the `window` of the probe frame that it sees."""

    name: ClassVar[str] = "learned"
    kinds: ClassVar[tuple[str, ...]] = (Kind.FRAME, Kind.VOLUME)
    settings_groups: ClassVar[Mapping[Stage, str]] = {
        Stage.TRAINING: "network",
        Stage.POSE: "learned",
    }
    adapts: ClassVar[bool] = True

    network: Network
    window: Window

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
        samples = [training_sample(example, window) for example in training.examples]
        pictures, truths = map(np.concatenate, zip(*samples, strict=True))
        examples = Augmenter(window, pictures, truths, settings.augmentation)

        if start is None:
            untrained = Network.random(LAYOUT)
            network = yield from fit(
                untrained, examples, settings.training_steps, _RATE_FROM_NOTHING
            )
            return cls(training.poses, network, window)

        steps = min(settings.training_steps, _FEWEST_STEPS + _STEPS_A_PICTURE * len(pictures))
        rate = _RATE * min(steps / _FULL_RATE_STEPS, 1) ** 0.5
        network = yield from fit(start.network, examples, steps, rate)
        # The first filters count as one more patient at least, or a single odd one would rule.
        patients = len(by_patient(example.case for example in training.examples))
        share = max(1 / (1 + patients), _LEAST_SHARE)
        return cls(training.poses, network.towards(start.network, share), window)

    def steps(self, request: Request) -> Generator[Step, None, Fit]:
        """Segment a frame or a volume."""
        tissue = self.map_tissue(request.frame, request.settings)
        return (yield from fit_to_tissue(request, tissue))

    def map_tissue(self, frame: Workspace, settings: Settings) -> TissueMap:
        """Run the network on each picture, and by default on its mirror image too."""
        pictures = self.window.pictures(frame)
        if settings.learned.mirror:
            direct, mirrored = np.split(
                self._predict(np.vstack([pictures, pictures[..., ::-1]])), 2
            )
            log_odds = (direct + mirrored[..., ::-1]) / 2
        else:
            log_odds = self._predict(pictures)
        step = self.window.answer_mm
        if len(log_odds) > 1:
            log_odds = ndimage.gaussian_filter1d(log_odds, _SMOOTHING_MM / step, 0, mode="nearest")
        return TissueMap(frame.raster_of(log_odds, self.window.answers[0, 0], step))

    def to_stored(self) -> Stored:
        """Give the weights, with the layout and the window that they need."""
        layout, window = self.network.layout, self.window
        description = {
            "layout": {"inputs": layout.inputs, "widths": list(layout.widths)},
            "window": {
                "corner_mm": list(window.corner_mm),
                "side": window.side,
                "pixel_mm": window.pixel_mm,
            },
        }
        return Stored({"network/weights": self.network.weights}, description)

    @classmethod
    def from_stored(cls, poses: PoseModel, stored: Stored) -> Self:
        """Undo `to_stored`."""
        of_layout = stored.description["layout"]
        layout = Layout(int(of_layout["inputs"]), tuple(map(int, of_layout["widths"])))
        of_window = stored.description["window"]
        depth, lateral = map(float, of_window["corner_mm"])
        window = Window((depth, lateral), int(of_window["side"]), float(of_window["pixel_mm"]))
        return cls(poses, Network(layout, stored.arrays["network/weights"]), window)

    def is_valid(self, settings: Settings) -> bool:
        """Tell whether the weights fit the layout, and the layout the window."""
        layout = self.network.layout
        return (
            self.network.is_valid()
            and self.window.is_valid()
            and layout.inputs == CHANNELS
            and self.window.side % (2 * layout.side_unit) == 0
        )

    def _predict(self, pictures: Image) -> Image:
        batches = np.array_split(pictures, math.ceil(len(pictures) / _AT_ONCE))
        answers = in_parallel(
            lambda each: self.network.predict(self.window.channels(each)), batches
        )
        return np.vstack(answers)


def training_sample(example: Example, window: Window) -> tuple[Image, Image]:
    """Return a case's pictures and their truths, but none from beyond a flat end of its mask."""
    mask = largest_region(example.case.whole_mask)
    if mask.ndim == 2:
        mask = ndimage.binary_fill_holes(mask)
    truths = window.truths(example.frame, mask)

    # Past a flat end the mask is empty but the gland may go on, so those slices are no negatives.
    slice_mm = example.frame.positions(window.answer_mm)
    extrapolated_mm = example.vertices[~example.observed, 0]
    gap_mm = np.abs(slice_mm[:, None] - extrapolated_mm).min(axis=1, initial=np.inf)
    areas = truths.sum(axis=(1, 2), dtype=float)
    usable = (gap_mm >= _NEAR_CUT_MM) | (areas > _CLEARLY_GLAND * areas.max())
    return window.pictures(example.frame)[usable], truths[usable]
