"""Frames with a pose each. A voxel is interpolated between the two frames on its two sides.

A pose is a matrix (4, 4) from a pixel's (column, row, 0, 1) to mm. Frames that lie closer together
than a voxel are averaged, and so are several passes over one place.
"""

import numpy as np
import scipy

from napari_trusseg.data.scan import Grid
from napari_trusseg.numerics.arrays import Array, Image, Mask
from napari_trusseg.numerics.distances import distances_between
from napari_trusseg.numerics.jit import allocating_kernel, as_input, inlined
from napari_trusseg.numerics.sampling import between_pixels
from napari_trusseg.numerics.threads import in_parallel
from napari_trusseg.sweeps.frames import Filled, Frames, grid_around, parts_of

_TINY = 1e-12
_LEAST_FANNING = 0.1  # the standard deviation of the normals of frames that were turned


def fill_posed(loop: Image, poses: Array, voxel: float, grid: Grid | None) -> Filled:
    """Fill a `grid`, or else one that is square to the middle frame, and holds them all."""
    _, rows, columns = loop.shape
    corner_pixels = np.array([[x, y, 0, 1] for x in (0, columns - 1) for y in (0, rows - 1)])
    corners = corner_pixels @ poses[:, :3].transpose(0, 2, 1)
    grid = grid or grid_around(corners.reshape(-1, 3), _axes(poses, corners), voxel)
    frames = Frames.of(loop, pixel_sizes(poses).mean(axis=0), min(grid.spacing))
    pairs = _neighbours(corners)
    to_frames = _to_frames(poses, frames, grid)

    voxels = np.empty(grid.shape, frames.dtype)
    missed = np.empty(grid.shape, bool)

    def fill(part: slice) -> None:
        values, missed[part] = _between_pairs(
            frames.pixels, to_frames, pairs, part.start, voxels[part].shape
        )
        voxels[part] = frames.as_grey(values)

    in_parallel(fill, parts_of(grid.shape[0]))
    first, second = corners.mean(axis=1)[pairs.T]
    return Filled(voxels, grid, missed, float(np.linalg.norm(second - first, axis=1).max()))


def pixel_sizes(poses: Array) -> Array:
    """Return the height and the width (n, 2) in mm that each pose gives a pixel."""
    return np.linalg.norm(poses[:, :3, 1::-1], axis=1)


def _normals(poses: Array) -> Array:
    normals = np.cross(poses[:, :3, 0], poses[:, :3, 1])
    return normals / np.linalg.norm(normals, axis=1, keepdims=True)


def _axes(poses: Array, corners: Array) -> Array:
    """Return x, y and z. Slices lie across the rows of frames that fan out, or else like them."""
    from_mean = np.linalg.norm(corners - corners.mean(axis=0), axis=2).sum(axis=1)
    middle = from_mean.argmin()
    normals = _normals(poses)
    along_row = poses[middle, :3, 0] / np.linalg.norm(poses[middle, :3, 0])
    down = np.cross(normals[middle], along_row)
    if np.std(normals @ down) > _LEAST_FANNING:
        return np.array([-normals[middle], down, along_row])
    return np.array([along_row, down, normals[middle]])


def _neighbours(corners: Array) -> Array:
    """Join the frames into pairs (n - 1, 2) by where they lie, whatever order they came in."""
    places = corners.reshape(len(corners), -1)
    distances = distances_between(places, places) + 1  # SciPy takes 0 for no link
    tree = scipy.sparse.csgraph.minimum_spanning_tree(distances)
    return as_input(np.transpose(tree.nonzero()), np.int64)


def _to_frames(poses: Array, frames: Frames, grid: Grid) -> Array:
    """Return matrices (n, 3, 4) from a voxel to a frame's row and column, and the voxels off it."""
    to_mm = poses[:, :, [1, 0, 2, 3]]
    to_mm[:, :3, 2] = _normals(poses) * min(grid.spacing)
    matrices = (np.linalg.inv(to_mm) @ grid.matrix())[:, :3]
    for axis in (0, 1):
        matrices[:, axis, :3] /= frames.factors[axis]
        matrices[:, axis, 3] = frames.from_loop(matrices[:, axis, 3], axis)
    return as_input(matrices, np.float64)


@allocating_kernel
def _between_pairs(
    frames: Image, to_frames: Array, pairs: Array, first_slice: int, shape: tuple[int, int, int]
) -> tuple[Image, Mask]:
    """Average what each pair gives a voxel. Also tell which voxels no pair reaches."""
    _, rows, columns = frames.shape
    totals = np.zeros(shape, np.float32)
    weights = np.zeros(shape, np.float32)
    missed = np.ones(shape, np.bool_)
    for first, second in pairs:
        to_first, to_second = to_frames[first], to_frames[second]
        first_frame, second_frame = frames[first], frames[second]
        for k, y in np.ndindex(shape[:2]):
            z = first_slice + k
            start, stop = _crossing(to_first, to_second, z, y, shape[2])
            for x in range(start, stop):
                weight, share = _weight_and_share(
                    _coordinate(to_first, 2, z, y, x), _coordinate(to_second, 2, z, y, x)
                )
                if weight <= 0:
                    continue
                missed[k, y, x] = False
                row = _coordinate(to_first, 0, z, y, x)
                column = _coordinate(to_first, 1, z, y, x)
                next_row = _coordinate(to_second, 0, z, y, x)
                next_column = _coordinate(to_second, 1, z, y, x)
                is_in_rows = -0.5 <= row + share * (next_row - row) <= rows - 0.5
                is_in_columns = -0.5 <= column + share * (next_column - column) <= columns - 0.5
                if is_in_rows and is_in_columns:
                    before = _within(first_frame, row, column) if share < 1 else 0.0
                    after = _within(second_frame, next_row, next_column) if share > 0 else 0.0
                    totals[k, y, x] += weight * (before + share * (after - before))
                    weights[k, y, x] += weight
    return totals / np.maximum(weights, np.float32(_TINY)), missed


@inlined
def _coordinate(to_frame: Array, axis: int, z: int, y: int, x: int) -> float:
    return to_frame[axis, 0] * z + to_frame[axis, 1] * y + to_frame[axis, 2] * x + to_frame[axis, 3]


@inlined
def _weight_and_share(off_first: float, off_second: float) -> tuple[float, float]:
    """Return a pair's weight, which fades over a voxel beyond it, and its second frame's share."""
    first, second = abs(off_first), abs(off_second)
    if off_first * off_second < 0:
        return 1.0, first / (first + second)
    return 1 - min(first, second), 1.0 if second < first else 0.0


@inlined
def _crossing(to_first: Array, to_second: Array, z: int, y: int, length: int) -> tuple[int, int]:
    """Return the range of a row of voxels that two frames may reach."""
    first = _coordinate(to_first, 2, z, y, 0)
    second = _coordinate(to_second, 2, z, y, 0)
    first_slope, second_slope = to_first[2, 2], to_second[2, 2]
    ends = (first, second, first + length * first_slope, second + length * second_slope)
    if min(ends) > 1 or max(ends) < -1:
        return 0, 0
    if first_slope * second_slope < _TINY:
        return 0, length  # the row runs along a frame, or towards one and away from the other
    limits = (
        (-1 - first) / first_slope,
        (1 - first) / first_slope,
        (-1 - second) / second_slope,
        (1 - second) / second_slope,
    )
    return int(min(max(min(limits), 0), length)), int(min(max(max(limits) + 1, 0), length))


@inlined
def _within(frame: Image, row: float, column: float) -> float:
    """Interpolate a frame whose edges are extended."""
    rows, columns = frame.shape
    return between_pixels(frame, min(max(row, 0), rows - 1), min(max(column, 0), columns - 1))
