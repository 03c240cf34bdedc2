"""A random prostate.

Points are (along, depth, lateral) in mm from the gland's centre. The base lies at positive values
of along, and the anterior side at positive depths. A `softness` or a `thickness` is in mm, and a
list that multiplies `radii` is a position or a size as a share of the gland's radii.
"""

import numpy as np

from napari_trusseg.numerics.arrays import Array
from napari_trusseg.phantom.sampler import Sampler
from napari_trusseg.phantom.solids import FLUID_DB, TINY, Blob, Tissue, inside, length, sheet

_VOLUMES_ML = (9, 48, 220)  # the smallest, the most common and the largest gland
_LUMP_WAVES = 4  # plane waves whose sum makes the surface lumpy
_MEDIAN_LOBE_SHARE = 0.2  # of the glands at difficulty 1
_CATHETER_SHARE = 0.12  # of the glands at difficulty 1
_CATHETER_RADIUS_MM = 2.3
_MEAN_CYST_COUNT = 2  # at difficulty 1
_CYST_DB = FLUID_DB / 1.5
_URETHRA_BEND = 0.45  # how far its ends lie in front of its middle, in radii along the probe
_ONE_WAY = np.array([0, 1, 0], np.float32)
_STONE_LOSS = 0.07  # dB/mm of attenuation for each dB of a calcification's echo


class _Appearance:
    """How strongly each structure inside the gland shows. Losses are in dB/mm."""

    def __init__(self, sampler: Sampler) -> None:
        within = sampler.within
        self.grain_db = within(0.4, 2.8, clear=0.8)
        self.whorls_db = within(0, 2.6, clear=0.3)  # of fibres that wrap the transition zone
        self.patches_db = within(0, 2.5, clear=0.4)
        self.transition_zone_db = within(-10, 6, clear=-1.5)  # relative to the peripheral zone
        self.horns_db = within(-9, 3, clear=0)  # at the sides, which the beams meet aslant
        self.nodules_db = within(0.5, 3.6, clear=1)
        self.zone_rim_db = within(-8, 4, clear=-1)  # the rim is the surgical capsule
        self.stroma_db = within(-13, 0, clear=-1)
        self.urethra_db = within(-12, 3, clear=-4)
        self.stones_db = within(3, 15, clear=8)
        self.stone_threshold = within(0.3, 3, clear=2.5)  # in standard deviations of the texture
        # The next two ranges start below 0, so that some glands have no such loss at all.
        self.zone_rim_loss = max(within(-0.3, 0.9, clear=0), 0)
        self.urethra_loss = max(within(-0.5, 3.2, clear=0), 0)
        self.loss = within(-0.1, 0.2, clear=0)


class Gland:
    """The gland's shape before the probe indents it, and the zones and lesions inside it.

    Attributes
    ----------
    radii : (3,) array
        Half of its length, height and width in mm, before it is tapered and made lumpy.
    """

    def __init__(self, sampler: Sampler) -> None:
        self.radii, growth = _draw_size(sampler)
        self._draw_shape(sampler)
        self._draw_zones(sampler, growth)
        self._draw_urethra(sampler)
        cyst_count = sampler.rng.poisson(_MEAN_CYST_COUNT * sampler.difficulty)
        self._cysts = [_draw_cyst(sampler.rng, self.radii) for _ in range(cyst_count)]
        self._appearance = _Appearance(sampler)
        self._grain = sampler.texture(low_mm=0.45, high_mm=1.5)
        self._nodules = sampler.texture(low_mm=1.4, high_mm=4)

    def _draw_shape(self, sampler: Sampler) -> None:
        rng = sampler.rng
        self._apex_taper = sampler.within(
            0, 0.36, clear=0.14
        )  # share of the girth that is lost at the apex
        self._anterior_taper = sampler.within(-0.05, 0.45)  # share of the width, at the front
        self._bluntness = sampler.within(1.85, 3, clear=2.3)  # an exponent: 2 gives an ellipsoid
        self._apex_bluntness = sampler.within(1.6, 2.6, clear=2.2)
        # The peripheral zone fills out the corners at the back, and its horns wrap the rectum.
        self._squareness = sampler.within(2, 3.2, clear=2.2)  # the same exponent, for those corners
        self._horns = sampler.within(-0.05, 0.4, clear=0.1)  # how far back they bend, in radii
        self._lopsidedness = sampler.within(-0.2, 0.2)  # how much taller one side is
        self._apex_droop = sampler.within(0, 0.35, clear=0.1)  # towards the rectum, in radii

        # Frequencies are in radians for each radius of the gland, and heights in radii.
        self._lump_frequencies = rng.normal(0, 1.7, size=(3, _LUMP_WAVES)).astype(np.float32)
        self._lump_phases = rng.uniform(0, 7, size=_LUMP_WAVES).astype(np.float32)
        lump_height = sampler.within(0.015, 0.05, clear=0.02)
        self._lump_heights = rng.normal(0, lump_height, size=_LUMP_WAVES).astype(np.float32)

        lobe_depth = rng.uniform(0, 0.5)
        lobe_radius_mm = rng.uniform(6, 11)
        lobe = Blob(centre=self.radii * [0.85, lobe_depth, 0], radii=np.full(3, lobe_radius_mm))
        self._median_lobe = lobe if sampler.happens(_MEDIAN_LOBE_SHARE) else None

    def _draw_zones(self, sampler: Sampler, growth: float) -> None:
        """Draw one lobe of the transition zone, which is mirrored, and the anterior stroma."""
        rng = sampler.rng
        # The transition zone takes up more of a large gland.
        zone_size = np.clip(rng.uniform(0.45, 0.8) + 0.05 * growth, 0.3, 0.85)
        zone_lateral = zone_size * rng.uniform(0, 0.45)
        self._transition_lobe = Blob(
            centre=self.radii * [0.12, 1 - zone_size, zone_lateral],
            radii=self.radii * zone_size * [1.1, 1.1, 0.75],
        )
        stroma_height = rng.uniform(0.2, 0.8)
        stroma_width = rng.uniform(0.2, 0.55)
        self._stroma = Blob(
            centre=self.radii * [0, 0.95, 0],
            radii=self.radii * [1.2, stroma_height, stroma_width],
        )

    def _draw_urethra(self, sampler: Sampler) -> None:
        position = sampler.rng.normal(loc=[0.05, 0], scale=[0.18, 0.04])
        self._urethra_depth_mm, self._urethra_lateral_mm = position * self.radii[1:]
        self._urethra_radius_mm = sampler.rng.uniform(1.5, 4.5)
        self._has_catheter = sampler.happens(_CATHETER_SHARE)

    def distance(self, points: Array) -> Array:
        """Return the approximate signed distance in mm of `points` (..., 3) from the surface."""
        scaled = points / self.radii
        phases = scaled.clip(-1.2, 1.2) @ self._lump_frequencies + self._lump_phases
        lumps = np.cos(phases) @ self._lump_heights

        along, depth, lateral = np.moveaxis(scaled, -1, 0)
        depth = depth + self._horns * (lateral.clip(-1, 1) ** 2 - 0.25)
        depth = depth + self._apex_droop * along.clip(-1, 0) ** 2
        depth = depth / (1 + self._lopsidedness * lateral.clip(-1, 1))
        girth = 1 + self._apex_taper * along.clip(-1, 1)
        # The front narrows more towards the apex and the base, whose sections are wedges.
        narrowing = self._anterior_taper * (1 + 0.6 * np.abs(along).clip(0, 1))
        width = 1 - narrowing * depth.clip(-1, 1)
        corner = np.where(depth < 0, np.float32(self._squareness), np.float32(2))
        from_axis = (np.abs(depth) ** corner + np.abs(lateral / width) ** corner) ** (1 / corner)
        from_axis /= girth

        # This is the radius in a superellipsoid, which is 1 on the surface.
        power = np.where(along < 0, np.float32(self._apex_bluntness), np.float32(self._bluntness))
        smooth_radius = (np.abs(along) ** power + from_axis**power) ** (1 / power)
        radius = smooth_radius * (1 + lumps) + TINY
        distance = (1 - 1 / radius) * (length(points) + TINY * self.radii[1])
        if self._median_lobe is not None:
            distance = np.minimum(distance, self._median_lobe.distance(points))
        return distance

    def tissue(self, points: Array, patches: Array) -> Tissue:
        """Return the tissue at `points` (n, 3). `patches` (n,) is a coarse texture at them."""
        look = self._appearance
        grain = self._grain.at(points)
        nodules = self._nodules.at(points)

        # A texture that is added to a distance makes that boundary irregular.
        mirrored = np.column_stack([points[:, :2], np.abs(points[:, 2])])
        from_zone = self._transition_lobe.distance(mirrored) + 1.2 * patches
        zone = inside(from_zone, softness=0.7)
        zone_rim = sheet(from_zone, thickness=1.3)
        stroma = inside(self._stroma.distance(points) + nodules, softness=1.5)
        from_urethra = self._from_urethra(points)
        urethra = sheet(from_urethra, self._urethra_radius_mm)
        urethra_wall = sheet(from_urethra - self._urethra_radius_mm, thickness=1.2)

        # Calcifications (stones) lie where the texture passes a threshold. The threshold is lower
        # just inside the posterior rim of the transition zone, and around the urethra.
        posterior_rim = sheet(from_zone + 1.5, thickness=3) * inside(points[:, 1], softness=3)
        stone_prone = posterior_rim + sheet(from_urethra, thickness=7)
        threshold = look.stone_threshold + 2 - 2 * stone_prone
        stones = inside(threshold - (grain + nodules) / 1.4, softness=0.15)

        echo = look.grain_db * grain * (0.7 + 0.6 * zone) + look.patches_db * patches
        echo += (zone - 0.4) * look.transition_zone_db + zone * look.nodules_db * nodules
        echo += look.zone_rim_db * zone_rim * (1 + 0.5 * patches)
        echo += look.whorls_db * self._grain.at(0.3 * points + from_zone[:, None] * _ONE_WAY)
        echo += look.stroma_db * stroma
        echo += look.horns_db * (1 - zone) * (points[:, 2] / self.radii[2]) ** 2
        echo += look.urethra_db * urethra + look.stones_db * stones
        impedance = 0.25 * look.nodules_db * nodules * zone
        loss = look.loss + look.zone_rim_loss * zone_rim + _STONE_LOSS * look.stones_db * stones
        loss += look.urethra_loss * urethra_wall

        tissue = Tissue(echo, impedance, loss)
        for cyst in self._cysts:
            # A negative loss brightens what lies behind the cyst (posterior enhancement).
            tissue.fill(inside(cyst.distance(points), softness=0.25), echo=_CYST_DB, loss=-0.5)
        if self._has_catheter:
            catheter = inside(from_urethra - _CATHETER_RADIUS_MM, softness=0.2)
            tissue.fill(catheter, echo=-12, impedance=5, loss=2)
        return tissue

    def _from_urethra(self, points: Array) -> Array:
        """Return the distance in mm of `points` (n, 3) from the urethra's centre line."""
        along, depth, lateral = points.T
        line_depth = self._urethra_depth_mm + _URETHRA_BEND * along**2 / self.radii[0]
        return np.hypot(depth - line_depth, lateral - self._urethra_lateral_mm)


def _draw_size(sampler: Sampler) -> tuple[Array, float]:
    """Return the radii (3,) in mm, and the growth: the log of the volume over the most common."""
    log_smallest, log_common, log_largest = np.log(_VOLUMES_ML)
    log_volume = sampler.rng.triangular(log_smallest, log_common, log_largest)
    # At difficulty 0 the sizes spread half as widely as at difficulty 1.
    growth = (log_volume - log_common) * (1 + sampler.difficulty) / 2
    volume_mm3 = 1000 * np.exp(log_common + growth)

    length_to_width = sampler.rng.uniform(0.72, 1.12)
    height_to_width = sampler.within(0.48, 0.92) + 0.08 * growth  # a large gland is rounder
    proportions = np.array([length_to_width, height_to_width, 1])
    half_width_mm = np.cbrt(volume_mm3 / (4 / 3 * np.pi * proportions.prod()))
    return (proportions * half_width_mm).astype(np.float32), growth


def _draw_cyst(rng: np.random.Generator, gland_radii: Array) -> Blob:
    centre = rng.normal(0, 0.35, size=3) * gland_radii
    radius_mm = rng.uniform(1, 3.5)
    proportions = rng.uniform(0.7, 1.3, size=3)
    return Blob(centre, radius_mm * proportions)
