"""The patient's anatomical directions in a scan.

Posterior is always towards the probe. The pixels do not show which side is the patient's left, or
which end of a volume is the gland's base. Those come from the user or from a DICOM header.
"""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.probe.geometry import AXES, Probe, ScanPlane, Side, across
from napari_trusseg.results.result import Result

End = Literal["first", "last"]
"""An end of a volume, by the order of its slices."""

Unknown = Literal["left", "base"]
"""A direction that the pixels do not show."""

# An array axis stands for an anatomical axis if the cosine between the two is above this.
_ALIGNED_COSINE = 0.8

# The letters of DICOM's Patient Orientation, as directions to the (left, back, head).
_PATIENT_LETTERS = {
    "L": (1, 0, 0),
    "R": (-1, 0, 0),
    "P": (0, 1, 0),
    "A": (0, -1, 0),
    "H": (0, 0, 1),
    "F": (0, 0, -1),
}
_QUESTIONS = {
    "left": "on which side of the image the patient's left is (--patient-left)",
    "base": "whether the base is towards the first slice or the last (--base-end)",
}


@dataclass(frozen=True)
class Sides:
    """How the patient lies in a scan, as the user states it.

    It is needed where a result depends on the patient's sides, as with a margin that is wider on
    the left than on the right. What is stated here overrides a DICOM header.

    Parameters
    ----------
    left : "left", "right", "top" or "bottom", optional
        The side of the image at which the patient's left is. It cannot be the side of the probe
        or the opposite one.
    base : "first" or "last", optional
        Whether the gland's base is towards the first slice of a volume, or towards the last. In a
        sagittal frame that is the first or the last column, or row if the probe is at one side.

    Raises
    ------
    TrussegError
        If a value is not one of those above.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> details = ts.Details(sides=ts.Sides(left="right", base="first"))
    >>> details.sides
    Sides(left='right', base='first')
    """

    left: Side | None = None
    base: End | None = None

    def __post_init__(self) -> None:
        if self.left not in (None, *AXES):
            raise TrussegError(f"The patient's left is at the image's {', '.join(AXES)}.")
        if self.base not in (None, "first", "last"):
            raise TrussegError("The base is at the first or the last slice.")


class _Sense(NamedTuple):
    """Whether a direction runs up its array axis (+1) or down it (-1), and how that is known."""

    sign: float
    source: str


@dataclass(frozen=True, eq=False)
class Anatomy:
    """The patient's directions in a scan, as unit vectors (ndim,) along array axes.

    Attributes
    ----------
    posterior : (ndim,) array
        The direction towards the probe.
    directions : dict of str to (ndim,) array
        The direction to the patient's "left" and to the gland's "base". A frame has one of them.
    sources : dict of str to str
        How each of those is known. A direction with no entry here has the right axis, but its
        sign is a guess.
    """

    posterior: Array
    directions: dict[Unknown, Array]
    sources: dict[Unknown, str]

    @classmethod
    def of(cls, result: Result, said: Sides) -> "Anatomy":
        """Find the patient's directions in the scan of a `result`.

        What the user has `said` counts first, then an apex or a base among the result's edits,
        and then a DICOM header. The headers of other formats are ignored, because converters
        write a default orientation when they know none.
        """
        if result.view is None:
            raise TrussegError("No probe was found, so the patient's sides are unknown.")
        probe = result.view.probe
        ndim = result.mask.ndim
        posterior = probe.in_array(-np.array(AXES[probe.side]), ndim)
        across_probe = probe.in_array(_lateral_axis(probe), ndim)
        is_sagittal = result.plane is ScanPlane.SAGITTAL
        axes: dict[Unknown, Array] = {"base" if is_sagittal else "left": across_probe}
        if ndim == 3 and not is_sagittal:
            axes["base"] = np.eye(3)[probe.slice_axis]

        senses = _senses_from_header(result.scan, axes, posterior)
        if ndim == 3 and result.edits.ends:
            senses["base"] = _Sense(base_sign(result), "the ends that you set")
        if "base" in axes and said.base:
            senses["base"] = _Sense(1 if said.base == "last" else -1, "given")
        if "left" in axes and said.left:
            senses["left"] = _Sense(_left_sign(said.left, probe), "given")

        directions = {
            name: axis * senses[name].sign if name in senses else axis
            for name, axis in axes.items()
        }
        sources = {name: sense.source for name, sense in senses.items()}
        return cls(posterior, directions, sources)

    def direction(self, name: Unknown, matters: bool = True) -> Array:
        """Return the direction (ndim,) to the patient's left or to the base.

        If its sign `matters` and is only a guess, raise an error that asks the user for it.
        """
        if matters and name not in self.sources:
            questions = [_QUESTIONS[each] for each in self.directions if each not in self.sources]
            raise TrussegError(
                f"This depends on the patient's sides. Say {', and '.join(questions)}."
            )
        return self.directions[name]

    def stated(self, result: Result, name: Unknown, sign: int, besides: Sides) -> Sides:
        """Add to some sides this direction, or with a `sign` of -1 its opposite."""
        assert result.view
        direction = sign * self.directions[name]
        if name == "base":
            return replace(besides, base="last" if direction.sum() > 0 else "first")
        probe = result.view.probe
        inward = {side: probe.in_array(np.array(AXES[side]), len(direction)) for side in AXES}
        return replace(besides, left=min(inward, key=lambda side: inward[side] @ direction))

    def axial_directions(self) -> Array:
        """Return the directions (ndim, ndim) to the base, to the back and to the left.

        A frame has only the last two.
        """
        if "left" not in self.directions:
            raise TrussegError("This is a sagittal view, and only transverse ones can be placed.")
        if len(self.posterior) == 3:
            return np.array([self.direction("base"), self.posterior, self.direction("left")])
        return np.array([self.posterior, self.direction("left")])


def _lateral_axis(probe: Probe) -> Array:
    """Return the array axis of a slice that runs across the probe, as a unit vector (2,)."""
    return np.abs(across(np.array(AXES[probe.side])))


def _left_sign(side: Side, probe: Probe) -> float:
    """Return +1 if the image's `side` is at the high end of the lateral axis, and else -1."""
    # AXES points into the image from each side, which is the opposite of towards that side.
    sign = -float(_lateral_axis(probe) @ AXES[side])
    if sign == 0:
        raise TrussegError(
            f"The probe is at the {probe.side}, so the patient's left cannot be at the {side}."
        )
    return sign


def base_sign(result: Result) -> float:
    """Return +1 if the result's edits put the base at a later slice than the apex, and else -1."""
    # If only one end is set, it is compared with the middle of the gland.
    middle = result.outline.vertices[:, result.slice_axis].mean()
    base = middle if result.edits.base is None else result.edits.base
    apex = middle if result.edits.apex is None else result.edits.apex
    return 1 if base > apex else -1


def _senses_from_header(
    scan: Scan, axes: dict[Unknown, Array], posterior: Array
) -> dict[Unknown, _Sense]:
    """Return the sense of each of `axes` that a DICOM header gives.

    The header is trusted only if it agrees with the probe on which way is `posterior`.
    """
    patient_axes = _patient_axes(scan)
    if patient_axes is None:
        return {}
    to_left, to_back, to_head = patient_axes
    agrees_with_probe = to_back @ posterior > _ALIGNED_COSINE
    stated = {"left": to_left, "base": to_head}
    senses = {}
    for name, axis in axes.items():
        cosine = stated[name] @ axis
        if agrees_with_probe and abs(cosine) > _ALIGNED_COSINE:
            senses[name] = _Sense(np.sign(cosine), "DICOM header")
    return senses


def _patient_axes(scan: Scan) -> Array | None:
    """Return the directions (3, ndim) to the patient's left, back and head, along array axes.

    Returns None unless a DICOM header states the orientation.
    """
    if not scan.header.planes:
        return None
    first_plane = scan.header.planes[0]
    ndim = scan.pixels.ndim
    if first_plane.in_patient and scan.grid and scan.kind is not Kind.CINE:
        unit_spacing = (1.0,) * ndim
        return scan.grid.affine(unit_spacing)[:, :-1]

    # Patient Orientation names the direction along a row, and then the direction down a column.
    orientation = first_plane.header.get("PatientOrientation") or []
    letters = [str(entry)[:1] for entry in orientation]
    if len(letters) != 2 or any(letter not in _PATIENT_LETTERS for letter in letters):
        return None
    along_row = _PATIENT_LETTERS[letters[0]]
    down_column = _PATIENT_LETTERS[letters[1]]
    if ndim == 3:
        across_slices = (0, 0, 0)  # unknown, because these slices have no positions
        return np.transpose([across_slices, down_column, along_row])
    return np.transpose([down_column, along_row])
