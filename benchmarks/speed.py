"""Time every method and stage beside its yardsticks. Name sections to run only those."""

import os
import subprocess
import sys
import tempfile
import tracemalloc
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from time import perf_counter
from unittest.mock import patch

import numba
import numpy as np
from plain import plainly
from real_sets import SETS, read, row
from scipy import ndimage
from threadpoolctl import threadpool_limits

import napari_trusseg as ts
from napari_trusseg.measure.agreement import dice
from napari_trusseg.models.training import training
from napari_trusseg.progress import finish
from napari_trusseg.validation.cross_validation import FOLDS, split

Call = Callable[[], object]
IMPORTS = "import numpy, numba, scipy.ndimage"
TURNS = 4  # that two things take when they are compared, so that a busy spell slows both
PAPERS = {"frame": "mrf", "volume": "texture"}


@cache
def scans(kind: str) -> list[ts.Scan]:
    """Simulate scans of the two papers' sizes."""
    if kind == "frame":
        return [ts.simulate(seed).scan for seed in range(500, 512)]
    return [ts.simulate(seed, (176, 256, 256), spacing=0.306).scan for seed in range(500, 504)]


def timed(calls: Iterable[Call], repeats: int = 3, warm: bool = True) -> np.ndarray:
    """Return the ms of each repeat of each call."""
    calls, times = list(calls), []
    for call in calls[:warm] + calls * repeats:
        start = perf_counter()
        call()
        times.append(1e3 * (perf_counter() - start))
    return np.array(times[warm:])


def spread(times: np.ndarray) -> str:
    """Write a median with its quartiles."""
    low, middle, high = np.percentile(times, [25, 50, 75])
    digits = int(middle < 100)
    return f"{middle:.{digits}f} ms ({low:.{digits}f} to {high:.{digits}f})"


def ratio(first: np.ndarray, second: np.ndarray) -> str:
    """Write the ratio of two medians."""
    return f"{np.median(first) / np.median(second):.2f}"


def peak_mb(call: Call) -> float:
    """Return the most memory that a call has allocated at once."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def by_stage(kind: str, method: str, repeats: int) -> tuple[dict[str, np.ndarray], list]:
    """Return the ms of each stage and of the whole, for each run, and the masks."""
    ts.segment(scans(kind)[0], method=method)
    runs, masks = scans(kind) * repeats, []
    times: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(runs)))
    for number, scan in enumerate(runs):
        start = perf_counter()
        for step in ts.steps(scan, method=method):
            times[step.name][number] += 1e3 * (perf_counter() - start)
            start = perf_counter()
        masks.append(step.result.mask)
    return {**times, "all steps": sum(times.values())}, masks


def methods() -> None:
    """Each method and stage, against a blur and against the plain version."""
    for kind, paper in PAPERS.items():
        floats = [scan.pixels.astype(np.float32) for scan in scans(kind)]
        blur = timed(partial(ndimage.gaussian_filter, pixels, 2) for pixels in floats)
        print(f"\nA {kind} of {floats[0].shape}. One blur takes {spread(blur)}.")
        for method in "learned", paper:
            ours, masks = by_stage(kind, method, 3)
            with plainly():
                plain, theirs = by_stage(kind, method, 1) if method == paper else ({}, [])
            row(f"`{method}`", ["Time", "Blurs", *["Plain", "Times faster"] * bool(plain)])
            for name, times in ours.items():
                versus = [spread(plain[name]), ratio(plain[name], times)] if name in plain else []
                row(name, [spread(times), ratio(times, blur), *versus])
            calls = [partial(ts.segment, scan, None, method) for scan in scans(kind)]
            blurring = [partial(ndimage.gaussian_filter, pixels, 2) for pixels in floats]
            turns = [(timed(calls, 2), timed(blurring, 1, warm=False)) for _ in range(TURNS)]
            whole, of_blur = map(np.concatenate, zip(*turns, strict=True))
            row("**`ts.segment`**", [spread(whole), ratio(whole, of_blur)])
            peak = max(map(peak_mb, calls))
            same = f", Dice with plain {np.mean([*map(dice, masks, theirs)]):.3f}" if plain else ""
            print(f"Peak allocation {peak:.0f} MB{same}")


def refits() -> None:
    """Refit after a near pin, and after one so far off that the pose is tried anew."""
    row("Refit", ["Pin 4 mm off", "Pin 12 mm off"])
    for kind, paper in PAPERS.items():
        for method in "learned", paper:
            results = [ts.segment(scan, method=method) for scan in scans(kind)]
            cells = []
            for mm in 4, 12:
                pins = (
                    r.outline.vertices + mm * r.outline.normals / r.scan.spacing for r in results
                )
                calls = (partial(r.refit, p[[20]]) for r, p in zip(results, pins, strict=True))
                cells.append(spread(timed(calls)))
            row(f"{kind}, `{method}`", cells)


def cores() -> None:
    """One core against all of them."""
    row("Volume", ["One core", f"{os.cpu_count()} cores", "Ratio", "Same masks"])
    for method in "learned", "texture":
        calls = [partial(ts.segment, scan, None, method) for scan in scans("volume")]
        turns = []
        for _ in range(TURNS):
            with patch.object(numba.config, "NUMBA_NUM_THREADS", 1), threadpool_limits(1):
                on_one, mask = timed(calls, 1), calls[0]().mask
            turns.append((on_one, timed(calls, 1)))
        alone, shared = map(np.concatenate, zip(*turns, strict=True))
        same = np.array_equal(mask, calls[0]().mask)
        row(f"`{method}`", [spread(alone), spread(shared), ratio(alone, shared), str(same)])


def scaling() -> None:
    """Time and memory at ten times the input."""

    def zoomed(scan: ts.Scan, times: int) -> Call:
        zoom = times ** (1 / scan.pixels.ndim)
        large = ts.Scan(
            ndimage.zoom(scan.pixels, zoom, order=0), tuple(np.divide(scan.spacing, zoom))
        )
        return partial(ts.segment, large)

    frame, cases = scans("frame")[0], [ts.simulate(seed, (240, 320)) for seed in range(200)]
    inputs: dict[str, Callable[[int], Call]] = {
        "Pixels of a frame": partial(zoomed, frame),
        "Voxels of a volume": partial(zoomed, scans("volume")[0]),
        "Frames of a loop, from 10": lambda times: partial(
            ts.segment, ts.Scan(np.stack([frame.pixels] * 10 * times), frame.spacing, "cine")
        ),
        "Training cases, from 20": lambda times: partial(ts.train, cases[: 20 * times]),
    }
    row("Ten times the", ["Time grows", "Memory grows"])
    for title, make in inputs.items():
        calls, once = (make(10), make(1)), title.startswith("Training")
        times = [timed([call], 1 if once else 3, not once) for call in calls]
        row(title, [ratio(*times), ratio(*map(peak_mb, calls))])


def starts() -> None:
    """Whole commands, first with no compiled kernel and then with the cache that this left."""
    imports = partial(subprocess.run, [sys.executable, "-c", IMPORTS])
    row("Command", ["First", "Later", "Times the imports", "Peak of the process"])
    with tempfile.TemporaryDirectory() as scratch:
        for kind in PAPERS:
            folder, scan = Path(scratch, kind), scans(kind)[0]
            ts.write_cases(folder, [ts.Case(scan, scan.pixels > 0)])
            arguments = ["segment", folder / "images", "--out", folder / "out", "--overwrite"]
            segment = partial(run_command, arguments, NUMBA_CACHE_DIR=str(folder / "kernels"))
            (first,) = timed([segment], 1, warm=False)
            later, of_imports = timed([segment, imports], 9, warm=False).reshape(-1, 2).T
            cells = [f"{first:.0f} ms", spread(later), ratio(later, of_imports), f"{segment()} MB"]
            row(f"`trusseg segment`, one {kind}", cells)
    row("`trusseg --help`", ["", spread(timed([partial(run_command, ["--help"])], 9))])
    row(f"`{IMPORTS}`", ["", spread(of_imports)])


def run_command(arguments: list, **environment: str) -> int:
    """Run `trusseg`, and return its peak resident memory in MB, which Linux reports."""
    report = "atexit.register(lambda: print(open('/proc/self/status').read()))"
    code = f"import atexit; {report}; from napari_trusseg.cli import main; main()"
    command = [sys.executable, "-c", code, *arguments]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, check=True)
    return int((done.stdout.partition(b"VmHWM:")[2] or b"0").split()[0]) // 1000


def unet() -> None:
    """Fit and segment, against the U-Net, whose steps take as long on any set."""
    if not (find_spec("torch") and os.getenv("TRUSSEG_DATA")):
        print("Skipped: this needs torch, and the real scans in TRUSSEG_DATA.")
        return
    import peer

    training_cases, held_out = split(read("sidefire-3d"), FOLDS)[0]
    start, network = perf_counter(), peer.fit(training_cases)
    theirs = np.array([1e3 * (perf_counter() - start)])
    row("", ["`learned`", "U-Net", "Times faster"])
    for name in SETS:
        start, cases = perf_counter(), split(read(name), FOLDS)[0][0]
        model = finish(training(cases, only="learned"))
        ours = np.array([1e3 * (perf_counter() - start)])
        row(
            f"One fit on `{name}`",
            [f"{t[0] / 1e3:.1f} s" for t in (ours, theirs)] + [ratio(theirs, ours)],
        )
    segmenters = (lambda scan: ts.segment(scan, model).mask), partial(peer.segment, network)
    ours, theirs = (timed(partial(f, case.scan) for case in read(name)) for f in segmenters)
    row("A `sidefire-3d` volume", [spread(ours), spread(theirs), ratio(theirs, ours)])
    row("Dice on its first fold", [[dice(f(c.scan), c.mask) for c in held_out] for f in segmenters])


if __name__ == "__main__":
    for section in methods, refits, cores, scaling, starts, unet:
        if section.__name__ in (sys.argv[1:] or [section.__name__]):
            print(f"\n## {section.__doc__}\n", flush=True)
            section()
