"""What is known of a volume that was reconstructed: where its sweep ends, and its probe."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from napari_trusseg.data.scan import Scan
from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.probe.geometry import Probe

_CELL_MM = 1.2  # the coarseness with which the limits are found
_LINING_MM = 2.5  # an outline stops about this far short of where the echo ends


@dataclass(frozen=True, eq=False)
class SweepLimits:
    """The voxels that a sweep `missed`, in a volume of this `spacing`."""

    missed: Mask
    spacing: Array

    @classmethod
    def of(cls, scan: Scan) -> "SweepLimits | None":
        """Return the limits of a volume, if it was reconstructed."""
        missed = scan.header.missed
        if missed is None or missed.shape != scan.pixels.shape or not scan.is_metric:
            return None
        return cls(missed, np.array(scan.spacing))

    def cut_share(self, mask: Mask) -> float:
        """Return a mask's section just inside the limits, over that of a ball of its volume."""
        cells = mask[self._coarse]
        if not cells.any():
            return 0.0
        cell_mm3 = np.prod(self.spacing * self._strides)
        section_mm2 = np.count_nonzero(cells & self._lining) * cell_mm3 / _LINING_MM
        radius = np.cbrt(3 * np.count_nonzero(cells) * cell_mm3 / (4 * np.pi))
        return float(min(section_mm2 / (np.pi * radius**2), 1))

    @cached_property
    def _strides(self) -> Array:
        return np.maximum(np.rint(_CELL_MM / self.spacing), 1).astype(int)

    @cached_property
    def _coarse(self) -> tuple[slice, ...]:
        return tuple(slice(None, None, stride) for stride in self._strides)

    @cached_property
    def _lining(self) -> Mask:
        missed = self.missed[self._coarse]
        if not missed.any():
            return missed
        inside_mm = ndimage.distance_transform_edt(~missed, self.spacing * self._strides)
        return ~missed & (inside_mm <= _LINING_MM)


def swept_probe(scan: Scan) -> Probe | None:
    """Return the probe about whose axis a volume's frames were turned, if they were."""
    swept = scan.geometry.swept
    if not (swept and swept.sweep.probe_radius and scan.grid):
        return None
    _, row, column, _ = np.linalg.inv(scan.grid.matrix())[:, 3].tolist()  # the axis is x = y = 0
    return Probe((row, column), swept.sweep.probe_radius / swept.sweep.voxel, "bottom")
