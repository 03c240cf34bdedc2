"""Sagittal frames that were turned about the probe's axis, interpolated in angle and in radius.

The axis is z, which grows with the frames' columns from 0 at the first. A frame at 0 degrees
reaches from the axis towards -y, and one at 90 degrees towards +x.
"""

import numpy as np

from napari_trusseg.data.scan import Grid
from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array, Image
from napari_trusseg.numerics.jit import allocating_kernel, inlined
from napari_trusseg.numerics.sampling import grid_points
from napari_trusseg.numerics.threads import in_parallel
from napari_trusseg.sweeps.frames import Filled, Frames, grid_around, parts_of

_FULL_TURN = 360.0
_NARROWEST_DEGREES = 10.0  # over 2 pi, so that angles in radians are refused
_MOST_LEAN_DEGREES = 45.0  # of a sweep's middle from 0, for 0 to be the volume's upward
_ARC_POINTS = 361
_ROUNDING = 1e-6  # in degrees or in mm


def fill_rotational(
    loop: Image, pixel_size: Array, degrees: Array, probe_radius: float, voxel: float
) -> Filled:
    """Make transverse slices, with the probe at the bottom, of frames at these `degrees`."""
    if not _NARROWEST_DEGREES <= np.ptp(degrees) <= _FULL_TURN:
        raise TrussegError(
            f"The angles span {np.ptp(degrees):.3g} degrees, but a sweep spans "
            f"{_NARROWEST_DEGREES:g} to {_FULL_TURN:g}. Give them in degrees."
        )
    order = np.argsort(degrees, kind="stable")
    degrees = degrees[order]
    row_mm, column_mm = pixel_size
    _, rows, columns = loop.shape
    farthest = probe_radius + (rows - 1) * row_mm

    # A slice lies at the middle of each block of columns that `Frames` averages.
    inset = max(voxel - column_mm, 0) / 2
    ends = (inset, (columns - 1) * column_mm - inset)
    grid = _grid(degrees, (probe_radius, farthest), ends, voxel)
    frames = Frames.of(loop, pixel_size, voxel)

    angles, radii = _polar(grid, middle=(degrees[0] + degrees[-1]) / 2)
    is_missed = (angles < degrees[0] - _ROUNDING) | (angles > degrees[-1] + _ROUNDING)
    is_missed |= radii > farthest + row_mm / 2
    is_seen = ~is_missed & (radii >= probe_radius - row_mm / 2)
    _, last_row, last_column = np.subtract(frames.pixels.shape, 1)
    frame_at = np.interp(angles, degrees, np.arange(len(degrees)))
    row_at = frames.from_loop((farthest - radii) / row_mm, axis=0).clip(0, last_row)
    along = inset + voxel * np.arange(grid.shape[0])
    column_at = frames.from_loop(along / column_mm, axis=1).clip(0, last_column)

    voxels = np.empty(grid.shape, frames.dtype)

    def fill(part: slice) -> None:
        values = _between_frames(
            frames.pixels, order, is_seen[part], frame_at[part], row_at[part], column_at
        )
        voxels[:, part] = frames.as_grey(values).astype(frames.dtype).transpose(2, 0, 1)

    in_parallel(fill, parts_of(grid.shape[1]))
    widest_gap = np.radians(np.diff(degrees).max()) * (probe_radius + farthest) / 2
    return Filled(voxels, grid, np.broadcast_to(is_missed, grid.shape), float(widest_gap))


def _grid(
    degrees: Array, radii: tuple[float, float], ends: tuple[float, float], voxel: float
) -> Grid:
    """Hold the sweep and its axis, with 0 degrees upward, or else the middle of the sweep."""
    first, last = degrees[[0, -1]]
    middle = (first + last) / 2
    is_upright = first < 0 < last and abs(middle) <= _MOST_LEAN_DEGREES
    lean = 0.0 if is_upright else np.radians(middle)
    axes = np.array([[np.cos(lean), np.sin(lean), 0], [-np.sin(lean), np.cos(lean), 0], [0, 0, 1]])

    turns = np.radians(np.linspace(first, last, _ARC_POINTS))
    turn, radius, z = np.meshgrid(turns, (0, *radii), ends)
    outline = np.stack([radius * np.sin(turn), -radius * np.cos(turn), z], axis=-1)
    return grid_around(outline.reshape(-1, 3), axes, voxel)


def _polar(grid: Grid, middle: float) -> tuple[Array, Array]:
    """Return the degrees, within half a turn of `middle`, and the radius of a slice's voxels."""
    matrix = grid.matrix()
    x, y = np.moveaxis(grid_points(grid.shape[1:]) @ matrix[:2, 1:3].T + matrix[:2, 3], -1, 0)
    lowest = middle - _FULL_TURN / 2
    return (np.degrees(np.arctan2(x, -y)) - lowest) % _FULL_TURN + lowest, np.hypot(x, y)


@allocating_kernel
def _between_frames(
    frames: Image, order: Array, is_seen: Array, frame_at: Array, row_at: Array, column_at: Array
) -> Image:
    """Interpolate (row, column, slice). A line along the probe blends two rows of four frames."""
    count, rows, columns = frames.shape
    values = np.zeros((is_seen.shape[0], is_seen.shape[1], len(column_at)), np.float32)
    lefts = column_at.astype(np.uint32)
    rightward = (column_at - lefts).astype(np.float32)
    line = np.empty(columns + 1, np.float32)
    for i, j in np.ndindex(is_seen.shape):
        if not is_seen[i, j]:
            continue
        top = int(row_at[i, j])
        bottom = min(top + 1, rows - 1)
        downward = np.float32(row_at[i, j] - top)
        position = float(frame_at[i, j])
        before = int(position)
        line[:] = 0
        for number in range(before - 1, before + 3):
            weight = np.float32(_catmull_rom(abs(position - number)))
            frame = order[min(max(number, 0), count - 1)]
            for k in range(np.uint64(columns)):
                line[k] += weight * _mixed(
                    frames[frame, top, k], frames[frame, bottom, k], downward
                )
        for k in range(np.uint64(len(lefts))):
            left = lefts[k]
            values[i, j, k] = _mixed(line[left], line[left + np.uint32(1)], rightward[k])
    return values


@inlined
def _catmull_rom(distance: float) -> float:
    """Weigh a frame that is up to 2 away. Linear weights blur the sides, and swell the outline."""
    if distance < 1:
        return (1.5 * distance - 2.5) * distance**2 + 1
    return -0.5 * (distance - 1) * (2 - distance) ** 2


@inlined
def _mixed(first: np.float32, second: np.float32, share: np.float32) -> np.float32:
    return first + share * (second - first)
