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
    volume_voxels: int | None = None
    volume_ml: float | None = None

    def __str__(self) -> str:
        if self.volume_voxels:
            return (
                f"volume {self.volume_ml:.1f} mL"
                if self.volume_ml
                else f"volume {self.volume_voxels} voxels"
            )
        if self.area_px:
            return (
                f"area {self.area_mm2:.0f} mm²" if self.area_mm2 else f"area {self.area_px} pixels"
            )
        return ""


def measure(mask: Mask, scan: Scan) -> Measures:
    """Measure a mask by counting its pixels. The frames of a cine loop add up to nothing."""
    count = int(np.count_nonzero(mask))
    if count == 0 or scan.kind == "cine":
        return Measures()
    size = count * float(np.prod(scan.spacing)) if scan.spacing else None
    if scan.kind == "frame":
        return Measures(area_px=count, area_mm2=size)
    return Measures(volume_voxels=count, volume_ml=size and size / 1000)
