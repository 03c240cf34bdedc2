"""Putting an outline that has a geometry of its own onto its scan's grid."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import product

import numpy as np
from scipy import ndimage

from napari_trusseg.data.geometry import Kind, is_one, shape_text
from napari_trusseg.data.scan import Grid, Scan
from napari_trusseg.errors import TrussegError, warn
from napari_trusseg.numerics.arrays import Array, IndexPoints, Mask
from napari_trusseg.shapes.regions import box_of

Label = int | str | None
"""A structure's value, number or name. None asks for the prostate, or for the only structure."""

_GLAND_NAME = re.compile(r"(whole)?prostat[ea](gland)?|(whole)?gland")

# Shares of an outline that lie outside its scan, over which the user is told, or it is refused.
_WARNING_SHARE = 0.005
_REFUSAL_SHARE = 0.25

# What rounding in a header explains: in pixels, in a direction cosine, or as a share of a length.
_ROUNDING = 0.01

# Two grids whose edges or origins differ by less than this many pixels have the same ones.
_HALF_PIXEL = 0.5

# The axes that programs write when they know none. Those that work in RAS write the second.
_DEFAULT_AXES = (np.eye(3), np.diag([-1, -1, 1]))


def names_gland(name: str) -> bool:
    """Tell whether a structure's name says that it is the prostate."""
    letters = re.sub(r"[\W_]", "", name.casefold())
    return _GLAND_NAME.fullmatch(letters) is not None


def choose_structure(names: Mapping[int, str], label: Label) -> int:
    """Return the number of the structure that `label` names, or else the only one or the gland."""
    if label is None:
        chosen = [number for number, name in names.items() if len(names) == 1 or names_gland(name)]
    else:
        wanted = str(label).casefold()
        by_name = [number for number, name in names.items() if name.casefold() == wanted]
        chosen = by_name or [number for number in names if number == label]
    if len(chosen) != 1:
        listed = ", ".join(f"{number} ({name})" for number, name in names.items())
        raise TrussegError(f"Choose the prostate by its name or number (--label): {listed}.")
    return chosen[0]


def check_share_outside(share: float) -> None:
    """Refuse an outline of which much lies outside its scan, and warn of a smaller part."""
    if share > _REFUSAL_SHARE:
        raise TrussegError(
            f"{share:.0%} of the outline lies outside the scan. Pair it with the images that it "
            "was drawn on, and save it in their coordinates."
        )
    if share > _WARNING_SHARE:
        warn(f"{share:.0%} of the outline lies outside the scan, and was left out.")


def share_outside(points: IndexPoints, shape: tuple[int, ...]) -> float:
    """Return the share of `points` (n, ndim) that lie in no pixel of an array of this `shape`."""
    if len(points) == 0:
        return 0.0
    is_outside = (points < -0.5 - _ROUNDING) | (points > np.add(shape, _ROUNDING - 0.5))
    return float(is_outside.any(axis=1).mean())


def place_mask(mask: Mask, grid: Grid, is_ours: bool, scan: Scan) -> Mask:
    """Return a `mask` on a `grid` as it lies on `scan`, by the nearest pixel.

    The first of these readings that fits is taken:

    1. The headers lay the mask over just the scan's extent, perhaps along other axes.
    2. The shapes are equal, and one header gives no position. The pixels pair by index.
    3. The headers lay the mask somewhere else, as after a crop.

    A mask that `is_ours` has the spacing that its result used, which the scan's header may not.
    """
    if scan.kind is Kind.CINE:
        return mask
    # Other programs show a scan whose format has no position at the origin.
    target = scan.grid or upright_grid(scan.pixels.shape, scan.geometry.header_spacing)
    has_same_shape = mask.shape == scan.pixels.shape
    drawn = _spacing_along(target, grid)
    has_same_pixels = is_ours or _spacing_agrees(drawn, target, scan)

    if has_same_shape and has_same_pixels and _start_alike(grid, target):
        return mask

    spacings = [target.array_spacing]
    if (has_same_pixels or scan.grid is None) and not _is_blank(grid):
        spacings.append(drawn)
    for spacing in spacings:
        to_scan = _index_map(grid, target, spacing)
        if _covers(to_scan, grid, target):
            return _resampled(mask, grid, to_scan, target).reshape(scan.pixels.shape)

    if has_same_shape and _pairs_by_index(grid, is_ours, target, scan):
        return mask

    if scan.grid is None or (_is_blank(target) and _is_blank(grid)):
        to_scan = _index_map(grid, target, drawn)
        _require_plain_crop(mask, grid, to_scan, has_same_pixels, scan)
    else:
        to_scan = _index_map(grid, target, _spacing_drawn_at(drawn, target, scan))
    return _resampled(mask, grid, to_scan, target).reshape(scan.pixels.shape)


def upright_grid(shape: tuple[int, ...], spacing: tuple[float, ...] | None = None) -> Grid:
    """Return a grid at the origin that is not turned. Its spacing is 1 unless one is given."""
    ndim = len(shape)
    spacing = spacing or (1.0,) * ndim
    return Grid(
        size=shape[::-1],
        spacing=spacing[::-1],
        origin=(0.0,) * ndim,
        direction=tuple(np.eye(ndim).ravel().tolist()),
    )


def written_grid(scan: Scan) -> Grid:
    """Return the grid of a scan's masks: its own, at the spacing that its results use."""
    grid = scan.grid or upright_grid(scan.pixels.shape)
    spacing = list(grid.spacing)
    used_axes = np.flatnonzero(np.greater(grid.size, 1))
    # A loop has one axis more than it has lengths. That is its last in ITK's order.
    for axis, length in zip(used_axes, scan.geometry.lengths[::-1], strict=False):
        spacing[axis] = length.mm or 1.0
    time_as_fourth = grid.time_as_fourth and scan.kind is Kind.CINE
    return replace(grid, spacing=tuple(spacing), time_as_fourth=time_as_fourth)


def _spacing_along(target: Grid, grid: Grid) -> tuple[float, ...]:
    """Return a mask's spacing along each array axis of the scan, whose grid is the `target`."""
    lengths = np.linalg.norm(grid.matrix()[:3, :3], axis=0)
    cosines = _unit_axes(target).T @ _unit_axes(grid)
    most_parallel = np.abs(cosines).argmax(axis=1)
    return tuple(lengths[most_parallel][np.greater(target.shape, 1)].tolist())


def _spacing_agrees(drawn: tuple[float, ...], target: Grid, scan: Scan) -> bool:
    """Tell whether a mask's spacing is the user's, or the file's wherever both headers know one."""
    if scan.spacing and np.allclose(drawn, scan.spacing, rtol=_ROUNDING):
        return True
    return all(
        np.isclose(of_mask, of_scan, rtol=_ROUNDING) or is_one(of_mask) or is_one(of_scan)
        for of_mask, of_scan in zip(drawn, target.array_spacing, strict=True)
    )


def _spacing_drawn_at(drawn: tuple[float, ...], target: Grid, scan: Scan) -> tuple[float, ...]:
    """Return the spacing at which the author of a mask saw its scan: the user's or the file's."""
    if scan.spacing and np.allclose(drawn, scan.spacing, rtol=_ROUNDING):
        return scan.spacing
    in_file = target.array_spacing
    for of_mask, of_file, length in zip(drawn, in_file, scan.geometry.lengths, strict=True):
        is_confirmed = length.is_trusted and is_one(length.mm)
        if is_one(of_file) and not is_confirmed and not is_one(of_mask):
            # The mask may be finer than the scan, or its author may have corrected the 1 mm.
            raise TrussegError(
                f"The mask has a spacing of {shape_text(drawn)} mm, and its scan's header has "
                f"{shape_text(in_file)}, which may be a converter's default. Give the spacing at "
                "which the scan was outlined."
            )
    return in_file


def _pairs_by_index(grid: Grid, is_ours: bool, target: Grid, scan: Scan) -> bool:
    """Tell whether either header gives no position, for a mask that has its scan's shape.

    Many tools save only part of a header: a spacing of 1, an origin of 0, or default axes.
    """
    if scan.grid is None or _is_blank(target) or _is_blank(grid):
        return True
    is_aligned = _are_aligned(grid, target)
    has_no_position = not any(grid.origin) and (is_aligned or _has_default_axes(grid))
    if has_no_position or _start_alike(grid, target):
        drawn = grid.array_spacing
        if is_ours or _spacing_agrees(drawn, target, scan):
            return True
        raise TrussegError(
            f"The mask has its scan's shape, but a spacing of {shape_text(drawn)} mm in place of "
            f"{shape_text(target.array_spacing)}. Give the true spacing, or correct the header."
        )
    if is_aligned and not any(target.origin) and not _are_whole(_origin_on(target, grid)):
        raise TrussegError(
            "The mask's header gives a position, and its scan's gives none. Save both from one "
            "program."
        )
    return False


def _require_plain_crop(
    mask: Mask, grid: Grid, to_scan: Array, has_same_pixels: bool, scan: Scan
) -> None:
    """Refuse a mask on a scan with no position, unless it is clearly a box of the scan's pixels."""
    shape = (1, *scan.pixels.shape)[-3:]
    is_inside = share_outside(_corners(to_scan, grid, reach=0.0), shape) == 0
    if not (has_same_pixels and any(grid.origin) and _are_whole(to_scan) and is_inside):
        raise TrussegError(
            f"The mask is {shape_text(mask.shape)} but its image is "
            f"{shape_text(scan.pixels.shape)}, and the image has no position by which to place "
            "it. Save the mask on the image's own grid."
        )


def _index_map(grid: Grid, target: Grid, spacing: tuple[float, ...]) -> Array:
    """Return the matrix (4, 4) from a mask's indices to those of its scan at this `spacing`."""
    return np.linalg.solve(target.matrix(spacing), grid.matrix())


def _corners(to_scan: Array, grid: Grid, reach: float) -> IndexPoints:
    """Return a mask's corners (8, 3) on the scan, `reach` pixels past its outer pixels' centres."""
    corners = np.array(list(product(*[(-reach, size - 1 + reach) for size in grid.shape])))
    return corners @ to_scan[:3, :3].T + to_scan[:3, 3]


def _covers(to_scan: Array, grid: Grid, target: Grid) -> bool:
    """Tell whether a mask's array fills just the extent of its scan. A frame has no thickness."""
    corners = _corners(to_scan, grid, reach=0.5)
    centre_error = corners.mean(axis=0) - np.subtract(target.shape, 1) / 2
    size_error = (np.ptp(corners, axis=0) - target.shape)[np.greater(target.shape, 1)]
    return bool(max(np.abs(centre_error).max(), np.abs(size_error).max()) < _HALF_PIXEL)


def _resampled(mask: Mask, grid: Grid, to_scan: Array, target: Grid) -> Mask:
    """Give each pixel of the `target` grid the value of the mask's nearest pixel."""
    if not mask.any():
        return np.zeros(target.shape, bool)
    stack = mask.reshape(grid.shape)
    box = box_of(stack)
    box_to_scan = to_scan.copy()
    box_to_scan[:3, 3] += to_scan[:3, :3] @ [side.start for side in box]
    points = np.argwhere(stack[box]) @ box_to_scan[:3, :3].T + box_to_scan[:3, 3]
    check_share_outside(share_outside(points, target.shape))
    return ndimage.affine_transform(
        stack[box],
        np.linalg.inv(box_to_scan).round(6),  # so that rounding errors break no tie
        output_shape=target.shape,
        order=0,
        mode="grid-constant",
    )


def _start_alike(grid: Grid, target: Grid) -> bool:
    """Tell whether two grids have the same origin and the same axes."""
    is_near = np.abs(_origin_on(target, grid)).max() <= _HALF_PIXEL
    return bool(is_near) and _are_aligned(grid, target)


def _origin_on(target: Grid, grid: Grid) -> IndexPoints:
    """Return the origin (3,) of `grid` as an index into `target`."""
    return np.linalg.solve(target.matrix(), grid.matrix()[:, 3])[:3]


def _is_blank(grid: Grid) -> bool:
    """Tell whether a header has nothing but defaults."""
    return _has_default_axes(grid) and not any(grid.origin) and all(map(is_one, grid.spacing))


def _has_default_axes(grid: Grid) -> bool:
    in_xyz_order = _unit_axes(grid)[:, ::-1]
    return any(np.allclose(in_xyz_order, axes, atol=_ROUNDING) for axes in _DEFAULT_AXES)


def _are_aligned(grid: Grid, target: Grid) -> bool:
    return np.allclose(_unit_axes(grid), _unit_axes(target), atol=_ROUNDING)


def _are_whole(indices: Array) -> bool:
    return np.allclose(indices, np.rint(indices), atol=_ROUNDING)


def _unit_axes(grid: Grid) -> Array:
    """Return the directions (3, 3) of a grid's slice, row and column axes, as columns."""
    steps = grid.matrix()[:3, :3]
    return steps / np.linalg.norm(steps, axis=0)
