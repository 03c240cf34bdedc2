"""Measure loops and streams. Name any of: stream, memory, steadiness, pins, changes."""

import re
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from real_loops import RealLoop, real_loops, zoomed
from real_sets import row

import napari_trusseg as ts
from napari_trusseg.measure.agreement import dice
from napari_trusseg.phantom.loops import simulate_loop
from napari_trusseg.pipeline.changes import Watcher
from napari_trusseg.pipeline.following import radius_of

SHAPE = (768, 1024)
STREAMED = 10_000
RECEIVED = 1000
LOOPED = 1000
ZOOMS = (0.7, 0.85, 0.95, 1.05, 1.15, 1.4)
NEIGHBOURS = 5  # each way from a pin


def megabytes(field: str = "VmRSS") -> float:
    """Read this process's resident memory, or with ``VmHWM`` its peak. It needs Linux."""
    lines = Path("/proc/self/status").read_text().splitlines()
    (line,) = (line for line in lines if line.startswith(field))
    return int(line.split()[1]) * 1024 / 1e6


def stream() -> None:
    """Follow a phantom with a tracker, and then over a connection, with the mask sent back."""
    loop = simulate_loop(0, SHAPE).scan
    tracker = ts.Tracker(spacing=loop.spacing)
    tracker.update(loop.pixels[-1])
    resident = []
    began = time.perf_counter()
    for number, pixels in enumerate(islice(cycle(loop.pixels), STREAMED), 1):
        tracker.update(pixels)
        if number in (STREAMED // 10, STREAMED // 2, STREAMED):
            resident.append(f"{megabytes():.0f} MB at {number}")
    row("Tracker, frames a second", [f"{STREAMED / (time.perf_counter() - began):.0f}"])
    row("Resident memory", [", ".join(resident)])

    serve = [sys.executable, "-m", "napari_trusseg", "simulate", "--serve", "--port", "0"]
    with subprocess.Popen([*serve, "--rate", "120"], stdout=subprocess.PIPE, text=True) as player:
        try:
            (address,) = re.findall(r"127\.0\.0\.1:\d+", player.stdout.readline())
            live = ts.LiveStream(address, send_mask=True)
            results = (item for item in live if isinstance(item, ts.Result))
            times = [time.perf_counter() for each in islice(results, RECEIVED) if each.measures]
        finally:
            player.terminate()
    row("LiveStream, frames a second", [f"{(len(times) - 1) / (times[-1] - times[0]):.0f}"])


def memory() -> None:
    """Segment and measure a long loop, and count all that it takes, with its own pixels."""
    short = simulate_loop(0, SHAPE).scan
    assert ts.segment(short).frames
    Path("/proc/self/clear_refs").write_text("5")  # which resets the peak
    before = megabytes()
    pixels = short.pixels[np.arange(LOOPED) % len(short.pixels)]
    began = time.perf_counter()
    assert ts.segment(ts.Scan(pixels, short.spacing, "cine")).frames
    row("A long loop, seconds", [f"{time.perf_counter() - began:.1f}"])
    own = pixels.nbytes / 1e6
    row(f"Peak memory over its {own:.0f} MB", [f"{(megabytes('VmHWM') - before) / own:.2f}"])


def jitter(frames: list[ts.Result]) -> float:
    """Return how far an outline lies from midway between its neighbours, in % of its radius."""
    offsets = []
    for three in zip(frames, frames[1:], frames[2:], strict=False):
        if all(frame.found for frame in three):
            before, now, after = (frame.outline.vertices for frame in three)
            outward = ((now - (before + after) / 2) * ts.Contour(now).normals).sum(axis=1)
            offsets.append(np.abs(outward).mean() / radius_of(now))
    return 100 * float(np.mean(offsets))


def steadiness() -> None:
    """Compare a loop's outlines with those of its frames, each segmented alone."""
    row("", ["Jitter alone", "In a loop", "Dice alone", "In a loop"])
    for title, loops in real_loops():
        jitters: tuple[list[float], ...] = [], []
        scores: tuple[list[float], ...] = [], []
        for loop in loops:
            result = ts.segment(loop.scan)
            followed = [result.frame(number) for number in range(len(result.mask))]
            alone = [ts.segment(frame.scan, probe=result.view.probe) for frame in followed]
            for way, frames in enumerate((alone, followed)):
                jitters[way].append(jitter(frames))
                if loop.truth is not None:
                    scores[way].extend(map(dice, (frame.mask for frame in frames), loop.truth))
        row(title, [*(f"{np.mean(each):.1f}%" for each in jitters), *(s or "" for s in scores)])


def pins() -> None:
    """Pin the middle frame's three worst places in turn, and score the other frames."""
    row("", ["Neighbours' Dice", "With pins", "Farther frames'", "With pins"])
    for title, loops in real_loops():
        scores = [score for loop in loops if loop.truth is not None for score in _pinned(loop)]
        if scores:
            apart, before, after = np.transpose(scores)
            is_near = apart <= NEIGHBOURS
            row(title, [before[is_near], after[is_near], before[~is_near], after[~is_near]])


def _pinned(loop: RealLoop) -> Iterator[tuple[int, float, float]]:
    result = pinned = ts.segment(loop.scan)
    middle = len(loop.truth) // 2
    boundary = ts.Contour.from_mask(loop.truth[middle]).vertices
    for _ in range(3):
        vertices = pinned.frame(middle).outline.vertices
        worst = boundary[np.linalg.norm(boundary[:, None] - vertices, axis=2).min(axis=1).argmax()]
        pinned = pinned.refit([*pinned.edits.pins, (middle, *worst)])
    for number, truth in enumerate(loop.truth):
        if number != middle:
            scores = (dice(each.mask[number], truth) for each in (result, pinned))
            yield abs(number - middle), *scores


def changes() -> None:
    """Change the depth halfway through each loop, within the same fan, and count what is seen."""
    row("", ["False alarms", *(f"Zoom {zoom}" for zoom in ZOOMS)])
    for title, loops in real_loops():
        alarms = sum(len(_changes_in(loop.scan.pixels)) for loop in loops)
        noticed = np.zeros(len(ZOOMS), int)
        for loop in loops:
            pixels = loop.scan.pixels
            half = len(pixels) // 2
            centre = np.array(ts.segment(ts.Scan(pixels[half])).view.probe.centre)
            for number, zoom in enumerate(ZOOMS):
                later = zoomed(pixels[half : half + 1], zoom, centre) * pixels.any(axis=0)
                noticed[number] += half in _changes_in(np.vstack([pixels[:half], later]))
        count = sum(len(loop.scan.pixels) for loop in loops)
        row(title, [f"{alarms} in {count} frames", *(f"{n} of {len(loops)}" for n in noticed)])


def _changes_in(frames: np.ndarray) -> list[int]:
    watcher = Watcher(ts.built_in_model().finder_for("frame"))
    return [number for number, pixels in enumerate(frames) if watcher.change_in(ts.Scan(pixels))]


def main() -> None:
    """Print Markdown rows for the parts that are named, or for all."""
    parts = {part.__name__: part for part in (stream, memory, steadiness, pins, changes)}
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
