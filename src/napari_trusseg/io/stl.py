"""STL surfaces, in mm. The header names the coordinate system, as 3D Slicer's does."""

from pathlib import Path

import numpy as np

from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.io.limits import check_outline_size
from napari_trusseg.io.placing import check_share_outside
from napari_trusseg.io.stamp import Stamp
from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.shapes.surface import fill_mesh
from napari_trusseg.shapes.tracing import trace_surface

_HEADER_BYTES = 80


def write_stl(path: Path, mask: Mask, scan: Scan) -> None:
    """Write the surface of a mask, with its faces turned outwards."""
    import trimesh  # which takes half a second

    affine = _affine(scan, scan.spacing)
    vertices, faces = trace_surface(mask, np.array(scan.spacing))
    mesh = trimesh.Trimesh(vertices @ affine[:, :3].T + affine[:, 3], faces)
    if mesh.volume < 0:
        mesh.invert()
    header = f"napari-{Stamp.of(scan)} research UNITS=mm SPACE=LPS".encode().ljust(_HEADER_BYTES)
    path.write_bytes(header + trimesh.exchange.stl.export_stl(mesh)[_HEADER_BYTES:])


def read_stl(path: Path, scan: Scan) -> Mask:
    """Fill a closed surface on the grid of `scan`. It is in LPS, unless its header says RAS."""
    import trimesh

    check_outline_size(path)
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES).decode("latin-1")
    affine = _affine(scan, _spacing_drawn_at(header, scan))
    try:
        mesh = trimesh.load_mesh(path, "stl")
        closed = mesh.is_watertight
    except Exception as error:  # a damaged file can raise nearly anything
        raise TrussegError("The file is truncated, damaged or not STL. Export it again.") from error
    if not closed:
        raise TrussegError("The surface is cut short or not closed, so it has no inside.")
    to_lps = [-1, -1, 1] if "SPACE=RAS" in header else 1
    vertices = (mesh.vertices * to_lps - affine[:, 3]) @ np.linalg.inv(affine[:, :3]).T
    mask = fill_mesh(vertices.clip(-1e6, 1e6), mesh.faces, scan.pixels.shape)
    within = trimesh.Trimesh(vertices.clip(-0.5, np.subtract(mask.shape, 0.5)), mesh.faces)
    with np.errstate(invalid="ignore", divide="ignore"):  # an empty mesh has no centre of mass
        check_share_outside(1 - abs(within.volume * np.linalg.det(affine[:, :3]) / mesh.volume))
    return mask


def _spacing_drawn_at(header: str, scan: Scan) -> tuple[float, ...] | None:
    """Our surfaces have the spacing that their result used, and others that of the scan's file."""
    if stamp := Stamp.parse(header, 3):
        return stamp.spacing
    return scan.spacing if header.startswith("napari-trusseg") else scan.geometry.header_spacing


def _affine(scan: Scan, spacing: tuple[float, ...] | None) -> Array:
    if scan.kind is not Kind.VOLUME:
        raise TrussegError(f"A surface needs a volume, and this is a {scan.kind}.")
    return scan.affine_at(spacing)
