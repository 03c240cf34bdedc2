"""Count the pictures with no prostate in which one is found, and those with one where none is."""

import warnings
from collections.abc import Iterable, Iterator

import numpy as np
from real_sets import ALL_SETS, folder, read, row

import napari_trusseg as ts

PAST_MM = 10
STEP_MM = 2.5
SEEDS = range(600, 700)


def past_the_gland(difficulty: float) -> Iterator[ts.Scan]:
    """Yield the slice that lies `PAST_MM` beyond each end of some phantoms' glands."""
    for seed in SEEDS:
        case = ts.simulate(seed, (48, 120, 150), spacing=(STEP_MM, 0.7, 0.7), difficulty=difficulty)
        first, *_, last = np.flatnonzero(case.mask.any(axis=(1, 2)))
        beyond = round(PAST_MM / STEP_MM)
        for number in (first - beyond, last + beyond):
            if 0 <= number < len(case.mask):
                yield ts.Scan(case.scan.pixels[number], 0.7)


def count(title: str, sources: Iterable[object]) -> None:
    """Print in how many a gland is found, and how many of those are `ok`."""
    results = [ts.segment(source) for source in sources]
    found = sum(result.found for result in results)
    ok = sum(result.status == "ok" for result in results)
    row(title, [f"{found} of {len(results)}", str(ok)])


def main() -> None:
    """Print the table."""
    warnings.simplefilter("ignore", ts.TrussegWarning)
    row("", ["A gland is found", "`ok`"])
    count("Other organs and empty screens", sorted((folder() / "dicom").glob("*.dcm")))
    for difficulty in (0.25, 1):
        count(f"{PAST_MM} mm past the gland, difficulty {difficulty}", past_the_gland(difficulty))
    count("The outlined sets", [case.scan for name in ALL_SETS for case in read(name)])
    count("`micro-unlabelled`", sorted((folder() / "micro-unlabelled" / "frames").iterdir()))


if __name__ == "__main__":
    main()
