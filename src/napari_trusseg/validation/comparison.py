"""Comparing the file of a predicted outline with that of the true one."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path

from napari_trusseg.data.geometry import Geometry, Given, Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError, naming, reading, warn
from napari_trusseg.io.images import read_image
from napari_trusseg.io.labels import gland_in
from napari_trusseg.io.masks import needs_scan, read_mask
from napari_trusseg.io.placing import Label
from napari_trusseg.measure.agreement import Agreement, compare, compare_thirds
from napari_trusseg.numerics.arrays import Mask
from napari_trusseg.shapes.slices import fill_between_slices

_MM3_PER_ML = 1000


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
    predicted: Path, truth: Path, given: Given, label: Label, axis: int | None, fill: bool
) -> Comparison:
    """Compare two outlines on the grid of the `predicted` one.

    `label` picks the gland wherever there is a choice. The thirds lie along `axis`. With `fill`,
    the slices between the true outline's drawn ones are filled in.
    """
    ours = read_prediction(predicted, given, label)
    mask = ours.pixels != 0
    true_mask = read_mask(truth, label, ours)
    geometry = ours.geometry
    if not _is_trusted(geometry) and not needs_scan(truth):
        theirs = read_prediction(truth, given, label)
        if theirs.pixels.shape == mask.shape and _is_trusted(theirs.geometry):
            geometry = theirs.geometry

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
            volume_ml=millilitres(mask, spacing),
            true_volume_ml=millilitres(true_mask, spacing),
            doubts=doubts,
        )


def millilitres(mask: Mask, spacing: tuple[float, ...] | None) -> float | None:
    """Return the volume of a mask, if it is calibrated."""
    return int(mask.sum()) * math.prod(spacing) / _MM3_PER_ML if spacing else None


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


def _is_trusted(geometry: Geometry) -> bool:
    return all(length.is_trusted for length in geometry.lengths)
