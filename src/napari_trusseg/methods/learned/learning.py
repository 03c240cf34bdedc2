"""Training `learned` on a user's outlines."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from napari_trusseg.data.cases import by_patient
from napari_trusseg.methods.examples import Example
from napari_trusseg.methods.learned.augmentation import Augmenter
from napari_trusseg.methods.learned.crop import Crop
from napari_trusseg.methods.learned.pictures import CHANNELS, Window
from napari_trusseg.network.fitting import Schedule, fit
from napari_trusseg.network.unet import Layout, Network
from napari_trusseg.numerics.arrays import Image
from napari_trusseg.probe.finder import Finder
from napari_trusseg.probe.teaching import Outlined, teach
from napari_trusseg.progress import Work
from napari_trusseg.settings import NetworkSettings
from napari_trusseg.shapes.regions import largest_region

LAYOUT = Layout(CHANNELS, widths=(16, 32, 48, 64))
"""That of a network that is trained from nothing."""

DILATIONS = (1, 2, 3, 4, 3, 2, 1)
"""With these, a network for volumes sees 16 slices each way, which is past the gland's end."""

_RATE = 0.004
_RATE_FROM_NOTHING = 0.008
_USUAL_STEPS = 600  # a shorter training takes smaller steps too, or it overfits its few cases
_MOST_RATES = 1.5  # and a longer one larger steps, up to so many times
_FEWEST_STEPS = 100
_STEPS_A_PICTURE = 25
_STEPS_A_PATIENT = 85  # beyond the fewest; more frames of one patient teach little
_FRAME_WARPING = 1.6  # a few frames need more than the simulator's thousands
_RUN = 12  # slices of a volume in one draw
_RUN_STEPS_SHARE = 0.5  # of the steps, since a run has three times a frame's pictures
_MOST_VOLUME_STEPS = 650  # before that share, so that adapting stays within 20 s
_REACH = 1.9  # along the probe from the gland's centre, in its radii
_LEAST_SHARE = 0.25  # of the first filters, in the average with the trained ones
_NEAR_CUT_MM = 3.0  # how near to an extrapolated vertex a slice is too unsure to learn from
_CLEARLY_GLAND = 0.3  # share of the widest slice's area, over which it is sure all the same


def learn_finder(finder: Finder, examples: Sequence[Example]) -> Work[Finder]:
    """Teach the finder these cases if it missed the gland in any, and else leave it as it is."""
    if not any(example.is_missed for example in examples):
        return finder
    frames = [
        Outlined.of(*example.widest_slice, example.location.sighting.look.square)
        for example in examples
    ]
    return (yield from teach(finder, frames))


def learn_network(
    start: Network | None, window: Window, examples: Sequence[Example], settings: NetworkSettings
) -> Work[Network]:
    """Train on from `start`, or from nothing."""
    pictures, truths = zip(*(training_sample(each, window) for each in examples), strict=True)
    is_volume = examples[0].case.mask.ndim == 3
    network = start or Network.random(LAYOUT).mixing(DILATIONS if is_volume else ())
    run = _RUN if network.layout.dilations else 0
    warping = _FRAME_WARPING if start and not is_volume else 1.0
    draws = Augmenter(window, pictures, truths, settings.augmentation, run, warping=warping)
    patients = len(by_patient(example.case for example in examples))

    steps, rate = settings.training_steps, _RATE_FROM_NOTHING
    if start:
        useful = _STEPS_A_PICTURE * sum(map(len, pictures))
        steps = min(steps, _FEWEST_STEPS + min(useful, _STEPS_A_PATIENT * patients))
        steps = min(steps, _MOST_VOLUME_STEPS) if run else steps
        rate = _RATE * min(steps / _USUAL_STEPS, _MOST_RATES**2) ** 0.5
    if run:
        steps = math.ceil(_RUN_STEPS_SHARE * steps)
    network = yield from fit(network, draws, Schedule(steps, rate))
    if not start:
        return network
    # The first filters count as one more patient at least, or a single odd one would rule.
    return network.towards(start, max(1 / (1 + patients), _LEAST_SHARE))


def training_sample(example: Example, window: Window) -> tuple[Image, Image]:
    """Return a case's pictures and their truths, but none from beyond a flat end of its mask."""
    mask = largest_region(example.case.whole_mask)
    if mask.ndim == 2:
        mask = ndimage.binary_fill_holes(mask)
    crop = Crop.on(window.with_margin, example.frame, example.gland, _REACH)
    truths = crop.truths(mask)

    # Past a flat end the mask is empty but the gland may go on, so those slices are no negatives.
    extrapolated_mm = example.vertices[~example.observed, 0]
    gap_mm = np.abs(crop.along[:, None] - extrapolated_mm).min(axis=1, initial=np.inf)
    areas = truths.sum(axis=(1, 2), dtype=float)
    usable = (gap_mm >= _NEAR_CUT_MM) | (areas > _CLEARLY_GLAND * areas.max())
    runs, _ = ndimage.label(usable)
    usable = runs == runs[areas.argmax()]  # a network may take them for neighbours
    return crop.pictures()[usable], truths[usable]
