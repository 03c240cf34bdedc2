"""Putting an outline that has a geometry of its own onto its scan's grid."""

import re
from collections.abc import Mapping

import numpy as np
from scipy import ndimage

from napari_trusseg.data.geometry import Kind, shape_text
from napari_trusseg.data.scan import Grid, Scan
from napari_trusseg.errors import TrussegError, warn
from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.shapes.regions import box_of

Label = int | str | None

_GLAND = re.compile(r"(whole)?prostat[ea](gland)?|(whole)?gland")
_NOTICEABLE, _TOO_MUCH = 0.005, 0.25  # shares of an outline that lie outside its scan
_SAME = 0.01
_UNTURNED = (np.eye(3), np.diag([-1, -1, 1]))  # what programs in LPS and in RAS write by default


def choose_structure(names: Mapping[int, str], label: Label) -> int:
    """Return the number of the structure that `label` names, or else the only one or the gland."""
    if label is None:
        plain = {number: re.sub(r"[\W_]", "", name.casefold()) for number, name in names.items()}
        chosen = [number for number in names if len(names) == 1 or _GLAND.fullmatch(plain[number])]
    else:
        named = [n for n, name in names.items() if name.casefold() == str(label).casefold()]
        chosen = named or [number for number in names if number == label]
    if len(chosen) != 1:
        listed = ", ".join(f"{number} ({name})" for number, name in names.items())
        raise TrussegError(f"Choose the prostate by its name or number (--label): {listed}.")
    return chosen[0]


def check_share_outside(share: float) -> None:
    """Refuse an outline of which much lies outside its scan, and tell of a smaller part."""
    if share > _TOO_MUCH:
        raise TrussegError(
            f"{share:.0%} of the outline lies outside the scan. Pair it with the images that it "
            "was drawn on, and save it in their coordinates."
        )
    if share > _NOTICEABLE:
        warn(f"{share:.0%} of the outline lies outside the scan, and was left out.")


def share_outside(points: Array, shape: tuple[int, ...]) -> float:
    """Return the share of `points` (n, ndim), as array indices, that lie in no pixel."""
    is_outside = (points < -0.5 - _SAME) | (points > np.add(shape, _SAME - 0.5))
    return float(is_outside.any(axis=1).mean()) if len(points) else 0.0


def place_mask(mask: Mask, grid: Grid, is_ours: bool, scan: Scan) -> Mask:
    """Return a `mask` on a `grid` as it lies on `scan`, by the nearest pixel.

    One that `is_ours` has the spacing that its result used, which the scan's header may not.
    """
    if scan.grid is None or scan.kind is Kind.CINE:
        return mask
    if mask.shape == scan.pixels.shape and _pair_by_index(grid, is_ours, scan):
        return mask
    if not mask.any():
        return np.zeros(scan.pixels.shape, bool)

    to_scan = np.linalg.solve(scan.grid.matrix(_spacing_drawn_at(grid, scan)), grid.matrix())
    solid = mask.reshape(grid.shape)
    box = box_of(solid)
    to_scan[:3, 3] += to_scan[:3, :3] @ [side.start for side in box]
    points = np.argwhere(solid[box]) @ to_scan[:3, :3].T + to_scan[:3, 3]
    check_share_outside(share_outside(points, scan.grid.shape))
    placed = ndimage.affine_transform(
        solid[box],
        np.linalg.inv(to_scan).round(6),
        output_shape=scan.grid.shape,
        order=0,
        mode="grid-constant",
    )
    return placed.reshape(scan.pixels.shape)


def _spacing_drawn_at(grid: Grid, scan: Scan) -> tuple[float, ...] | None:
    """Return the user's spacing if a mask has it, and otherwise None for the file's own."""
    own = sorted(grid.spacing)
    has_users = scan.spacing and len(own) == len(scan.spacing)
    return (
        scan.spacing if has_users and np.allclose(own, sorted(scan.spacing or ()), _SAME) else None
    )


def _pair_by_index(grid: Grid, is_ours: bool, scan: Scan) -> bool:
    """Tell whether a mask of the scan's shape is on the scan's grid, or says nothing of its own.

    Many tools save masks with part of a header: a spacing of 1, an origin of 0, axes unturned.
    """
    assert scan.grid
    if _is_blank(grid) or _is_blank(scan.grid):
        return True
    ours, theirs = scan.grid.matrix(), grid.matrix()
    shift = np.linalg.solve(ours, theirs[:, 3])[:3]
    has_origin = any(grid.origin)
    is_aligned = np.allclose(_directions(ours), _directions(theirs), atol=_SAME)
    is_unturned = np.allclose(_directions(theirs), _UNTURNED[0], atol=_SAME)
    if not (is_aligned or (is_unturned and not has_origin and any(scan.grid.origin))):
        return False
    if has_origin and np.abs(shift).max() > 0.5:
        if not any(scan.grid.origin) and not np.allclose(shift, np.rint(shift), atol=_SAME):
            raise TrussegError(
                "The mask's header gives a position, and its scan's gives none. Save both from "
                "one program."
            )
        return False

    filed, drawn = np.array(scan.grid.array_spacing), np.array(grid.array_spacing)
    agrees = np.isclose(drawn, filed, _SAME) | (filed == 1) | (drawn == 1)
    if is_ours or agrees.all() or _spacing_drawn_at(grid, scan):
        return True
    raise TrussegError(
        f"The mask has its scan's shape, but a spacing of {shape_text(drawn.tolist())} mm in place "
        f"of {shape_text(filed.tolist())}. Give the true spacing, or correct the header."
    )


def _is_blank(grid: Grid) -> bool:
    directions = _directions(grid.matrix())
    is_unturned = any(np.allclose(directions, default, atol=_SAME) for default in _UNTURNED)
    return is_unturned and not any(grid.origin) and set(grid.spacing) == {1}


def _directions(matrix: Array) -> Array:
    """Return the unit vectors of a grid's matrix, as columns in (x, y, z) order."""
    steps = matrix[:3, 2::-1]
    return steps / np.linalg.norm(steps, axis=0)
