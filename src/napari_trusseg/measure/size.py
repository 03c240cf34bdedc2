"""The size of a gland."""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.arrays import Mask
from napari_trusseg.scan import Scan


@dataclass(frozen=True)
class Measures:
    """Sizes of a mask. One that does not apply, or lacks calibration, is None."""

    area_px: int | None = None
    area_mm2: float | None = None
    volume_ml: float | None = None


def measure(mask: Mask, scan: Scan) -> Measures:
    """Measure the mask of a frame by counting its pixels."""
    count = int(np.count_nonzero(mask))
    if count == 0:
        return Measures()
    return Measures(count, count * float(np.prod(scan.spacing)) if scan.spacing else None)
