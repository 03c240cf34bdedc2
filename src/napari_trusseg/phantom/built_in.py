"""The recipe of the built-in model. Run this module to train it again."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np

from napari_trusseg.data.geometry import Kind
from napari_trusseg.methods.learned.augmentation import Augmenter
from napari_trusseg.methods.learned.method import LAYOUT, Learned
from napari_trusseg.methods.learned.pictures import WINDOW
from napari_trusseg.models.model import BUILT_IN, Model
from napari_trusseg.models.training import train
from napari_trusseg.network.fitting import fit
from napari_trusseg.network.unet import Network
from napari_trusseg.phantom.scans import Phantom, simulate
from napari_trusseg.phantom.training_samples import training_sample
from napari_trusseg.progress import finish
from napari_trusseg.settings import Settings

_FIRST_SEED = 1_000_000  # far from the seeds that tests, benchmarks and users reach for
_SAMPLES = 18_000  # pictures for the networks
_STEPS = 12_000
_RATE = 0.008
_FRAME_STEPS = 1_200  # that turn the network for slices into the one for frames
_FRAME_RATE = 0.002
_FRAMES = 200  # whole phantoms, for the shapes and for the papers' methods
_VOLUMES = 24
_HARDEST = 0.7  # beyond it the probe is not always found, and linear patterns learn little
_FRAME_SHAPE = (360, 480)
_VOLUME_GRIDS = (
    ((90, 200, 200), (0.9, 0.4, 0.4)),
    ((80, 176, 176), (1.0, 0.5, 0.5)),
    ((90, 128, 128), (0.8, 0.8, 0.8)),
)


def training_phantoms() -> Iterator[Phantom]:
    """Yield the cases of the papers' methods, and of every method's shapes."""
    for number in range(_FRAMES):
        yield simulate(_FIRST_SEED + number, _FRAME_SHAPE, difficulty=number / _FRAMES * _HARDEST)
    for number in range(_VOLUMES):
        shape, spacing = _VOLUME_GRIDS[number % len(_VOLUME_GRIDS)]
        difficulty = number / _VOLUMES * _HARDEST
        yield simulate(
            _FIRST_SEED + _FRAMES + number, shape, spacing=spacing, difficulty=difficulty
        )


def train_networks() -> dict[Kind, Network]:
    """Train on slices from end to end, for volumes, and then on the middle ones, for frames."""
    seeds = 2 * _FIRST_SEED + np.arange(_SAMPLES)
    with ProcessPoolExecutor() as processes:
        samples = processes.map(training_sample, seeds, chunksize=100)
        pictures, truths, is_frame = map(np.array, zip(*samples, strict=True))
    slices = Augmenter(WINDOW, pictures, truths, strength=1)
    of_volumes = finish(fit(Network.random(LAYOUT), slices, _STEPS, _RATE))
    frames = Augmenter(WINDOW, pictures[is_frame], truths[is_frame], strength=1)
    of_frames = finish(fit(of_volumes, frames, _FRAME_STEPS, _FRAME_RATE))
    return {Kind.FRAME: of_frames, Kind.VOLUME: of_volumes}


def build() -> Model:
    """Train the built-in model. Its networks take the shapes and poses of the papers' methods."""
    networks = train_networks()
    papers = train(training_phantoms(), Settings().changed({"training_steps": 0}))
    parts = dict(papers.parts)
    for (_, kind), part in papers.parts.items():
        parts[Learned.name, kind] = Learned(part.poses, networks[kind], WINDOW)
    return Model.of(replace(papers.card, settings=Settings()), parts)


if __name__ == "__main__":
    build().save(BUILT_IN)
