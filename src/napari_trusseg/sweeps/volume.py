"""From a loop to the scan of its volume, with the doubts and the notes that follow from it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from napari_trusseg.data.geometry import Geometry, Kind, Length, SpacingSource, Swept, shape_text
from napari_trusseg.data.plane import Plane, all_have_places
from napari_trusseg.data.scan import WIDEST_GAP_MM, Grid, Header, Scan
from napari_trusseg.data.sweep import PlusCalibration, Sweep, SweptScreen
from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array, Image, Mask
from napari_trusseg.sweeps.frames import Filled
from napari_trusseg.sweeps.plus import tracked_frames
from napari_trusseg.sweeps.posed import fill_posed, pixel_sizes
from napari_trusseg.sweeps.rotational import fill_rotational

_FEWEST_FRAMES = 3
_MOST_AVERAGED = 24  # frames
_NARROW_DEGREES = 90
_SAME_SIZE = 0.02  # relative difference between two pixel sizes that agree
_LARGEST_SKEW = 0.1  # cosine between a frame's rows and its columns; calibrations have a little

_NEEDS_PLACES = (
    "Nothing says where this loop's frames lie, so it has no volume. Give the sweep's angles "
    "(--sweep) and the probe's radius (--probe-radius)."
)
_NEEDS_PIXEL_SIZE = "A sweep has no volume without the size of its pixels. Give the spacing."


def volume_of(
    loop: Scan, sweep: Sweep, poses: ArrayLike | None = None, grid: Grid | None = None
) -> Scan:
    """Reconstruct a loop by the angles of its `sweep`, by `poses`, or else by its own header."""
    loop = _as_loop(loop)
    if poses is not None and (sweep.degrees or sweep.calibration):
        raise TrussegError("With poses, a sweep takes neither angles nor a calibration.")
    if sweep.degrees:
        volume = _of_angles(loop, sweep, grid)
    elif poses is not None:
        volume = _of_poses(loop, loop.pixels, _checked_poses(poses, loop), sweep.voxel, grid)
    elif loop.header.tracking:
        calibration = sweep.calibration or PlusCalibration()
        frames, tracked = tracked_frames(loop.pixels, loop.header.tracking, calibration)
        volume = _of_poses(loop, frames, tracked, sweep.voxel, grid)
    else:
        placed = _dicom_poses(loop.header)
        volume = _of_poses(loop, loop.pixels, placed, sweep.voxel, grid, is_own_space=True)

    if poses is not None or grid is not None:  # its files and `sweep` alone do not give this volume
        return replace(volume, header=replace(volume.header, files=(), members=()))
    return replace(volume, geometry=replace(volume.geometry, swept=Swept(loop.geometry, sweep)))


def _as_loop(scan: Scan) -> Scan:
    if scan.kind is Kind.FRAME:
        raise TrussegError("This is a single frame, and a sweep is many.")
    if scan.header.missed is not None:
        raise TrussegError("This volume was reconstructed already. Start from its files.")
    if scan.header.views:
        raise TrussegError("The loop shows views side by side. Crop it to the one that was swept.")
    geometry = scan.geometry
    if geometry.pixel[0].source is SpacingSource.GIVEN and not geometry.step.is_trusted:
        geometry = replace(geometry, step_axis=0)  # that was guessed from the array's shape
    return replace(scan, geometry=geometry.as_cine())


def _dicom_poses(header: Header) -> Array:
    """Return the poses of images that lie in distinct places, or ask for the angles."""
    if all_have_places(header.planes) and not header.is_resampled:
        poses = np.array([_pose_of(plane) for plane in header.planes])
        if np.ptp(poses, axis=0).any():
            return poses
    raise TrussegError(_NEEDS_PLACES)


def _pose_of(plane: Plane) -> Array:
    place = plane.place
    assert place is not None
    origin, along_row, down = place
    pose = np.eye(4)
    pose[:3] = np.transpose([along_row, down, np.cross(along_row, down), origin])
    return pose


def _checked_poses(poses: ArrayLike, loop: Scan) -> Array:
    try:
        matrices = np.array(poses, float)
    except (TypeError, ValueError):
        matrices = np.empty(0)
    if matrices.shape != (len(loop.pixels), 4, 4):
        raise TrussegError(f"The poses are a 4 x 4 matrix for each of {len(loop.pixels)} frames.")
    return matrices


def _pixel_size(loop: Scan) -> Array:
    if loop.spacing is None:
        raise TrussegError(_NEEDS_PIXEL_SIZE)
    return np.array(loop.spacing)


def _of_angles(loop: Scan, sweep: Sweep, grid: Grid | None) -> Scan:
    assert sweep.probe_radius is not None
    if grid is not None:
        raise TrussegError("Only a sweep with poses goes onto another volume's grid.")
    _require_frames(len(loop.pixels))
    degrees = np.array(sweep.angles(len(loop.pixels)))
    fill = partial(
        fill_rotational,
        pixel_size=_pixel_size(loop),
        degrees=degrees,
        probe_radius=sweep.probe_radius,
        voxel=sweep.voxel,
    )
    note = (
        f"The volume was reconstructed from {len(degrees)} frames at {degrees[0]:g} to "
        f"{degrees[-1]:g} degrees, whose last row is {sweep.probe_radius:.3g} mm from the axis."
    )
    notes = (note, *loop.geometry.notes)
    if np.ptp(degrees) < _NARROW_DEGREES:
        notes += (f"A sweep of under {_NARROW_DEGREES} degrees misses part of most glands.",)
    # Even angles are wrong if a frame is missing.
    gaps = loop.header.gaps if len(sweep.degrees or ()) == 2 else ""
    return _as_scan(fill, loop.pixels, loop, notes, loop.geometry.pixel, gaps)


def _of_poses(
    loop: Scan,
    frames: Image,
    poses: Array,
    voxel: float,
    grid: Grid | None,
    is_own_space: bool = False,
) -> Scan:
    """Leave out the frames whose pose is NaN. With `is_own_space`, the poses are DICOM's."""
    is_valid = np.isfinite(poses).all(axis=(1, 2))
    poses = poses[is_valid]
    _require_frames(len(poses))
    notes = [f"The volume was reconstructed from {len(poses)} frames, by their poses."]
    if not is_valid.all():
        frames = frames[is_valid]
        notes.append(f"Frames that have no valid pose were left out: {np.sum(~is_valid)}.")

    size = _size_in_poses(poses)
    if np.allclose(size, 1, rtol=_SAME_SIZE):  # they only turn and move a frame
        poses[:, :, :2] *= (_pixel_size(loop) / size)[::-1]
        pixel = loop.geometry.pixel
        notes += loop.geometry.notes
    else:
        height, width = (Length(mm, SpacingSource.POSES) for mm in size.tolist())
        pixel = (height, width)
        notes += _disagreement(size, loop)
    fill = partial(fill_posed, poses=poses, voxel=voxel, grid=grid)
    return _as_scan(fill, frames, loop, tuple(notes), pixel, is_own_space=is_own_space)


def _require_frames(count: int) -> None:
    if count < _FEWEST_FRAMES:
        raise TrussegError(f"A sweep needs {_FEWEST_FRAMES} valid frames, but this has {count}.")


def _size_in_poses(poses: Array) -> Array:
    """Return the one height and width that the poses give a pixel, or refuse them."""
    sizes = pixel_sizes(poses)
    skew = np.abs(np.einsum("ni,ni->n", poses[:, :3, 0], poses[:, :3, 1]))
    is_square = (skew < _LARGEST_SKEW * sizes.prod(axis=1)).all()
    if not is_square or not np.allclose(poses[:, 3], [0, 0, 0, 1]):
        raise TrussegError(
            "A pose is no placing of a frame: its first two columns must be at right angles, and "
            "its last row 0, 0, 0, 1."
        )
    if not np.allclose(sizes, sizes[0], rtol=_SAME_SIZE):
        raise TrussegError("The poses differ in pixel size, as after a change of depth.")
    return sizes.mean(axis=0)


def _disagreement(size: Array, loop: Scan) -> list[str]:
    """Say if the poses' pixel `size` replaces a header's. It may not replace the user's."""
    if loop.spacing is None or np.allclose(size, loop.spacing, rtol=_SAME_SIZE):
        return []
    both = (
        f"The poses give pixels of {shape_text(size.round(4).tolist())} mm, and not "
        f"{shape_text(loop.spacing)} mm."
    )
    if loop.geometry.pixel[0].source is SpacingSource.GIVEN:
        raise TrussegError(f"{both} Leave the spacing out, or correct the poses.")
    return [f"{both} Theirs were used."]


def _as_scan(
    fill: Callable[[Image], Filled],
    frames: Image,
    loop: Scan,
    notes: tuple[str, ...],
    pixel: tuple[Length, Length],
    gaps: str = "",
    is_own_space: bool = False,
) -> Scan:
    """`fill` a volume, with the source and any doubt of the frames' `pixel` size."""
    filled = fill(frames)
    sampled = frames[:: 1 + len(frames) // _MOST_AVERAGED]
    screen = SweptScreen(
        sampled.mean(axis=0, dtype=np.float32), partial(_voxels_of, fill, len(frames))
    )
    doubt = pixel[0].doubt or pixel[1].doubt
    step, height, width = (Length(mm, pixel[0].source, doubt) for mm in filled.grid.spacing[::-1])
    if filled.widest_gap > WIDEST_GAP_MM:
        gaps = (
            f"Neighbouring frames lie up to {filled.widest_gap:.0f} mm apart, so much of the "
            "volume is guessed. Sweep again, with more frames."
        )
    # One image of each file keeps the patient and the study. What it says of a frame's place or
    # sides would be taken for that of the volume's slices.
    files = {id(plane.header): plane for plane in loop.header.planes}.values()
    header = Header(
        files=loop.header.files,
        members=loop.header.members,
        planes=tuple(plane.unoriented(keep_place=is_own_space) for plane in files),
        is_resampled=True,
        gaps=gaps,
        notes=(*loop.header.notes, *notes),
        missed=filled.missed,
        screen=screen,
    )
    geometry = Geometry(Kind.VOLUME, (height, width), step)
    return Scan(filled.voxels, geometry=geometry, grid=filled.grid, name=loop.name, header=header)


def _voxels_of(fill: Callable[[Image], Filled], count: int, pixels: Mask) -> Mask:
    """Mark what the same `pixels` of each of so many frames fill."""
    white = pixels * np.uint8(255)
    return fill(np.broadcast_to(white, (count, *white.shape))).voxels > 0
