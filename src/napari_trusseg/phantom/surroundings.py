"""What lies around the gland: fat, veins, muscle, the seminal vesicles, the bladder and the pubis.

Points are (along, depth, lateral) in mm from the gland's centre, as in `gland`. Echoes are in dB
relative to the gland's, and a `softness` or a `thickness` is in mm. A texture that is added to a
distance makes that boundary irregular.
"""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.numerics.arrays import Array
from napari_trusseg.phantom.sampler import Sampler, Texture
from napari_trusseg.phantom.solids import FLUID_DB, TINY, Blob, Tissue, inside, length, sheet

_ECHOIC_URINE_SHARE = 0.15  # of the scans at difficulty 1
_BLADDER_WALL_MM = 3
_VEIN_DISTANCE_MM = 3  # from the gland's surface
_SPHINCTER_RADIUS_MM = 4  # of the ring around the urethra beyond the apex
_STREAK_VARIATION = 0.15  # how quickly fibres change along the fascia, against across it
_STREAKED_MM = 18  # how far from the fascia they lie
_FASCIA_LOSS = 0.05  # dB/mm of attenuation for each dB of its echo
_PUBIC_ARCH_BEND = 0.012  # in 1/mm: the arch falls back by this times the lateral position squared


class Appearance:
    """How strongly each structure around the gland shows, and how its boundary looks."""

    def __init__(self, sampler: Sampler, end_fire: bool) -> None:
        within = sampler.within

        # The periprostatic fat and the layered tissue beyond it.
        self.fat_db = within(-3, 12, clear=9)
        self.fat_width_mm = within(1, 5.5, clear=4.5)
        self.fat_gaps = within(0.3, 1.2, clear=0.3)  # the fat's relative standard deviation
        self.anterior_fat = within(-0.8, 0.8, clear=0)  # the fat's relative gain at the front
        self.beyond_fat_db = within(-13, 4, clear=0)
        self.patches_db = within(0.5, 4, clear=0.8)
        self.layers_db = within(1.5, 6, clear=1.2)
        self.layer_variation = within(0.08, 0.45, clear=0.5)  # lower values give longer layers
        self.fascia_impedance = within(0, 1.6, clear=0.3)

        self.fascia_db = max(within(-4, 18, clear=3), 0)  # of the sheet in front of the gland
        self.streaks_db = within(0, 4.5, clear=0.5)  # of the fibres that run along that sheet
        if sampler.is_micro:
            self.fat_db = within(1, 11)
            self.anterior_fat = within(0, 0.8)
            self.beyond_fat_db = within(-7, 5)

        self.capsule_db = within(-8, 3, clear=0)
        self.gland_impedance = within(0, 2.5, clear=1)
        self.veins_db = within(-14, 0, clear=0)
        self.levator_db = within(-15, 0, clear=-2)

        # The rectal wall, whose layers are a sine wave in depth.
        self.rectal_wall_db = within(-7, 3) if sampler.is_micro else within(-6, 13, clear=7)
        self.rectal_waves_mm = within(0.1, 0.9, clear=0.3)
        self.rectal_layers_db = within(3, 7) if sampler.is_micro else within(0.5, 6, clear=3)
        self.rectal_layers_radians_per_mm = within(1.2, 4, clear=3)
        self.rectal_streaks = within(0, 1, clear=0)  # how far uneven streaks replace the wave
        self.rectal_layers_phase = within(0, 7, clear=0)

        self.edge_softness_mm = within(0.25, 1.1, clear=0.35)  # of the gland's boundary
        self.vesicles_db = within(-12, -2, clear=-7)
        self.bone_strength = within(0, 1, clear=0.2)
        # Ranges that are cut off at 0 give some scans none of that feature at all.
        self.capsule_loss_db_per_mm = max(within(-0.4, 0.6, clear=0), 0)
        # Drawn outlines include the capsule, so the echo changes this far inside the true outline.
        # They are more generous still at the apex, which fades into the sphincter, and at the
        # sides, which a side-fire probe's beams only graze.
        self.outline_margin_mm = within(0, 1.6, clear=0) if end_fire else within(0.5, 2.8, clear=0)
        self.apex_margin_mm = within(0.5, 6.5, clear=0)
        self.side_margin_mm = 0 if end_fire else within(0, 2, clear=0)
        self.bright_layers_db = max(within(-2, 5, clear=0), 0)
        self.apex_muscle_db = within(-14, 0, clear=0)
        self.bladder_wall_db = within(-6, 6, clear=-3)
        self.rectal_wall_taper = within(0, 0.2, clear=0)  # mm of thickness lost for each mm aside

        self.urine_db = FLUID_DB
        if sampler.happens(_ECHOIC_URINE_SHARE):
            self.urine_db = sampler.rng.uniform(-12, 4)


@dataclass(frozen=True, eq=False)
class Noise:
    """The values at some points of the three textures that the structures share."""

    fibres: Array  # fine
    patches: Array  # coarse
    gaps: Array  # coarse, and independent of the patches


def connective_tissue(
    points: Array,
    from_gland: Array,
    gland_radii: Array,
    layer_texture: Texture,
    noise: Noise,
    look: Appearance,
) -> Tissue:
    """Return patchy fat with veins in it, and muscle beyond it, in layers that wrap the gland.

    `from_gland` is the signed distance in mm of `points` (..., 3) from the gland's surface.
    """
    outside_mm = np.maximum(from_gland, 0)

    # The texture is read so that it changes quickly across shells around the gland, and slowly
    # within each. The shells are longer than the gland along the probe.
    from_centre = length(points * np.array([0.4, 1, 1], np.float32))
    shell_mm = 0.5 * (from_gland + from_centre) + 1.2 * noise.patches
    across_shells = shell_mm[..., None] * np.array([0.8, 0, 0], np.float32)
    layers = layer_texture.at(look.layer_variation * points + across_shells)

    anterior = points[..., 1] / (length(points) + TINY)  # 1 in front of the gland, -1 behind it
    fat = sheet(outside_mm, look.fat_width_mm) * (1 + look.anterior_fat * anterior)
    fat *= (1 + look.fat_gaps * noise.gaps).clip(-0.3, 1.6)
    beyond_fat = 1 - sheet(outside_mm, 1.5 * look.fat_width_mm)
    # Around the apex, muscle takes the place of the fat.
    at_apex = inside(points[..., 0] + 0.45 * gland_radii[0], softness=3)
    fat_db = look.fat_db + look.apex_muscle_db * at_apex
    # Veins are the peaks of the fine texture, within a shell around the gland.
    fibre_peaks = inside(1.3 - noise.fibres, softness=0.2)
    vein_shell = sheet(outside_mm - _VEIN_DISTANCE_MM, thickness=3)

    echo = fat_db * fat + look.beyond_fat_db * beyond_fat
    echo += look.layers_db * (layers + 0.4 * noise.fibres) + look.patches_db * noise.patches
    echo += look.bright_layers_db * np.maximum(layers - 0.5, 0) * (1 + 0.5 * noise.gaps)
    echo += look.veins_db * fibre_peaks * vein_shell
    impedance = look.fascia_impedance * layers * (1 - 0.5 * noise.patches)
    return Tissue(echo, impedance, loss=np.zeros_like(echo))


@dataclass(frozen=True)
class _Fascia:
    """The bright sheet in front of the gland. It slopes from the bladder down to the apex."""

    depth_mm: float
    slope: float
    bend: float  # in 1/mm: it falls back by this times the lateral position squared
    thickness_mm: float

    @classmethod
    def draw(cls, rng: np.random.Generator, gland_radii: Array) -> "_Fascia":
        half_length, half_height, half_width = gland_radii.tolist()
        slope = rng.uniform(0, 0.8)
        touching_mm = float(np.hypot(half_height, slope * half_length))
        bend = rng.uniform(0.2, 1) * half_height / half_width**2
        return cls(touching_mm + rng.uniform(-3, 6), slope, bend, rng.uniform(0.8, 3))

    def distance(self, points: Array) -> Array:
        along, depth, lateral = np.moveaxis(points, -1, 0)
        return depth - self.depth_mm - self.slope * along + self.bend * lateral**2


class Organs:
    """The positions and sizes of the organs next to a gland with radii `gland_radii` (3,)."""

    def __init__(self, sampler: Sampler, gland_radii: Array, end_fire: bool) -> None:
        rng = sampler.rng
        half_length, half_height, half_width = gland_radii
        self._bladder = _draw_bladder(sampler, gland_radii, end_fire)
        self._vesicle = _draw_vesicle(rng, gland_radii)
        self._pubis_depth_mm = half_height + sampler.within(3, 18, clear=16)
        self._pubis_end_mm = rng.uniform(-1, 0.3) * half_length
        self._levator_lateral_mm = half_width * rng.uniform(0.9, 1.1) + rng.uniform(2, 8)
        self._levator_half_thickness_mm = rng.uniform(2, 6)
        self._urethra_depth_mm = 0.25 * half_height
        self._fascia = _Fascia.draw(rng, gland_radii)
        self._streaks = sampler.texture(low_mm=0.4, high_mm=1.3)

    def add_to(
        self, tissue: Tissue, points: Array, from_gland: Array, noise: Noise, look: Appearance
    ) -> None:
        """Paint the organs into the `tissue` at `points` (..., 3).

        `from_gland` is the signed distance in mm of the points from the gland's surface.
        """
        along, depth, lateral = np.moveaxis(points, -1, 0)
        sideways = np.abs(lateral)  # paired organs are mirror images of each other

        def clear_of_gland(gap_mm: float, softness: float = 0.4) -> Array:
            return inside(gap_mm - from_gland, softness)

        # The levator ani muscles close in towards the apex, like a funnel.
        past_inner_face = (
            sideways
            - self._levator_lateral_mm
            - 0.45 * np.minimum(along, 5)
            - 0.15 * depth
            + 1.5 * noise.patches
        )
        half_thickness = self._levator_half_thickness_mm
        levator = inside(np.abs(past_inner_face - half_thickness) - half_thickness, softness=0.8)
        beyond_capsule = clear_of_gland(gap_mm=2, softness=0.6)
        tissue.echo += look.levator_db * beyond_capsule * levator

        # A ring as dark as the vesicles surrounds the urethra, which continues beyond the apex.
        from_urethra = np.hypot(depth - self._urethra_depth_mm, lateral) + noise.fibres
        sphincter = sheet(from_urethra - _SPHINCTER_RADIUS_MM, thickness=3)
        tissue.echo += look.vesicles_db * sphincter * inside(along, softness=2)

        mirrored = np.stack([along, depth, sideways], axis=-1)
        from_vesicle = self._vesicle.distance(mirrored) + noise.fibres
        vesicles = inside(from_vesicle) * clear_of_gland(gap_mm=0.5)
        tissue.fill(vesicles, echo=look.vesicles_db + 2 * noise.fibres, impedance=1)

        from_fascia = self._fascia.distance(points) + 1.2 * noise.patches + 0.4 * noise.fibres
        fascia = sheet(from_fascia, self._fascia.thickness_mm) * (1 + 0.4 * noise.gaps)
        along_fascia = _STREAK_VARIATION * points
        along_fascia[..., 1] += from_fascia
        streaks = self._streaks.at(along_fascia) * sheet(from_fascia, _STREAKED_MM)
        outside = clear_of_gland(gap_mm=0.5)
        tissue.echo += (look.fascia_db * fascia + look.streaks_db * streaks) * outside
        tissue.loss += _FASCIA_LOSS * look.fascia_db * fascia * outside

        from_bladder = self._bladder.distance(points) + 1.5 * noise.patches
        bladder = inside(from_bladder - _BLADDER_WALL_MM, softness=0.8) * beyond_capsule
        tissue.fill(bladder, echo=look.bladder_wall_db + 2 * noise.fibres, impedance=0.7)
        urine = inside(from_bladder, softness=0.6) * clear_of_gland(gap_mm=1, softness=0.6)
        tissue.fill(urine, echo=look.urine_db, impedance=1.5, loss=-0.15)

        arch_depth_mm = self._pubis_depth_mm - _PUBIC_ARCH_BEND * lateral**2
        past_arch = inside(arch_depth_mm - depth + noise.patches)
        pubis = past_arch * inside(along - self._pubis_end_mm, softness=3)
        tissue.fill(
            pubis * clear_of_gland(gap_mm=4),
            echo=6 * look.bone_strength,
            impedance=4 * look.bone_strength,
            loss=3 * look.bone_strength,
        )


def _draw_bladder(sampler: Sampler, gland_radii: Array, end_fire: bool) -> Blob:
    """Draw the bladder, at an elevation of 0 degrees beyond the base or 90 in front of the gland.

    Its centre lies the gland's radii, and a `separation` times its own radii, from the gland's.
    """
    rng = sampler.rng
    if end_fire:
        radii_mm = rng.uniform(low=[18, 8, 14], high=[50, 36, 52])
        elevation_degrees = rng.uniform(60, 105)
        separation = sampler.within(0.7, 1.2, clear=1.2)
    else:
        radii_mm = rng.uniform(low=[18, 8, 14], high=[50, 42, 52])
        elevation_degrees = rng.uniform(5, 50)
        separation = sampler.within(0.5, 1.2, clear=1.2)
    elevation = np.radians(elevation_degrees)
    centre = (gland_radii + radii_mm * separation) * [np.cos(elevation), np.sin(elevation), 0]
    lateral_spread_mm = sampler.within(0, 16, clear=3)
    lateral_mm = rng.normal(0, lateral_spread_mm)
    return Blob(centre + [0, 0, lateral_mm], radii_mm)


def _draw_vesicle(rng: np.random.Generator, gland_radii: Array) -> Blob:
    """Draw one seminal vesicle, which lies beyond the posterior edge of the base."""
    radii_mm = rng.uniform(low=[8, 3, 8], high=[14, 7, 16])
    attachment = gland_radii * [0.85, -0.5, 0]
    return Blob(attachment + radii_mm * [0.8, 0, 1.1], radii_mm)
