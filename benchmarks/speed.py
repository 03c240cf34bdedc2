"""Time each step on 768 x 1024 phantoms that the built-in model never saw, and score them."""

from collections import defaultdict
from time import perf_counter

import numpy as np
from scipy import ndimage

import napari_trusseg as ts

FRAMES = 50


def main() -> None:
    """Print the median time of each step, and the whole as a multiple of one Gaussian blur."""
    phantoms = [ts.simulate(seed) for seed in range(FRAMES)]
    ts.segment(phantoms[0].scan)
    seconds: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(FRAMES))
    blurs, scores = [], []
    for number, phantom in enumerate(phantoms):
        start = perf_counter()
        for step in ts.steps(phantom.scan):
            seconds[step.name][number] += perf_counter() - start
            start = perf_counter()
        scores.append(ts.compare(step.result.mask, phantom.mask).dice)

        pixels, start = phantom.scan.pixels.astype(np.float32), perf_counter()
        ndimage.gaussian_filter(pixels, 2)
        blurs.append(perf_counter() - start)

    for name, times in seconds.items():
        print(f"{name:14}{1e3 * np.median(times):6.1f} ms")
    total, blur = 1e3 * sum(seconds.values()), 1e3 * np.median(blurs)
    print(f"{'whole':14}{np.median(total):6.1f} ms (from {total.min():.1f} to {total.max():.1f})")
    print(f"{'one blur':14}{blur:6.1f} ms, so a frame takes {np.median(total) / blur:.1f} blurs")
    print(f"Dice {np.mean(scores):.3f} (worst {min(scores):.3f}) on {FRAMES} phantoms")


if __name__ == "__main__":
    main()
