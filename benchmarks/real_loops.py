"""Loops made from the real scans, with their true outlines where those are known."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image
from real_sets import FRAME_SETS, folder, read
from scipy import ndimage

import napari_trusseg as ts
from napari_trusseg.shapes.alignment import plane_rotation

FRAMES = 30
CASES_A_SET = 5
NOISE = 0.2  # the deviation of the logarithm of the fresh speckle
GRAIN = 1 / 250  # of that speckle, as a share of the frame's height
SWAY = 0.06  # of the gland's radius
DEGREES = 2.0
PERIOD = 24  # frames


@dataclass(frozen=True, eq=False)
class RealLoop:
    """A loop, and the true mask of each frame if there is one."""

    scan: ts.Scan
    truth: np.ndarray | None


def swayed(case: ts.Case, seed: int) -> RealLoop:
    """Move one frame a little under a fixed fan, with fresh speckle each time."""
    rng = np.random.default_rng(seed)
    pixels = case.scan.pixels.astype(float)
    centre = np.argwhere(case.mask).mean(axis=0)
    radius = np.sqrt(case.mask.sum() / np.pi)
    fan = ndimage.binary_fill_holes(pixels > 2)
    frames, masks = [], []
    for phase in 2 * np.pi * np.arange(FRAMES) / PERIOD:
        turn = plane_rotation(DEGREES * np.sin(phase + 1))
        offset = centre - turn @ centre + SWAY * radius * np.sin([phase / 2, phase]) * (0.5, 1)
        grains = ndimage.gaussian_filter(rng.normal(size=pixels.shape), GRAIN * len(pixels))
        moved = ndimage.affine_transform(pixels, turn, offset, order=1, mode="nearest")
        frames.append(fan * moved * np.exp(NOISE * grains / grains.std()))
        masks.append(ndimage.affine_transform(case.mask * 1.0, turn, offset, order=1) > 0.5)
    loop = np.clip(frames, 0, 255).astype(np.uint8)
    return RealLoop(ts.Scan(loop, case.scan.spacing, "cine"), np.array(masks))


def pulled_back(case: ts.Case) -> RealLoop:
    """Play the slices of a volume that show the gland."""
    shown = case.mask.any(axis=(1, 2))
    scan = ts.Scan(case.scan.pixels[shown], case.scan.spacing[1:], "cine")
    return RealLoop(scan, case.mask[shown])


def real_loops() -> Iterator[tuple[str, list[RealLoop]]]:
    """Yield the loops of each kind, under its title."""
    for name in FRAME_SETS:
        cases = read(name)
        chosen = cases[:: len(cases) // CASES_A_SET][:CASES_A_SET]
        yield f"`{name}`, swayed", [swayed(case, seed) for seed, case in enumerate(chosen)]
    for name in ("brachy-3d", "sidefire-3d"):
        yield f"`{name}`, slice by slice", [pulled_back(case) for case in read(name)[::2]]
    sweeps = [
        np.stack([Image.open(path).convert("L") for path in sorted(sweep.glob("*.png"))])
        for sweep in sorted((folder() / "micro-unlabelled" / "sweeps").iterdir())
    ]
    yield "`micro-unlabelled` sweeps", [RealLoop(ts.Scan(s, kind="cine"), None) for s in sweeps]


def zoomed(frames: np.ndarray, zoom: float, centre: np.ndarray) -> np.ndarray:
    """Enlarge frames about a point, as a scanner does when its depth is changed."""
    offset = np.append(0, centre * (1 - 1 / zoom))
    return ndimage.affine_transform(frames, [1, 1 / zoom, 1 / zoom], offset, order=1)
