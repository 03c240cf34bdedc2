"""A simulated cine loop, in which a stepper moves the probe to and fro."""

import numpy as np

from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.phantom.scans import CLEAR, Phantom, simulate

_SLICES = 24
_STEP_MM = 0.75


def simulate_loop(
    seed: int,
    shape: tuple[int, int],
    spacing: tuple[float, ...] | None = None,
    difficulty: float = CLEAR,
) -> Phantom:
    """Pass through the middle of a gland and back, so that the last frame leads to the first."""
    frame = simulate(seed, shape, spacing=spacing, difficulty=difficulty).scan
    assert frame.spacing
    volume_spacing = (_STEP_MM, *frame.spacing)
    volume = simulate(seed, (_SLICES, *shape), spacing=volume_spacing, difficulty=difficulty)
    order = np.r_[0:_SLICES, _SLICES - 2 : 0 : -1]
    scan = Scan(volume.scan.pixels[order], frame.spacing, Kind.CINE, name=volume.scan.name)
    return Phantom(scan, volume.mask[order], probe=volume.probe)
