"""Time each export and a margin, in blurs, at two sizes. Name rows to run only those."""

import sys
import tempfile
from dataclasses import replace
from functools import partial

import numpy as np
from real_sets import row
from scipy import ndimage
from speed import peak_mb, timed

import napari_trusseg as ts
from napari_trusseg.exporting.formats import FORMATS

SIDES = (129, 278)  # the second has ten times the voxels
FIELD_MM = 80.0
MARGINS = ts.Margins.parse("3,posterior=0")
DETAILS = ts.Details(sides=ts.Sides("right", "last"))


def segmented(side: int) -> ts.Result:
    """Segment the same phantom on a cube with this many voxels a side."""
    return ts.segment(ts.simulate(500, (side,) * 3, spacing=FIELD_MM / side).scan)


def work(name: str, result: ts.Result, scratch: str) -> None:
    """Do one row's work on a copy of the result, which has nothing cached."""
    result = replace(result)
    if name == "margin":
        assert ts.Findings(result, replace(DETAILS, margins=MARGINS)).expanded is not None
    else:
        ts.export(ts.Findings(result, DETAILS), tempfile.mkdtemp(dir=scratch), [name])


def main(names: list[str]) -> None:
    """Print the table. A scan's bytes are those of its 8-bit pixels.

    The memory is what Python and NumPy allocate. SimpleITK's own copy of a volume is not in it.
    """
    results = [segmented(side) for side in SIDES]
    floats = [result.scan.pixels.astype(np.float32) for result in results]
    blurs = [np.median(timed([partial(ndimage.gaussian_filter, each, 2)])) for each in floats]
    scans_mb = [result.scan.pixels.nbytes / 1e6 for result in results]
    for side, blur, mb in zip(SIDES, blurs, scans_mb, strict=True):
        print(f"At {side}³, a blur takes {blur:.0f} ms and the scan has {mb:.1f} MB.")

    titles = [f"{unit}, {side}³" for unit in ("Blurs", "Scans of memory") for side in SIDES]
    print()
    row("", [*titles, "Time grows", "Memory grows"])
    row("---", ["---"] * (len(titles) + 2))
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            calls = [partial(work, name, result, scratch) for result in results]
            times = np.array([np.median(timed([call], repeats=5)) for call in calls])
            peaks = np.array([peak_mb(call) for call in calls])
        cells = [f"{value:.2f}" for value in (*times / blurs, *peaks / scans_mb)]
        row(f"`{name}`", cells + [f"{large / small:.1f}" for small, large in (times, peaks)])


if __name__ == "__main__":
    main(sys.argv[1:] or [*FORMATS, "margin"])
