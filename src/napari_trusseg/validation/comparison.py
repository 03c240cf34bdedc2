"""Comparing the file of a predicted outline with that of the true one."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from napari_trusseg.data.geometry import Geometry, Kind
from napari_trusseg.data.given import Given
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError, naming, reading, warn
from napari_trusseg.io.images import read_image
from napari_trusseg.io.labels import gland_in
from napari_trusseg.io.masks import needs_scan, read_mask
from napari_trusseg.io.placing import Label
from napari_trusseg.io.scans import is_dicom, read_source, source_at
from napari_trusseg.measure.agreement import Agreement, compare, compare_thirds
from napari_trusseg.measure.size import millilitres
from napari_trusseg.numerics.arrays import Mask
from napari_trusseg.shapes.slices import fill_between_slices

_SAME_SPACING = 0.005  # relative difference that rounding explains


@dataclass(frozen=True)
class Comparison:
    """The agreement on the `whole` gland. A volume has `thirds` too, and mL if it is calibrated.

    The `doubts` are those about the spacing, and so about every mm and mL.
    """

    whole: Agreement
    thirds: dict[str, Agreement] = field(default_factory=dict)
    volume_ml: float | None = None
    true_volume_ml: float | None = None
    doubts: tuple[str, ...] = ()


def compare_files(
    predicted: Path,
    truth: Path,
    given: Given,
    label: Label,
    axis: int | None,
    fill: bool,
    scan: Path | None = None,
) -> Comparison:
    """Compare two outlines on the grid of the `predicted` one.

    `label` picks the gland wherever there is a choice. The thirds lie along `axis`. With `fill`,
    the slices between the true outline's drawn ones are filled in. The case's `scan` gives the grid
    if the prediction's file has none, or the truth refers to the scan's images.
    """
    ours = read_prediction(predicted, given, label)
    if scan and needs_scan(truth):
        ours = _on_scan(predicted, scan, given, label)
    elif scan and ours.spacing is None and (scan.is_dir() or is_dicom(scan)):
        with suppress(TrussegError):  # the masks alone still give overlaps, and pixels
            ours = _on_scan(predicted, scan, given, label)
    mask = ours.pixels != 0
    true_mask, geometry = _read_truth(truth, ours, given, label)

    with reading(truth):
        spacing = geometry.spacing if geometry.kind is not Kind.CINE else None
        doubts = tuple(geometry.doubts) if spacing else ()
        for doubt in doubts:
            warn(doubt)
        if geometry.kind is not Kind.VOLUME or true_mask.shape != mask.shape:
            return Comparison(compare(mask, true_mask, spacing), doubts=doubts)
        filled = fill_between_slices(true_mask)
        if fill:
            true_mask = filled
        elif filled is not true_mask:
            warn("It has empty slices between drawn ones, which count as misses. See --fill.")
        along = geometry.step_axis if axis is None else axis
        return Comparison(
            whole=compare(mask, true_mask, spacing),
            thirds=compare_thirds(mask, true_mask, spacing, along),
            volume_ml=millilitres(int(mask.sum()), spacing),
            true_volume_ml=millilitres(int(true_mask.sum()), spacing),
            doubts=doubts,
        )


def read_prediction(path: Path, given: Given, label: Label) -> Scan:
    """Read a mask file as a scan whose pixels are the gland, so that others can be placed on it."""
    with naming(path):
        if path.is_file() and needs_scan(path):
            raise TrussegError("A prediction needs a grid of its own. Give it as a mask.")
        image = read_image(path)
        try:
            mask = gland_in(image, label)
        except TrussegError:  # a prediction of the gland alone need not use the truth's label
            if label is None:
                raise
            mask = gland_in(image, None)
        if mask.size == image.layer().values.size:
            image = replace(image.layer(), segments=())
        return Scan(mask, geometry=given.applied_to(image.geometry()), grid=image.grid())


def placed_prediction(path: Path, label: Label, scan: Scan) -> Mask:
    """Read a prediction onto a scan."""
    try:
        return read_mask(path, label, scan)
    except TrussegError:  # a prediction of the gland alone need not use the truth's label
        return read_mask(path, None, scan)


def _on_scan(predicted: Path, path: Path, given: Given, label: Label) -> Scan:
    scan = read_source(source_at(path), given)
    mask = placed_prediction(predicted, label, scan)
    if mask.shape != scan.pixels.shape:
        raise TrussegError(f"{predicted}: It does not have the shape of its scan.")
    return replace(scan, pixels=mask)


def _read_truth(truth: Path, ours: Scan, given: Given, label: Label) -> tuple[Mask, Geometry]:
    """Return the true mask on the prediction's grid, and the geometry that both have."""
    theirs = None if needs_scan(truth) else read_prediction(truth, given, label)
    if theirs is None or theirs.pixels.shape != ours.pixels.shape:
        return read_mask(truth, label, ours), ours.geometry

    headers_differ = _differ(ours.geometry.header_spacing, theirs.geometry.header_spacing)
    if headers_differ and given.spacing and given.force:  # one grid, whose spacing the user gave
        return theirs.pixels != 0, ours.geometry
    true_mask = read_mask(truth, label, ours)
    if not _is_trusted(theirs.geometry):
        return true_mask, ours.geometry
    if not _is_trusted(ours.geometry):
        return true_mask, theirs.geometry
    if _differ(ours.spacing, theirs.spacing) and np.array_equal(true_mask, theirs.pixels):
        raise TrussegError(
            f"{truth}: Its spacing is {theirs.calibration}, and the prediction's is "
            f"{ours.calibration}. Give the true spacing."
        )
    return true_mask, ours.geometry


def _differ(first: tuple[float, ...] | None, second: tuple[float, ...] | None) -> bool:
    """Tell whether two spacings are both known, and differ by more than the order of their axes."""
    if not (first and second) or len(first) != len(second):
        return False
    return not np.allclose(sorted(first), sorted(second), rtol=_SAME_SPACING)


def _is_trusted(geometry: Geometry) -> bool:
    return all(length.is_trusted for length in geometry.lengths)
