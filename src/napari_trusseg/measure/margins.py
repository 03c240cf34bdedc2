"""A margin round the gland, with its own width in each anatomical direction."""

from dataclasses import astuple, dataclass, fields

import numpy as np

from napari_trusseg.arrays import Array, Mask
from napari_trusseg.errors import TrussegError
from napari_trusseg.shapes.regions import box_of
from napari_trusseg.sides import Anatomy

WIDEST_MM = 50.0


@dataclass(frozen=True)
class Margins:
    """Widths in mm. Left and right are the patient's."""

    left: float = 0.0
    right: float = 0.0
    anterior: float = 0.0
    posterior: float = 0.0
    base: float = 0.0
    apex: float = 0.0

    def __post_init__(self) -> None:
        if not all(0 <= mm <= WIDEST_MM for mm in astuple(self)):
            raise TrussegError(f"A margin lies from 0 to {WIDEST_MM:g} mm.")

    @classmethod
    def parse(cls, text: str) -> "Margins":
        """Read text such as ``3`` or ``3,posterior=0``. A first bare number is for every side."""
        names = [field.name for field in fields(cls)]
        widths: dict[str, float] = {}
        try:
            for number, part in enumerate(text.lower().split(",")):
                name, _, mm = part.rpartition("=")
                widths |= dict.fromkeys([name.strip()] if name or number else names, float(mm))
            return cls(**widths)
        except (TypeError, ValueError) as error:
            raise TrussegError(
                f"Give the margins in mm, such as 3 or 2.5,posterior=0, not {text}. The sides are "
                f"{', '.join(names)}."
            ) from error

    def __bool__(self) -> bool:
        return any(astuple(self))

    def __str__(self) -> str:
        return ", ".join(f"{name} {mm:g}" for name, mm in vars(self).items()) + " mm"


def expand(mask: Mask, spacing: tuple[float, ...], margins: Margins, anatomy: Anatomy) -> Mask:
    """Add the pixels whose centres lie within the margins of one in the mask.

    Between two directions the margin follows an ellipse. It ends at the edge of the scan.
    """
    pairs = [
        (anatomy.posterior, margins.posterior, margins.anterior),
        (anatomy.direction("left", margins.left != margins.right), margins.left, margins.right),
    ]
    if mask.ndim == 3:
        towards_base = anatomy.direction("base", margins.base != margins.apex)
        pairs.append((towards_base, margins.base, margins.apex))
    reach = np.zeros((mask.ndim, 2))  # in pixels, towards lower and towards higher indices
    for direction, towards, away in pairs:
        axis = int(np.abs(direction).argmax())
        reach[axis] = np.array([away, towards])[:: int(direction[axis])] / spacing[axis]

    expanded = mask.copy()
    if mask.any():
        box = tuple(
            slice(max(side.start - int(down) - 1, 0), side.stop + int(up) + 1)
            for side, (down, up) in zip(box_of(mask), reach, strict=True)
        )
        expanded[box] = _squared_distance(mask[box], reach) <= 1 + 1e-5
    return expanded


def _squared_distance(mask: Mask, reach: Array) -> Array:
    """Measure from the mask in units of `reach`, axis by axis. Values over 1 are not exact."""
    squares = np.where(mask, np.float32(0), np.float32(2))
    for axis, (down, up) in enumerate(reach):
        before, after = np.moveaxis(squares.copy(), axis, 0), np.moveaxis(squares, axis, 0)
        for source, target, pixels in ((before, after, up), (before[::-1], after[::-1], down)):
            for shift in range(1, int(pixels + 1e-6) + 1):
                reached = source[:-shift] + np.float32((shift / pixels) ** 2)
                np.minimum(target[shift:], reached, out=target[shift:])
    return squares
