"""Telling the transverse frame from the sagittal one, also where they share a split screen."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Box, Scan
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.models.model import Model
from napari_trusseg.numerics.arrays import Image
from napari_trusseg.pipeline.segmentation import segment
from napari_trusseg.probe.finder import Finder
from napari_trusseg.probe.geometry import ScanPlane
from napari_trusseg.probe.locate import Location, locate
from napari_trusseg.probe.overview import BlankImageError
from napari_trusseg.results.two_views import TwoViews

_SEAM_RANGE = (0.3, 0.7)  # shares of the screen between which two views may meet
_BLANK = 0.25  # a line that varies less than this share of the usual one shows no ultrasound
_JUMP = 3.0  # or two views abut: their lines differ so many times more than those around do
_AROUND = (-3, -2, 2, 3)


def in_order(first: Scan, second: Scan, model: Model) -> tuple[Scan, Scan]:
    """Return two frames with the more surely transverse one first."""
    merits = [each.merit if each else 0 for each in _each_located([first, second], model)]
    return (first, second) if merits[0] >= merits[1] else (second, first)


def segment_views(transverse: Scan, sagittal: Scan, model: Model) -> TwoViews:
    """Outline each of two frames in its plane. Two that are plainly swapped are refused."""
    seen_as = [each and each.view.seen_as for each in _each_located([transverse, sagittal], model)]
    if seen_as == [ScanPlane.SAGITTAL, ScanPlane.TRANSVERSE]:
        raise TrussegError(
            "The first frame looks sagittal, and the second transverse. Give the transverse first."
        )
    return TwoViews(
        segment(transverse, model, plane=ScanPlane.TRANSVERSE),
        segment(sagittal, model, plane=ScanPlane.SAGITTAL),
    )


def split_screen(scan: Scan, model: Model) -> tuple[Scan, Scan]:
    """Return the transverse and the sagittal view of one screen, each black but for itself."""
    with naming(scan.name):
        finder = model.finder_for(_require_frame(scan).kind)
        pairs = list(combinations(scan.header.views, 2)) or _halves(scan.pixels)
        found = []
        for pair in pairs:
            first, second = (_located(scan.only(box), finder) for box in pair)
            if first and second and first.gland.is_there and second.gland.is_there:
                found.append((first, second))
        if not found:
            raise TrussegError(
                "This shows no two views of a prostate. Give the other plane's frame too."
            )
    best = max(found, key=lambda pair: min(each.gland.presence for each in pair))
    sagittal, transverse = sorted(best, key=lambda each: each.merit / each.gland.presence)
    return transverse.scan, sagittal.scan


def _each_located(frames: list[Scan], model: Model) -> Iterator[Location | None]:
    for scan in frames:
        with naming(scan.name):
            location = _located(_require_frame(scan), model.finder_for(Kind.FRAME))
        yield location


def _require_frame(scan: Scan) -> Scan:
    if scan.kind is not Kind.FRAME:
        raise TrussegError("This is no single frame, and the two-view volume needs those.")
    return scan


def _located(scan: Scan, finder: Finder) -> Location | None:
    try:
        return replace(locate(scan, finder), scan=scan)
    except BlankImageError:
        return None


def _halves(pixels: Image) -> list[tuple[Box, Box]]:
    """List the ways to part a screen at a seam: side by side, and one above the other."""
    rows, columns = pixels.shape
    halves = []
    if column := _seam(pixels.T):
        halves.append(((0, rows, 0, column), (0, rows, column, columns)))
    if row := _seam(pixels):
        halves.append(((0, row, 0, columns), (row, rows, 0, columns)))
    return halves


def _seam(pixels: Image) -> int | None:
    """Return the row near the middle at which one picture ends and another begins, if any."""
    lines = pixels.astype(np.float32)
    first, stop = (round(share * len(lines)) for share in _SEAM_RANGE)
    texture = np.abs(np.diff(lines, axis=1)).mean(axis=1)
    blank = first + np.flatnonzero(texture[first:stop] <= _BLANK * np.quantile(texture, 0.75))
    if len(blank):
        return int(blank[np.abs(blank - len(lines) / 2).argmin()])
    # An edge in the tissue crosses only part of a line, or is several lines thick.
    jumps = np.median(np.abs(np.diff(lines, axis=0)), axis=1)
    sharpest = first + int(jumps[first:stop].argmax())
    around = jumps[np.add(sharpest, _AROUND).clip(0, len(jumps) - 1)]
    return sharpest + 1 if jumps[sharpest] > _JUMP * max(around.max(), np.median(texture)) else None
