"""Outlines as CSV tables."""

from pathlib import Path

import numpy as np

from napari_trusseg.data.geometry import Kind
from napari_trusseg.io.table import write_numbers, write_table
from napari_trusseg.numerics.arrays import IndexPoints, Mask
from napari_trusseg.results.findings import Findings
from napari_trusseg.results.result import Result
from napari_trusseg.shapes.tracing import trace_slices

_AXES = {
    Kind.FRAME: ("row", "column"),
    Kind.CINE: ("frame", "row", "column"),
    Kind.VOLUME: ("slice", "row", "column"),
}
_LPS = ("x_lps_mm", "y_lps_mm", "z_lps_mm")


def write_vertices(path: Path, result: Result) -> None:
    """Write the outline's vertices. Where edits made the mask differ from it, trace the mask."""
    vertices = result.outline.vertices
    if result.edits.has_painting or result.edits.slices:
        vertices = np.vstack([vertices[:0], *_rings(result.mask, result)])
    axes = _AXES[result.scan.kind]
    write_table(path, (dict(zip(axes, vertex, strict=True)) for vertex in vertices.tolist()))


def write_contours(path: Path, findings: Findings) -> None:
    """Write each structure's closed contours on the transverse slices, in indices and in mm."""
    scan = findings.result.scan
    columns = _AXES[scan.kind] + (_LPS if scan.is_metric else ())
    affine = scan.affine if scan.is_metric else None
    blocks = []
    for name, mask in findings.structures.items():
        for number, ring in enumerate(_rings(mask, findings.result), 1):
            if affine is not None:
                ring = np.hstack([ring, ring @ affine[:, :-1].T + affine[:, -1]])
            blocks.append(({"structure": name, "contour": number}, ring))
    write_numbers(path, columns, blocks)


def _rings(mask: Mask, result: Result) -> list[IndexPoints]:
    """Trace a mask on each transverse slice."""
    if mask.ndim == 2:
        return [ring for _, ring in trace_slices(mask[None])]
    axis = result.slice_axis
    traced = trace_slices(np.moveaxis(mask, axis, 0))
    return [np.insert(ring, axis, index, axis=1) for index, ring in traced]
