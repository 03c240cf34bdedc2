"""Score the built-in model on phantoms that it was not trained on."""

import numpy as np
from real_sets import row, score

import napari_trusseg as ts

FRAMES, VOLUMES = range(500, 550), range(500, 512)  # seeds
VOXEL_MM = 0.306
TABLE_1 = ((0.76, 2.6, 0.2), (0.88, 3.7, 1.7), (0.79, 5.5, 2.6))  # Zhan and Shen (2003)


def frames() -> None:
    """Segment frames of the thesis's size."""
    phantoms = [ts.simulate(seed) for seed in FRAMES]
    row(f"{len(FRAMES)} frames of 768 x 1024", ["Mean Dice", "Worst"])
    for method in ("learned", "mrf"):
        scores = [score(phantom, method=method) for phantom in phantoms]
        row(f"`{method}`", [scores, min(scores)])


def table_1() -> None:
    """Segment volumes of the paper's size, and print their mean errors beside its own."""
    phantoms = [ts.simulate(seed, (176, 256, 256), spacing=VOXEL_MM) for seed in VOLUMES]
    rows = {f"Paper, individual {number}": errors for number, errors in enumerate(TABLE_1, 1)}
    for method in ("learned", "texture"):
        scores = [ts.compare(ts.segment(p.scan, method=method).mask, p.mask) for p in phantoms]
        rows[f"`{method}`"] = np.abs(
            [(s.mean_surface_distance, 100 * s.overlap_error, 100 * s.volume_error) for s in scores]
        ).mean(axis=0)
    title = f"{len(VOLUMES)} volumes of 256 x 256 x 176 at {VOXEL_MM} mm"
    row(title, ["Distance (voxels)", "Overlap error (%)", "Volume error (%)"])
    for name, errors in rows.items():
        row(name, [f"{error:.2f}" for error in errors])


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


def bias() -> None:
    """Compare volumes with the truth, from sharp edges to the whole range of scans."""
    difficulties = (0, 0.25, 1)
    row("Difficulty", map(str, difficulties))
    errors = []
    for difficulty in difficulties:
        phantoms = (ts.simulate(seed, (60, 128, 160), difficulty=difficulty) for seed in VOLUMES)
        errors.append(np.median([ts.segment(p.scan).mask.sum() / p.mask.sum() for p in phantoms]))
    row("Median volume error", [f"{error - 1:+.1%}" for error in errors])


if __name__ == "__main__":
    frames()
    table_1()
    ends()
    bias()
