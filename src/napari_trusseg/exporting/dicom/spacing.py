"""Choosing the slices of a derived series whose planes lie farther apart than the scan's."""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array, Mask

_FINE_STEP_MM = 1.0  # the nearest of such slices lies within half of this of any plane
_ROUNDING = 1e-3


@dataclass(frozen=True, eq=False)
class Planes:
    """The `slices` (n,) that stand for planes at `heights` (n,) in mm, which lie `step` apart."""

    slices: Array
    heights: Array
    step: float

    @classmethod
    def spaced(cls, gland: Mask, step: float, spacing: float | None) -> "Planes":
        """Choose among slices that run towards the base. One plane is the gland's base."""
        spacing = spacing or step
        ratio = spacing / step
        is_multiple = abs(ratio - round(ratio)) < _ROUNDING and round(ratio) > 0
        if not is_multiple and (step > _FINE_STEP_MM or ratio < 1):
            raise TrussegError(
                f"The slices lie {step:g} mm apart, so the plane spacing is {step:g} mm or a whole "
                "multiple of that."
            )
        ratio = round(ratio) if is_multiple else ratio
        occupied = np.flatnonzero(gland.any(axis=(1, 2)))
        first = occupied[-1] % ratio if ratio > 1 else 0
        places = np.arange(first, len(gland) - 1 + _ROUNDING, ratio)
        return cls(np.rint(places).astype(int), places * step, ratio * step)


def is_respaced(step: float | None, spacing: float | None) -> bool:
    """Tell whether the planes that are asked for are not a volume's own slices."""
    return bool(step and spacing and abs(spacing / step - 1) > _ROUNDING)
