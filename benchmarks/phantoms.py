"""Score and time the built-in model on phantoms that it was not trained on."""

import tracemalloc
from collections import defaultdict
from collections.abc import Sequence
from time import perf_counter

import numpy as np
from scipy import ndimage

import napari_trusseg as ts

FRAMES, VOLUMES = range(500, 550), range(500, 512)  # seeds
VOXEL_MM = 0.306
TABLE_1 = ((0.76, 2.6, 0.2), (0.88, 3.7, 1.7), (0.79, 5.5, 2.6))  # Zhan and Shen (2003)


def timed(phantoms: Sequence[ts.Case]) -> list[ts.Result]:
    """Print the median time of each step, the whole in Gaussian blurs, and the peak memory."""
    ts.segment(phantoms[0].scan)
    seconds: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(phantoms)))
    blurs, results = [], []
    for number, phantom in enumerate(phantoms):
        start = perf_counter()
        for step in ts.steps(phantom.scan):
            seconds[step.name][number] += perf_counter() - start
            start = perf_counter()
        results.append(step.result)

        pixels, start = phantom.scan.pixels.astype(np.float32), perf_counter()
        ndimage.gaussian_filter(pixels, 2)
        blurs.append(perf_counter() - start)

    tracemalloc.start()
    ts.segment(max(phantoms, key=lambda phantom: phantom.mask.sum()).scan)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    for name, times in seconds.items():
        print(f"  {name:20}{1e3 * np.median(times):7.1f} ms")
    total, blur = 1e3 * sum(seconds.values()), 1e3 * np.median(blurs)
    print(f"  {'whole':20}{np.median(total):7.1f} ms, from {total.min():.0f} to {total.max():.0f}")
    print(f"  {'one blur':20}{blur:7.1f} ms, so the whole is {np.median(total) / blur:.1f} blurs")
    print(f"  {'most allocated':20}{peak / 1e6:7.0f} MB")
    return results


def frames() -> None:
    """Segment frames of the thesis's size."""
    print(f"{len(FRAMES)} frames of 768 x 1024")
    phantoms = [ts.simulate(seed) for seed in FRAMES]
    scores = [
        ts.compare(r.mask, p.mask).dice for r, p in zip(timed(phantoms), phantoms, strict=True)
    ]
    print(f"  Dice {np.mean(scores):.3f}, worst {min(scores):.3f}")


def table_1() -> None:
    """Segment volumes of the paper's size, and print their errors beside its own."""
    print(f"{len(VOLUMES)} volumes of 256 x 256 x 176 at {VOXEL_MM} mm")
    phantoms = [ts.simulate(seed, (176, 256, 256), spacing=VOXEL_MM) for seed in VOLUMES]
    results = timed(phantoms)
    scores = [ts.compare(r.mask, p.mask) for r, p in zip(results, phantoms, strict=True)]
    ours = np.abs(
        [(s.mean_surface_distance, 100 * s.overlap_error, 100 * s.volume_error) for s in scores]
    )
    rows = {f"paper, individual {number}": row for number, row in enumerate(TABLE_1, 1)}
    for seed, result, row in zip(VOLUMES, results, ours, strict=True):
        rows[f"phantom {seed}, {result.status}"] = row
    rows["mean of all"], rows["median of all"] = ours.mean(axis=0), np.median(ours, axis=0)
    rows["mean of those ok"] = ours[[result.status == "ok" for result in results]].mean(axis=0)
    print(f"  {'':20} distance (voxels)  overlap error (%)  volume error (%)")
    for name, row in rows.items():
        print(f"  {name:20}{row[0]:18.2f}{row[1]:19.1f}{row[2]:18.1f}")


def ends() -> None:
    """Find the apex and the base in long volumes, in which the gland lies off centre."""
    misses, margins = [], []
    for seed in VOLUMES:
        phantom = ts.simulate(seed, (200, 160, 160), spacing=0.5)
        true, found = (
            np.flatnonzero(m.any(axis=(1, 2)))[[0, -1]]
            for m in (phantom.mask, ts.segment(phantom.scan).mask)
        )
        misses += [*np.abs(found - true) * 0.5]
        margins.append(min(true[0], 199 - true[1]) * 0.5)
    print(
        f"{len(VOLUMES)} volumes 100 mm long, with at least {min(margins):.0f} mm beyond each end"
    )
    print(
        f"  the ends are missed by {np.mean(misses):.1f} mm on average, {max(misses):.1f} at most"
    )


if __name__ == "__main__":
    frames()
    table_1()
    ends()
