"""The built-in model and the sample scans. Run this module to train the model again."""

from collections.abc import Iterator

from napari_trusseg.model import BUILT_IN
from napari_trusseg.phantom.scans import Phantom, simulate
from napari_trusseg.training import train

_FIRST_SEED = 1_000_000  # far from the seeds that tests, benchmarks and users reach for
_FRAMES, _VOLUMES = 200, 30
_VOLUME_GRIDS = (
    ((176, 256, 256), 0.306),
    ((128, 176, 176), 0.5),
    ((80, 128, 128), 0.8),
)


def sample_frame() -> Phantom:
    """Return the frame that the demo and napari's sample menu show."""
    return simulate(0, side="bottom", opening=150)


def sample_volume() -> Phantom:
    """Return the volume that they show."""
    return simulate(0, (70, 160, 192), side="bottom", opening=150, spacing=(1.0, 0.5, 0.5))


def training_phantoms() -> Iterator[Phantom]:
    """Yield the built-in model's cases."""
    for number in range(_FRAMES):
        yield simulate(_FIRST_SEED + number, (480, 640))
    for number in range(_VOLUMES):
        shape, spacing = _VOLUME_GRIDS[number % len(_VOLUME_GRIDS)]
        yield simulate(_FIRST_SEED + _FRAMES + number, shape, spacing=spacing)


if __name__ == "__main__":
    train(training_phantoms()).save(BUILT_IN)
