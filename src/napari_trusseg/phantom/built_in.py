"""The built-in model and the sample frame. Run this module to train the model again."""

from napari_trusseg.model import BUILT_IN
from napari_trusseg.phantom.frames import Phantom, simulate
from napari_trusseg.training import train

TRAINING_SEEDS = range(1_000_000, 1_000_200)
"""Far from the seeds that tests, benchmarks and users reach for."""


def sample_frame() -> Phantom:
    """Return the frame that the demo and napari's sample menu show."""
    return simulate(0, side="bottom", opening=150)


if __name__ == "__main__":
    train(simulate(seed, (480, 640)) for seed in TRAINING_SEEDS).save(BUILT_IN)
