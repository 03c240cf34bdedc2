"""One simulated patient, examined with one probe in one plane."""

from dataclasses import dataclass, replace

import numpy as np

from napari_trusseg.numerics.arrays import Array, Image, Mask, MmPoints
from napari_trusseg.phantom.anatomy import Pelvis
from napari_trusseg.phantom.fans import Cut, Fan, Strip
from napari_trusseg.phantom.imaging import Scanner, pixel_size
from napari_trusseg.phantom.needles import Needles
from napari_trusseg.phantom.sampler import Sampler
from napari_trusseg.phantom.screen import Export
from napari_trusseg.probe.geometry import ScanPlane

_GLAND_BOX_RADII = 1.5  # the mask is computed within this many largest radii of the gland's centre
_CURVED_SAGITTAL_SHARE = 0.3  # the others are linear
_SIDE_FIRE_DEGREES = 140  # the opening that a linear array's pelvis is drawn for

# Shares of the scans at difficulty 1.
_MICRO_SHARE = 0.5  # of the linear arrays
_WIDE_PROBE_SHARE = 0.15
_DEEP_SHARE = 0.15
_IMPLANT_SHARE = 0.12
_BIOPSY_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Study:
    """A pelvis, the fan in which it is imaged, and any needles in it.

    Attributes
    ----------
    sagittal : Cut or None
        The one plane of a sagittal study.
    """

    sampler: Sampler
    anatomy: Pelvis
    fan: Fan
    sagittal: Cut | None = None
    needles: Needles | None = None

    @classmethod
    def draw(
        cls,
        sampler: Sampler,
        opening: float | None = None,
        plane: ScanPlane = ScanPlane.TRANSVERSE,
    ) -> "Study":
        """Draw a study. Its fan opens by `opening` degrees, or by 90 to 220 at random.

        A sagittal one has a linear array more often than not, unless the opening is given.
        """
        rng = sampler.rng
        is_sagittal = plane is ScanPlane.SAGITTAL
        is_linear = rng.random() > _CURVED_SAGITTAL_SHARE and is_sagittal and not opening
        sampler = replace(sampler, is_micro=sampler.happens(_MICRO_SHARE) and is_linear)
        # This is drawn even when it is not used, so that the later draws stay the same.
        random_opening = rng.uniform(90, 220)
        opening = _SIDE_FIRE_DEGREES if is_linear else opening or random_opening
        radius_mm = sampler.within(4, 16, clear=9.5)
        if sampler.happens(_WIDE_PROBE_SHARE):
            radius_mm = rng.uniform(14, 24)
        pelvis = Pelvis(sampler, radius_mm, opening, at_tip=is_sagittal and not is_linear)

        beyond_gland_mm = sampler.within(0, 38, clear=20)
        if sampler.is_micro:
            beyond_gland_mm = rng.uniform(-4, 22)
        if sampler.happens(_DEEP_SHARE) and not is_linear:
            beyond_gland_mm = rng.uniform(35, 95)
        depth_mm = float(pelvis.centre[1] + pelvis.gland.radii[1] + beyond_gland_mm)
        fan = Fan(radius_mm, depth_mm, opening)
        if is_linear:
            length_mm = max(sampler.within(45, 85, clear=70), 1.8 * pelvis.gland.radii[0])
            if sampler.is_micro:
                length_mm = max(rng.uniform(44, 62), 1.7 * pelvis.gland.radii[0])
            fan = Strip.of_length(radius_mm, depth_mm, length_mm)
        cut = _draw_sagittal_cut(sampler, pelvis, fan) if is_sagittal else None

        needles = None
        if sampler.happens(_IMPLANT_SHARE):
            needles = Needles.of_implant(rng, pelvis.centre, pelvis.gland.radii)
        elif sampler.happens(_BIOPSY_SHARE):
            needles = Needles.of_biopsy(rng, cut or Cut.transverse(0), pelvis.centre[1])
        return cls(sampler, pelvis, fan, cut, needles)

    def cuts(self, positions: Array) -> list[Cut]:
        """Return the planes at `positions` in mm along the probe, or the one sagittal plane."""
        return [self.sagittal] if self.sagittal else list(map(Cut.transverse, positions.tolist()))

    def slices(self, points: MmPoints, cuts: list[Cut]) -> tuple[Image, Mask]:
        """Image a grid of `points` (rows, columns, 2) in each of `cuts`.

        Returns the 8-bit slices (n, rows, columns), and the field of view (rows, columns).
        """
        scanner = Scanner(self.sampler, self.fan, points)
        export = Export(self.sampler, pixel_size(points))
        images = np.empty((len(cuts), *points.shape[:-1]), np.uint8)
        for number in np.roll(np.arange(len(cuts)), -(len(cuts) // 2)):  # the middle one first
            images[number] = export(scanner.image(self.anatomy, cuts[number], self.needles))
        return images, scanner.in_view

    def masks(self, points: MmPoints, cuts: list[Cut]) -> Mask:
        """Tell which of `points` (rows, columns, 2) are in the gland, in each of `cuts`."""
        return self.distances(points, cuts) < 0

    def distances(self, points: MmPoints, cuts: list[Cut]) -> Array:
        """Return the signed distance in mm of those points from the gland, if they are near it."""
        reach_mm = _GLAND_BOX_RADII * self.anatomy.gland.radii.max()
        distances = np.full((len(cuts), *points.shape[:-1]), reach_mm, np.float32)
        for distance, cut in zip(distances, cuts, strict=True):
            centre = cut.axes @ (self.anatomy.centre - cut.origin)
            offsets = np.abs(points - centre)
            near = np.maximum(offsets[..., 0], offsets[..., 1]) < reach_mm
            distance[near] = self.anatomy.distance(cut.in_patient(points[near]))
        return distances


def _draw_sagittal_cut(sampler: Sampler, pelvis: Pelvis, fan: Fan) -> Cut:
    """Cut through the midline or beside it, with the gland about in the middle of the view."""
    rng = sampler.rng
    _, depth, lateral = pelvis.centre
    lateral += pelvis.gland.radii[2] * sampler.difficulty * rng.triangular(-0.85, 0, 0.85)
    degrees = np.degrees(np.arctan2(lateral, depth + fan.probe_radius))
    along = pelvis.tip
    if isinstance(fan, Strip):
        room_mm = max(fan.bounds[1, 1] - pelvis.gland.radii[0], 0) + 8 * sampler.difficulty
        along = room_mm * rng.uniform(-0.8, 0.8)
    return Cut.sagittal(along, degrees, fan.probe_radius, way=rng.choice([-1, 1]))
