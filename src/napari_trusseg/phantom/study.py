"""One simulated patient, examined with one probe."""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.numerics.arrays import Array, Image, Mask, MmPoints
from napari_trusseg.phantom.anatomy import Pelvis
from napari_trusseg.phantom.imaging import Fan, Scanner, pixel_size
from napari_trusseg.phantom.sampler import Sampler
from napari_trusseg.phantom.screen import Export

_GLAND_BOX_RADII = 1.5  # the mask is computed within this many largest radii of the gland's centre


@dataclass(frozen=True, eq=False)
class Study:
    """A pelvis, and the fan in which it is imaged."""

    sampler: Sampler
    anatomy: Pelvis
    fan: Fan

    @classmethod
    def draw(cls, sampler: Sampler, opening: float | None = None) -> "Study":
        """Draw a study. Its fan opens by `opening` degrees, or by 100 to 220 at random."""
        # This is drawn even when it is not used, so that the later draws stay the same.
        random_opening = sampler.rng.uniform(100, 220)
        opening = opening or random_opening
        probe_radius_mm = sampler.within(4, 16, clear=9.5)
        pelvis = Pelvis(sampler, probe_radius_mm, opening)
        beyond_gland_mm = sampler.within(5, 38, clear=20)
        depth_mm = pelvis.centre[1] + pelvis.gland.radii[1] + beyond_gland_mm
        return cls(sampler, pelvis, Fan(probe_radius_mm, float(depth_mm), opening))

    def slices(self, points: MmPoints, positions: Array) -> tuple[Image, Mask, Mask]:
        """Image a grid of `points` (rows, columns, 2) at `positions` (n,) in mm along the probe.

        Returns the 8-bit slices (n, rows, columns), the gland's mask of the same shape, and the
        field of view (rows, columns).
        """
        scanner = Scanner(self.sampler, self.fan, points)
        export = Export(self.sampler, pixel_size(points))
        images = [export(scanner.image(self.anatomy, along)) for along in positions.tolist()]
        return np.stack(images), self._gland_mask(points, positions), scanner.in_view

    def _gland_mask(self, points: MmPoints, positions: Array) -> Mask:
        reach_mm = _GLAND_BOX_RADII * self.anatomy.gland.radii.max()
        near = (np.abs(points - self.anatomy.centre[1:]) < reach_mm).all(axis=-1)
        near_points = points[near].astype(np.float32)
        mask = np.zeros((len(positions), *near.shape), bool)
        for slice_mask, along in zip(mask, positions, strict=True):
            points_3d = np.insert(near_points, 0, along, axis=1)
            slice_mask[near] = self.anatomy.distance(points_3d) < 0
        return mask
