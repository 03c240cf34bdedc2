"""STL surfaces, in mm. The header names the coordinate system, as 3D Slicer's does."""

from pathlib import Path

import numpy as np

from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.io.limits import check_outline_size
from napari_trusseg.io.placing import check_share_outside
from napari_trusseg.io.stamp import Stamp
from napari_trusseg.numerics.arrays import Array, IndexPoints, Mask
from napari_trusseg.shapes.surface import fill_mesh
from napari_trusseg.shapes.tracing import trace_surface

_HEADER_BYTES = 80  # of free text, at the start of a binary STL
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attributes", "<u2")])
_FACETS_AT_ONCE = 8192
_FARTHEST_PIXELS = 1e6  # the rasteriser takes no larger coordinates
_RAS_TO_LPS = (-1, -1, 1)


def write_stl(path: Path, mask: Mask, scan: Scan) -> None:
    """Write the surface of a mask, with its faces turned outwards."""
    affine = _affine(scan, scan.spacing)
    vertices, faces = trace_surface(mask, np.array(scan.spacing))
    if np.linalg.det(affine[:, :3]) > 0:  # marching cubes winds its faces for left-handed axes
        faces = faces[:, ::-1]
    in_mm = vertices @ affine[:, :3].T + affine[:, 3]
    header = f"napari-{Stamp.of(scan)} research UNITS=mm SPACE=LPS".encode().ljust(_HEADER_BYTES)
    with path.open("wb") as file:
        file.write(header + len(faces).to_bytes(4, "little"))
        for first in range(0, len(faces), _FACETS_AT_ONCE):
            file.write(_facets(in_mm.take(faces[first : first + _FACETS_AT_ONCE], axis=0)).data)


def _facets(triangles: Array) -> Array:
    """Lay out `triangles` (n, 3, 3) as a binary STL does. trimesh takes several times as long."""
    first, second, third = triangles.swapaxes(0, 1)
    normals = np.cross(second - first, third - first)
    facets = np.zeros(len(triangles), _FACET)
    facets["normal"] = normals / np.linalg.norm(normals, axis=1, keepdims=True)
    facets["corners"] = triangles
    return facets


def read_stl(path: Path, scan: Scan) -> Mask:
    """Fill a closed surface on the grid of `scan`. It is in LPS, unless its header says RAS."""
    import trimesh  # only here, because importing it takes half a second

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

    in_lps = mesh.vertices * _RAS_TO_LPS if "SPACE=RAS" in header else mesh.vertices
    vertices = (in_lps - affine[:, 3]) @ np.linalg.inv(affine[:, :3]).T
    shape = scan.pixels.shape
    mask = fill_mesh(vertices.clip(-_FARTHEST_PIXELS, _FARTHEST_PIXELS), mesh.faces, shape)
    voxel_mm3 = np.linalg.det(affine[:, :3])
    with np.errstate(invalid="ignore", divide="ignore"):  # an empty mesh has no centre of mass
        within_mm3 = _voxels_within(vertices, mesh.faces, shape) * voxel_mm3
        check_share_outside(1 - abs(within_mm3 / mesh.volume))
    return mask


def _voxels_within(vertices: IndexPoints, faces: Array, shape: tuple[int, ...]) -> float:
    """Return the signed volume of the part of a surface that lies in an array of this `shape`."""
    import trimesh

    return trimesh.Trimesh(vertices.clip(-0.5, np.subtract(shape, 0.5)), faces).volume


def _spacing_drawn_at(header: str, scan: Scan) -> tuple[float, ...] | None:
    """Our surfaces have the spacing that their result used, and others that of the scan's file."""
    stamp = Stamp.parse(header, ndim=3)
    if stamp:
        return stamp.spacing
    is_ours = header.startswith("napari-trusseg")
    return scan.spacing if is_ours else scan.geometry.header_spacing


def _affine(scan: Scan, spacing: tuple[float, ...] | None) -> Array:
    if scan.kind is not Kind.VOLUME:
        raise TrussegError(f"A surface needs a volume, and this is a {scan.kind}.")
    return scan.affine_at(spacing)
