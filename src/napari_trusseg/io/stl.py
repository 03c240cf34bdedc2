"""STL surfaces, in mm. The header names the coordinate system, as 3D Slicer's does."""

from pathlib import Path

import numpy as np

from napari_trusseg.arrays import Array, Mask
from napari_trusseg.errors import TrussegError
from napari_trusseg.io.limits import check_outline_size
from napari_trusseg.scan import Scan
from napari_trusseg.shapes.surface import fill_mesh
from napari_trusseg.shapes.tracing import trace_surface

_HEADER = b"napari-trusseg, for research. In the scan's coordinates. UNITS=mm SPACE=LPS".ljust(80)
_LEAST_INSIDE = 0.5  # share of a surface's volume that must lie in its scan


def write_stl(path: Path, mask: Mask, scan: Scan) -> None:
    """Write the surface of a mask, with its faces turned outwards."""
    import trimesh  # which takes half a second

    affine = _affine(scan)
    vertices, faces = trace_surface(mask, np.array(scan.spacing))
    mesh = trimesh.Trimesh(vertices @ affine[:, :3].T + affine[:, 3], faces)
    if mesh.volume < 0:
        mesh.invert()
    path.write_bytes(_HEADER + trimesh.exchange.stl.export_stl(mesh)[len(_HEADER) :])


def read_stl(path: Path, scan: Scan) -> Mask:
    """Fill a closed surface on the grid of `scan`. It is in LPS, unless its header says RAS."""
    import trimesh

    affine = _affine(scan)
    check_outline_size(path)
    try:
        mesh = trimesh.load_mesh(path, "stl")
        closed = mesh.is_watertight
    except Exception as error:  # a damaged file can raise nearly anything
        raise TrussegError("The file is truncated, damaged or not STL. Export it again.") from error
    if not closed:
        raise TrussegError("The surface is cut short or not closed, so it has no inside.")
    with path.open("rb") as file:
        to_lps = [-1, -1, 1] if b"SPACE=RAS" in file.read(len(_HEADER)) else 1
    vertices = (mesh.vertices * to_lps - affine[:, 3]) @ np.linalg.inv(affine[:, :3]).T
    mask = fill_mesh(vertices.clip(-1e6, 1e6), mesh.faces, scan.pixels.shape)
    if mask.sum() * abs(np.linalg.det(affine[:, :3])) < _LEAST_INSIDE * abs(mesh.volume):
        raise TrussegError(
            "Most of the surface lies outside the scan. Save it in the scan's LPS mm."
        )
    return mask


def _affine(scan: Scan) -> Array:
    if scan.kind != "volume":
        raise TrussegError(f"A surface needs a volume, and this is a {scan.kind}.")
    return scan.affine
