"""The built-in model and the sample scans. Run this module to train the model again."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np

from napari_trusseg.methods.learned.augmentation import draw_examples
from napari_trusseg.methods.learned.method import LearnedModel
from napari_trusseg.models.model import BUILT_IN, Model
from napari_trusseg.models.training import train
from napari_trusseg.network.fitting import fit
from napari_trusseg.network.unet import Network
from napari_trusseg.phantom.scans import Phantom, simulate
from napari_trusseg.phantom.training_samples import training_sample
from napari_trusseg.progress import finish
from napari_trusseg.settings import Settings

_FIRST_SEED = 1_000_000  # far from the seeds that tests, benchmarks and users reach for
_SAMPLES, _STEPS, _RATE = 18_000, 12_000, 0.008
_FRAMES, _VOLUMES = 200, 24
_HARDEST = 0.7  # beyond it the probe is not always found, and linear patterns learn little
_VOLUME_GRIDS = (
    ((90, 200, 200), (0.9, 0.4, 0.4)),
    ((80, 176, 176), (1.0, 0.5, 0.5)),
    ((90, 128, 128), (0.8, 0.8, 0.8)),
)


def sample_frame() -> Phantom:
    """Return the frame that the demo and napari's sample menu show."""
    return simulate(0, side="bottom", opening=150)


def sample_volume() -> Phantom:
    """Return the volume that they show."""
    return simulate(0, (70, 160, 192), side="bottom", opening=150, spacing=(1.0, 0.5, 0.5))


def training_phantoms() -> Iterator[Phantom]:
    """Yield the cases of the papers' methods, and of every method's shapes."""
    for number in range(_FRAMES):
        yield simulate(_FIRST_SEED + number, (360, 480), difficulty=number / _FRAMES * _HARDEST)
    for number in range(_VOLUMES):
        shape, spacing = _VOLUME_GRIDS[number % len(_VOLUME_GRIDS)]
        yield simulate(
            _FIRST_SEED + _FRAMES + number,
            shape,
            spacing=spacing,
            difficulty=number / _VOLUMES * _HARDEST,
        )


def train_networks() -> tuple[Network, Network]:
    """Train on slices from end to end, for volumes, and then on the middle ones, for frames."""
    with ProcessPoolExecutor() as processes:
        samples = processes.map(
            training_sample, 2 * _FIRST_SEED + np.arange(_SAMPLES), chunksize=100
        )
        pictures, truths, is_frame = map(np.array, zip(*samples, strict=True))
    slices = partial(draw_examples, pictures, truths, 1)
    of_volumes = finish(fit(Network.random(), slices, _STEPS, _RATE))
    frames = partial(draw_examples, pictures[is_frame], truths[is_frame], 1)
    return finish(fit(of_volumes, frames, _STEPS // 10, _RATE / 4)), of_volumes


def build() -> Model:
    """Train the built-in model."""
    of_frames, of_volumes = train_networks()
    model = train(training_phantoms(), Settings().changed({"training_steps": 0}))
    assert model.mrf
    assert model.texture
    return replace(
        model,
        card=replace(model.card, settings=Settings()),
        learned_frames=LearnedModel.of(model.mrf, of_frames),
        learned_volumes=LearnedModel.of(model.texture, of_volumes),
    )


if __name__ == "__main__":
    build().save(BUILT_IN)
