"""A random pelvis around a probe.

Points are (along, depth, lateral) in mm from the probe's face, with the base at higher values
along the probe. Echoes are in dB over the gland's.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from napari_trusseg.numerics.arrays import Array
from napari_trusseg.phantom.gland import Gland
from napari_trusseg.phantom.sampler import Sampler
from napari_trusseg.phantom.solids import FLUID_DB, Blob, Tissue, inside, length, sheet
from napari_trusseg.shapes.alignment import plane_rotation

END_FIRE_DEGREES = 160
"""A wider fan is an end-fire probe's. It is pressed into the gland, and aimed at the bladder."""

_BLEND_MM = 1.5  # rounds the edge at which the rectal wall meets the gland


class Pelvis:
    """A gland and its surroundings, for a fan of `opening` degrees."""

    def __init__(self, sampler: Sampler, probe_radius: float, opening: float) -> None:
        rng, within, end_fire = sampler.rng, sampler.within, opening > END_FIRE_DEGREES
        self._probe_radius = probe_radius
        self._half_opening = np.radians(opening / 2 + within(-3, 14, -2))
        self._standoff = rng.uniform(2, 11) if rng.random() < (0.1 if end_fire else 0.45) else 0.0
        self._wall = self._standoff + (within(0.3, 4.5, 3) if end_fire else within(1, 7, 4))
        self._flattening = rng.uniform(
            0.75 if end_fire else 0.6, 1
        )  # a lax rectum is wider than the probe

        self.gland = Gland(sampler)
        radii, roll = self.gland.radii, rng.normal(0, within(4, 22, 4) if end_fire else 3)
        away = (
            probe_radius
            + self._wall
            + radii[1] * (within(0.35, 0.9, 0.7) if end_fire else within(0.55, 0.98))
        )
        self.centre = plane_rotation(roll, 3) @ [0, away, rng.normal(0, 1.5)] - [0, probe_radius, 0]
        tilt = rng.normal([roll, 0, 0], [5, within(4, 50, 4) if end_fire else 4, within(4, 12, 5)])
        self._turn = Rotation.from_rotvec(tilt, degrees=True).as_matrix().astype(np.float32)

        size = rng.uniform([18, 8, 14], [40, 26 if end_fire else 34, 44])
        towards = np.radians(rng.uniform(60, 105) if end_fire else rng.uniform(5, 50))
        place = (radii + size * within(0.7 if end_fire else 0.5, 1.2, 1.2)) * [
            np.cos(towards),
            np.sin(towards),
            0,
        ]
        self._bladder = Blob(place + [0, 0, rng.normal(0, within(0, 16, 3))], size)
        size = rng.uniform([8, 3, 8], [14, 7, 16])
        self._vesicle = Blob(radii * [0.85, -0.5, 0] + size * [0.8, 0, 1.1], size)
        self._arch = radii[1] + within(3, 18, 16), rng.uniform(-1, 0.3) * radii[0]
        self._levator = radii[2] * rng.uniform(0.9, 1.1) + rng.uniform(2, 8), rng.uniform(2, 6)

        ranges = {
            "fat": (-4, 10, 9), "fat's width": (1, 5.5, 4.5), "gaps in fat": (0.3, 1.2, 0.3),
            "fat in front": (-0.9, 0.5, 0), "beyond": (-13, 4, 0), "patches": (0.5, 4, 0.8),
            "layers": (1.5, 5, 1.2), "stretch": (0.08, 0.45, 0.5), "fascia": (0, 1.6, 0.3),
            "capsule": (-8, 3, 0), "step": (0, 2.5, 1), "veins": (-14, 0, 0),
            "levator": (-15, 0, -2), "wall": (-3, 13, 7), "wall's layers": (0.5, 6, 3),
            "wall's frequency": (1.2, 4, 3), "wall's phase": (0, 7, 0), "edge": (0.25, 1.1, 0.35),
            "vesicles": (-12, -2, -7), "bone": (0, 1, 0.2), "edge's loss": (-0.4, 0.6, 0),
            "margin": (0.3, 1.7, 0), "sheets": (-2, 5, 0), "sphincter": (-14, 0, 0),
            "bladder's wall": (-6, 6, -3), "wall's end": (0, 0.2, 0),
        }  # fmt: skip
        self._of = {name: within(*limits) for name, limits in ranges.items()}
        self._urine = rng.uniform(-12, 4) if sampler.happens(0.15) else FLUID_DB
        self._layers, self._fibres = sampler.texture(0.6, 1.5), sampler.texture(1, 2.5)
        self._patches, self._gaps = sampler.texture(4, 8), sampler.texture(4, 9)

    def distance(self, points: Array) -> Array:
        """Return about how far `points` (..., 3) lie outside the gland, and less than 0 inside."""
        outside = self.gland.distance(self._from_gland(points))
        # The rectal wall pushes the gland from the probe, and the operator keeps it in the fan.
        depth, lateral = points[..., 1] + self._probe_radius, points[..., 2]
        beyond_fan = (np.abs(np.arctan2(lateral, depth)) - self._half_opening) * np.hypot(
            depth, lateral
        )
        for limit in (self._wall - self._from_rectum(points), beyond_fan):
            outside = np.maximum(outside, limit) + _BLEND_MM * np.log1p(
                np.exp(-np.abs(outside - limit) / _BLEND_MM)
            )
        return outside.astype(np.float32)

    def tissue(self, points: Array) -> Tissue:
        """Return what sound meets at `points` (..., 3)."""
        of, own = self._of, self._from_gland(points)
        patches, gaps, fibres = (t.at(own) for t in (self._patches, self._gaps, self._fibres))
        distance = self.distance(points) + 0.3 * of["edge"] * fibres + of["margin"]
        tissue = self._surroundings(own, distance, patches, gaps, fibres)
        self._add_organs(tissue, own, distance, patches, fibres)

        reach = self._from_rectum(points)
        layers = np.sin((reach + 0.3 * patches) * of["wall's frequency"] + of["wall's phase"])
        wall = of["wall"] + of["wall's layers"] * layers + gaps
        reach = reach + of["wall's end"] * np.maximum(np.abs(own[..., 2]) - 10, 0)
        tissue.fill(inside(reach - self._wall + 0.7 * gaps, 0.6), wall, 0.3 * layers)

        near = distance < 4
        inner = self.gland.tissue(own[near], patches[near])
        inner.impedance += of["step"] * (1 + 0.6 * gaps[near])
        around = Tissue(tissue.echo[near], tissue.impedance[near], tissue.loss[near])
        around.fill(inside(distance[near], of["edge"]), inner.echo, inner.impedance, inner.loss)
        tissue.echo[near], tissue.impedance[near], tissue.loss[near] = vars(around).values()
        capsule = sheet(distance + 0.4, 0.9) * (1 - 0.6 * gaps).clip(0, 1.6)
        tissue.echo += of["capsule"] * capsule
        tissue.loss += max(of["edge's loss"], 0) * capsule

        from_probe = np.hypot(points[..., 1] + self._probe_radius, points[..., 2])
        if self._standoff:
            tissue.fill(inside(from_probe - self._probe_radius - self._standoff, 0.15), FLUID_DB, 2)
        return tissue

    def _surroundings(
        self, own: Array, distance: Array, patches: Array, gaps: Array, fibres: Array
    ) -> Tissue:
        """Return patchy fat with veins in it, and then muscle, in layers that wrap the gland."""
        of, beyond = self._of, np.maximum(distance, 0)
        across = own * np.array([0.4, 1, 1], np.float32)
        level = 0.5 * (distance + length(across)) + 1.2 * patches
        layers = self._layers.at(
            of["stretch"] * own + level[..., None] * np.array([0.8, 0, 0], np.float32)
        )
        front = own[..., 1] / (length(own) + 1e-6)
        fat = sheet(beyond, of["fat's width"]) * (1 + of["fat in front"] * front)
        fat *= (1 + of["gaps in fat"] * gaps).clip(-0.3, 1.6)
        at_apex = inside(own[..., 0] + 0.45 * self.gland.radii[0], 3)  # muscle holds it, not fat
        echo = (of["fat"] + of["sphincter"] * at_apex) * fat + of["beyond"] * (
            1 - sheet(beyond, 1.5 * of["fat's width"])
        )
        echo += of["layers"] * (layers + 0.4 * fibres) + of["patches"] * patches
        echo += max(of["sheets"], 0) * np.maximum(layers - 0.5, 0) * (1 + 0.5 * gaps)
        echo += of["veins"] * inside(1.3 - fibres, 0.2) * sheet(beyond - 3, 3)
        return Tissue(echo, of["fascia"] * layers * (1 - 0.5 * patches), np.zeros_like(echo))

    def _add_organs(
        self, tissue: Tissue, own: Array, distance: Array, patches: Array, fibres: Array
    ) -> None:
        """Add the levator muscles, the urethra past the apex, the vesicles, bladder and pubis."""
        of, (along, depth, lateral) = self._of, np.moveaxis(own, -1, 0)
        clear, sideways = inside(2 - distance, 0.6), np.abs(lateral)
        apart, thickness = self._levator  # they close in on the apex, like a funnel
        muscle = sideways - apart - 0.45 * np.minimum(along, 5) - 0.15 * depth + 1.5 * patches
        tissue.echo += of["levator"] * clear * inside(np.abs(muscle - thickness) - thickness, 0.8)
        urethra = np.hypot(depth - 0.25 * self.gland.radii[1], lateral) + fibres
        tissue.echo += of["vesicles"] * sheet(urethra - 4, 3) * inside(along, 2)

        vesicle = self._vesicle.distance(np.stack([along, depth, sideways], -1)) + fibres
        tissue.fill(inside(vesicle) * inside(0.5 - distance), of["vesicles"] + 2 * fibres, 1)
        bladder = self._bladder.distance(own) + 1.5 * patches
        tissue.fill(inside(bladder - 3, 0.8) * clear, of["bladder's wall"] + 2 * fibres, 0.7)
        tissue.fill(inside(bladder, 0.6) * inside(1 - distance, 0.6), self._urine, 1.5, -0.15)
        ahead, end = self._arch
        bone = inside(ahead - 0.012 * lateral**2 - depth + patches) * inside(along - end, 3)
        tissue.fill(bone * inside(4 - distance), 6 * of["bone"], 4 * of["bone"], 3 * of["bone"])

    def _from_gland(self, points: Array) -> Array:
        return (points - np.float32(self.centre)) @ self._turn

    def _from_rectum(self, points: Array) -> Array:
        depth = points[..., 1] + self._probe_radius
        return np.hypot(depth, self._flattening * points[..., 2]) - self._probe_radius
