"""The recipe of the built-in model. Run this module with a folder, to train it again.

The folder keeps the simulated pictures and the state of each training, so a run that is stopped
goes on from where it was. Empty it after any change to the simulator or to this recipe.
"""

import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from napari_trusseg.data.geometry import Kind
from napari_trusseg.io.files import writing
from napari_trusseg.methods.learned.augmentation import Augmenter
from napari_trusseg.methods.learned.learning import DILATIONS, LAYOUT
from napari_trusseg.methods.learned.method import Learned
from napari_trusseg.methods.learned.pictures import WINDOW
from napari_trusseg.models.model import BUILT_IN, Model
from napari_trusseg.models.training import training
from napari_trusseg.network.fitting import Descent, Examples, Schedule
from napari_trusseg.network.unet import Network
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.phantom.scans import Phantom, simulate
from napari_trusseg.phantom.screens import Screens, screened_crops
from napari_trusseg.phantom.training_samples import DOUBTING, frame_sample, volume_sample
from napari_trusseg.probe import sights
from napari_trusseg.probe.finder import Finder
from napari_trusseg.progress import finish
from napari_trusseg.settings import Settings

_FIRST_SEED = 1_000_000  # far from the seeds that tests, benchmarks and users reach for
_STEPS_A_SAVE = 500

# The networks.
_FRAME_SAMPLES = 72_000
_DOUBT_SAMPLES = 40_000
_VOLUME_SAMPLES = 2_000
_FINDER = Schedule(steps=32_000, rate=0.004, draws=4)
_DOUBTING_FINDER = Schedule(steps=13_000, rate=0.002, draws=4)
_FRAME_REFINER = Schedule(steps=16_000, rate=0.005, draws=4)
_VOLUME_REFINER = Schedule(steps=7_000, rate=0.003, draws=2)
_RUN = 22  # slices in one draw

# The shapes, and the papers' methods.
_FRAMES = 200
_VOLUMES = 24
_HARDEST = 0.7  # beyond it, linear patterns learn little
_FRAME_SHAPE = (360, 480)
_VOLUME_GRIDS = (
    ((90, 200, 200), (0.9, 0.4, 0.4)),
    ((80, 176, 176), (1.0, 0.5, 0.5)),
    ((90, 128, 128), (0.8, 0.8, 0.8)),
)


def build(folder: Path) -> Model:
    """Train the built-in model. Its networks take the shapes and poses of the papers' methods."""
    folder.mkdir(parents=True, exist_ok=True)
    # Each process has one thread, because much of drawing an example holds Python's lock.
    os.environ.update(NUMBA_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as processes:
        _simulate(folder / "frames.npy", frame_sample, _FRAME_SAMPLES, processes.map)
        doubting = partial(frame_sample, course=DOUBTING)
        _simulate(folder / "doubts.npy", doubting, _DOUBT_SAMPLES, processes.map, _FRAME_SAMPLES)
        of_finder = processes.submit(_train_finder, folder)
        of_refiners = processes.submit(_train_refiners, folder)
        return assemble(Finder(of_finder.result()), of_refiners.result())


def assemble(finder: Finder, refiners: dict[Kind, Network]) -> Model:
    """Train the papers' methods, and join them to the networks."""
    settings = Settings().changed({"training_steps": 0})
    papers = finish(training(list(training_phantoms()), settings, finder=finder))
    parts = dict(papers.parts)
    for (_, kind), part in papers.parts.items():
        parts[Learned.name, kind] = Learned(part.poses, refiners[kind], WINDOW, finder)
    return Model.of(replace(papers.card, settings=Settings()), parts)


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


def train_resumably(path: Path, start: Network, examples: Examples, schedule: Schedule) -> Network:
    """Train on from `start`, or from the state at `path`, and keep the state there."""
    descent = Descent.starting_from(start)
    if path.exists():
        with np.load(path) as saved:
            network = Network(start.layout, saved["weights"])
            descent = Descent(network, saved["moments"], int(saved["step"]))
    while descent.step < schedule.steps:
        descent.advance(examples, schedule)
        if descent.step % _STEPS_A_SAVE == 0 or descent.step == schedule.steps:
            weights = descent.network.weights
            with writing(path) as draft:
                np.savez(draft, weights=weights, moments=descent.moments, step=descent.step)
            print(f"{path.stem}: step {descent.step} of {schedule.steps}", flush=True)
    return descent.network


def _train_finder(folder: Path) -> Network:
    """Train on where the gland is, and then go on with as much weight on whether there is one."""
    frames, doubts = (
        np.load(folder / name, mmap_mode="r") for name in ("frames.npy", "doubts.npy")
    )
    untrained = Network.random(sights.LAYOUT)
    finding = train_resumably(folder / "finder.npz", untrained, Screens([frames]), _FINDER)
    screens = Screens([frames, doubts], log_widest=1.4, presence=4)
    return train_resumably(folder / "doubting_finder.npz", finding, screens, _DOUBTING_FINDER)


def _train_refiners(folder: Path) -> dict[Kind, Network]:
    """Train on frames, and then go on from that with runs of slices."""
    frames = np.load(folder / "frames.npy", mmap_mode="r")
    with_gland = frames["presence"] == 1
    crops, truths = frames["crop"][with_gland], frames["truth"][with_gland]
    examples = Augmenter(WINDOW, crops, truths, strength=1, screening=screened_crops)
    path = folder / "frame_refiner.npz"
    of_frames = train_resumably(path, Network.random(LAYOUT), examples, _FRAME_REFINER)

    volumes = _simulate(folder / "volumes.npy", volume_sample, _VOLUME_SAMPLES, map)
    examples = Augmenter(WINDOW, volumes["crop"], volumes["truth"], 1, _RUN, screened_crops)
    path = folder / "volume_refiner.npz"
    of_volumes = train_resumably(path, of_frames.mixing(DILATIONS), examples, _VOLUME_REFINER)
    return {Kind.FRAME: of_frames, Kind.VOLUME: of_volumes}


def _simulate(
    path: Path,
    sample: Callable[[int], Array],
    count: int,
    apply: Callable[..., Iterator[Array]],
    first: int = 0,
) -> Array:
    """Return so many samples, from `path` if they were made before."""
    if not path.exists():
        print(f"Simulating {count} {path.stem}", flush=True)
        seeds = 2 * _FIRST_SEED + first + np.arange(count)
        records = np.fromiter(apply(sample, seeds), sample(0).dtype)
        with writing(path) as draft:
            np.save(draft, records)
    return np.load(path, mmap_mode="r")


if __name__ == "__main__":
    build(Path(sys.argv[1])).save(BUILT_IN)
