"""A random pelvis around a probe: the rectal wall, and the gland's place in front of it.

Points are (along, depth, lateral) in mm from the probe's face, with the base at higher values
along the probe. Echoes are in dB relative to the gland's, and a `softness` or a `thickness` is in
mm.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from napari_trusseg.numerics.arrays import Array, MmPoints
from napari_trusseg.phantom.gland import Gland
from napari_trusseg.phantom.sampler import Sampler
from napari_trusseg.phantom.solids import FLUID_DB, Tissue, inside, sheet
from napari_trusseg.phantom.surroundings import Appearance, Noise, Organs, connective_tissue
from napari_trusseg.shapes.alignment import plane_rotation

END_FIRE_DEGREES = 160
"""A wider fan is an end-fire probe's. It is pressed into the gland, and aimed at the bladder."""

_BLEND_MM = 1.0  # rounds the edge at which the rectal wall meets the gland
_GLAND_REACH_MM = 4  # the gland's own tissue is computed only up to this far outside its surface
_CAPSULE_DEPTH_MM = 0.4  # how far inside the change in echo the capsule lies
_USUAL_RADIUS_MM = 22  # a smaller gland is outlined with a smaller margin
_WALL_VARIATION = 0.12  # how quickly streaks change along the rectal wall
_WALL_TAPER_START_MM = 10  # the rectal wall thins beyond this distance from the gland's midline


class Pelvis:
    """A gland and its surroundings, for a probe of `probe_radius` mm and `opening` degrees.

    An array `at_tip` is curved along the probe, so the rectum is pressed round it that way too.

    Attributes
    ----------
    gland : Gland
    centre : (3,) array
        The gland's centre, in mm from the probe's face.
    tip : float
        Where along the probe an array at its tip lies, in mm.
    """

    def __init__(self, sampler: Sampler, probe_radius: float, opening: float, at_tip: bool) -> None:
        end_fire = opening > END_FIRE_DEGREES and not at_tip
        self.tip = sampler.rng.normal(0, 7)
        self._tip_roundness = sampler.rng.uniform(0.45, 1) if at_tip else 0
        self._probe_radius = float(probe_radius)
        overhang_degrees = sampler.within(-3, 14, clear=-2)  # of the gland past the fan's edge
        self._widest_angle = np.radians(opening / 2 + overhang_degrees)
        self._draw_rectum(sampler, end_fire or at_tip)
        self.gland = Gland(sampler)
        self._draw_pose(sampler, end_fire, at_tip)
        self._organs = Organs(sampler, self.gland.radii, end_fire)
        self._appearance = Appearance(sampler, end_fire or at_tip)
        self._layers = sampler.texture(low_mm=0.6, high_mm=1.5)
        self._fibres = sampler.texture(low_mm=1, high_mm=2.5)
        self._patches = sampler.texture(low_mm=4, high_mm=8)
        self._gaps = sampler.texture(low_mm=4, high_mm=9)

    def _draw_rectum(self, sampler: Sampler, end_fire: bool) -> None:
        """Draw the rectal wall, and the standoff: a balloon of water that some probes have."""
        rng = sampler.rng
        standoff_share = 0.1 if end_fire else 0.45
        has_standoff = rng.random() < standoff_share
        self._standoff_mm = rng.uniform(2, 11) if has_standoff and not sampler.is_micro else 0.0
        # A lax rectum is wider than the probe. Its roundness is its height over its width.
        if end_fire:
            wall_thickness_mm = sampler.within(0.3, 4.5, clear=3)
            self._rectum_roundness = rng.uniform(0.75, 1)
        else:
            wall_thickness_mm = sampler.within(1, 7, clear=4)
            self._rectum_roundness = rng.uniform(0.6, 1)
        if sampler.is_micro:
            wall_thickness_mm = sampler.within(0.8, 4.5)
        self._wall_end_mm = self._standoff_mm + wall_thickness_mm

    def _draw_pose(self, sampler: Sampler, end_fire: bool, at_tip: bool) -> None:
        """Draw the gland's centre and rotation. Each spread is a standard deviation.

        The clearance is the distance from the rectal wall to the centre, as a share of the gland's
        radius. The further it is below 1, the more deeply the wall indents the gland.
        """
        rng = sampler.rng
        if end_fire:
            roll_spread_degrees = sampler.within(4, 22, clear=4)
            roll_degrees = rng.normal(0, roll_spread_degrees)
            clearance = sampler.within(0.35, 0.9, clear=0.7)
        else:
            roll_degrees = rng.normal(0, 3)
            clearance = sampler.within(0.6, 1.02, clear=0.8) - 0.1 * at_tip
        from_axis_mm = self._probe_radius + self._wall_end_mm + self.gland.radii[1] * clearance
        lateral_mm = rng.normal(0, 1.5)
        # The roll carries the gland around the probe's axis, which lies behind the probe's face.
        rolled = plane_rotation(roll_degrees, 3) @ [0, from_axis_mm, lateral_mm]
        self.centre = rolled - [0, self._probe_radius, 0]

        roll_spread_degrees = 5
        yaw_spread_degrees = sampler.within(4, 50, clear=4) if end_fire else 4
        pitch_spread_degrees = sampler.within(4, 30 if at_tip else 12, clear=5)
        rotation_degrees = rng.normal(
            loc=[roll_degrees, 0, 0],
            scale=[roll_spread_degrees, yaw_spread_degrees, pitch_spread_degrees],
        )
        rotation = Rotation.from_rotvec(rotation_degrees, degrees=True)
        self._rotation = rotation.as_matrix().astype(np.float32)

    def distance(self, points: MmPoints) -> Array:
        """Return the approximate signed distance in mm of `points` (..., 3) from the gland."""
        distance = self.gland.distance(self._in_gland_coordinates(points))

        # The rectal wall indents the gland, and the operator keeps the gland within the fan.
        into_wall = self._wall_end_mm - self._from_rectum(points)
        depth = points[..., 1] + self._probe_radius
        lateral = points[..., 2]
        angle = np.abs(np.arctan2(lateral, depth))
        beyond_fan = (angle - self._widest_angle) * np.hypot(depth, lateral)
        distance = _smooth_maximum(distance, into_wall)
        distance = _smooth_maximum(distance, beyond_fan)
        return distance.astype(np.float32)

    def tissue(self, points: MmPoints) -> Tissue:
        """Return the tissue at `points` (..., 3). Each structure is painted over the last."""
        look = self._appearance
        gland_points = self._in_gland_coordinates(points)
        noise = Noise(
            fibres=self._fibres.at(gland_points),
            patches=self._patches.at(gland_points),
            gaps=self._gaps.at(gland_points),
        )
        # The visible boundary is a little ragged, and lies inside the true outline.
        raggedness_mm = 0.3 * look.edge_softness_mm * noise.fibres
        outwards = (gland_points / self.gland.radii).clip(-1, 1)
        margin_mm = look.outline_margin_mm * (1 + 0.3 * noise.gaps)
        margin_mm += look.apex_margin_mm * np.minimum(outwards[..., 0], 0) ** 2
        margin_mm += look.side_margin_mm * outwards[..., 2] ** 2
        margin_mm *= min(self.gland.radii.mean() / _USUAL_RADIUS_MM, 1)
        from_gland = self.distance(points) + raggedness_mm + margin_mm

        tissue = connective_tissue(
            gland_points, from_gland, self.gland.radii, self._layers, noise, look
        )
        self._organs.add_to(tissue, gland_points, from_gland, noise, look)
        self._add_rectal_wall(tissue, points, gland_points, noise)
        self._add_gland(tissue, gland_points, from_gland, noise)
        if self._standoff_mm:
            self._add_standoff(tissue, points)
        return tissue

    def _add_rectal_wall(
        self, tissue: Tissue, points: MmPoints, gland_points: Array, noise: Noise
    ) -> None:
        look = self._appearance
        from_rectum = self._from_rectum(points)
        phase = (
            from_rectum + look.rectal_waves_mm * noise.patches
        ) * look.rectal_layers_radians_per_mm
        layers = np.sin(phase + look.rectal_layers_phase)
        across_wall = _WALL_VARIATION * points
        across_wall[..., 1] = 2 * phase / look.rectal_layers_radians_per_mm
        layers += look.rectal_streaks * (self._layers.at(across_wall) - layers)
        echo = look.rectal_wall_db + look.rectal_layers_db * layers + noise.gaps

        aside_mm = np.maximum(np.abs(gland_points[..., 2]) - _WALL_TAPER_START_MM, 0)
        past_wall = from_rectum + look.rectal_wall_taper * aside_mm - self._wall_end_mm
        past_wall -= look.outline_margin_mm
        wall = inside(past_wall + 0.7 * noise.gaps, softness=0.6)
        tissue.fill(wall, echo, impedance=0.3 * layers)

    def _add_gland(
        self, tissue: Tissue, gland_points: Array, from_gland: Array, noise: Noise
    ) -> None:
        """Paint the gland and its capsule. The gaps texture makes parts of its boundary faint."""
        look = self._appearance
        near = from_gland < _GLAND_REACH_MM
        gland_tissue = self.gland.tissue(gland_points[near], noise.patches[near])
        gland_tissue.impedance += look.gland_impedance * (1 + 0.6 * noise.gaps[near])
        tissue.fill_at(near, inside(from_gland[near], look.edge_softness_mm), gland_tissue)

        capsule_strength = (1 - 0.6 * noise.gaps).clip(0, 1.6)
        capsule = sheet(from_gland + _CAPSULE_DEPTH_MM, thickness=0.9) * capsule_strength
        tissue.echo += look.capsule_db * capsule
        tissue.loss += look.capsule_loss_db_per_mm * capsule

    def _add_standoff(self, tissue: Tissue, points: MmPoints) -> None:
        from_axis = np.hypot(points[..., 1] + self._probe_radius, points[..., 2])
        if self._tip_roundness:
            from_axis = np.hypot(from_axis, points[..., 0] - self.tip)
        water = inside(from_axis - self._probe_radius - self._standoff_mm, softness=0.15)
        tissue.fill(water, echo=FLUID_DB, impedance=2)

    def _in_gland_coordinates(self, points: MmPoints) -> Array:
        """Return `points` (..., 3) in mm from the gland's centre, along the gland's own axes."""
        return (points - np.float32(self.centre)) @ self._rotation

    def _from_rectum(self, points: MmPoints) -> Array:
        """Return the distance in mm of `points` (..., 3) from an ellipse that touches the probe."""
        depth = points[..., 1] + self._probe_radius
        lateral = self._rectum_roundness * points[..., 2]
        along = self._tip_roundness * (points[..., 0] - self.tip)
        return np.sqrt(depth**2 + lateral**2 + along**2) - self._probe_radius


def _smooth_maximum(first: Array, second: Array) -> Array:
    """Intersect two solids, given as signed distances, and round the edge where they meet."""
    rounding = _BLEND_MM * np.log1p(np.exp(-np.abs(first - second) / _BLEND_MM))
    return np.maximum(first, second) + rounding
