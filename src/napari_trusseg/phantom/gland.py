"""A random prostate. Points are in mm from its centre, with the base at higher values along."""

import numpy as np

from napari_trusseg.numerics.arrays import Array
from napari_trusseg.phantom.sampler import Sampler
from napari_trusseg.phantom.solids import FLUID_DB, Blob, Tissue, inside, length, sheet

_MILLILITRES = (15, 52, 150)  # least, commonest and most


class Gland:
    """Its free shape, before the probe indents it, and the zones and lesions inside."""

    def __init__(self, sampler: Sampler) -> None:
        rng, within = sampler.rng, sampler.within
        least, commonest, most = np.log(_MILLILITRES)
        growth = (rng.triangular(least, commonest, most) - commonest) * (1 + sampler.difficulty) / 2
        proportions = np.array([rng.uniform(0.72, 1.02), within(0.52, 0.92) + 0.08 * growth, 1])
        cube = 1000 * np.exp(commonest + growth) / (4 / 3 * np.pi * proportions.prod())
        self.radii = radii = (proportions * np.cbrt(cube)).astype(np.float32)
        self._to_apex, self._to_front = within(0, 0.28), within(-0.05, 0.45)
        self._bluntness = within(2, 3.4, 2.3)
        self._lumps = np.array([*rng.normal(0, 1.7, (3, 4)), rng.uniform(0, 7, 4)], np.float32)
        self._heights = np.float32(rng.normal(0, within(0.015, 0.05, 0.02), 4))
        lobe = Blob(radii * [0.85, rng.uniform(0, 0.5), 0], rng.uniform(6, 11) * np.ones(3))
        self._median_lobe = [lobe] * sampler.happens(0.25)

        size = np.clip(rng.uniform(0.45, 0.8) + 0.05 * growth, 0.3, 0.85)
        self._lobes = Blob(
            radii * [0.12, 1 - size, size * rng.uniform(0, 0.45)], radii * size * [1.1, 1.1, 0.75]
        )
        self._front = Blob(radii * [0, 0.95, 0], radii * [1.2, *rng.uniform(0.2, [0.8, 0.55])])
        self._urethra = rng.normal([0.05, 0], [0.18, 0.04]) * radii[1:], rng.uniform(1.5, 4.5)
        self._catheter = sampler.happens(0.12)
        self._cysts = [
            Blob(rng.normal(0, 0.35, 3) * radii, rng.uniform(1, 3.5) * rng.uniform(0.7, 1.3, 3))
            for _ in range(rng.poisson(2 * sampler.difficulty))
        ]
        ranges = {
            "grain": (0.2, 2.4, 0.8), "patches": (0, 2.5, 0.4), "zone": (-10, 2.5, -1.5),
            "nodules": (0.5, 3, 1), "zone's rim": (-8, 4, -1), "front": (-13, 0, -1),
            "urethra": (-12, 3, -4), "stones": (3, 15, 8), "rarity of stones": (0.6, 3, 2.5),
            "rim's loss": (-0.3, 0.9, 0), "urethra's loss": (-0.5, 2.5, 0), "loss": (-0.1, 0.2, 0),
        }  # fmt: skip
        self._of = {name: within(*limits) for name, limits in ranges.items()}
        self._grain, self._nodules = sampler.texture(0.7, 1.6), sampler.texture(1.8, 4)

    def distance(self, points: Array) -> Array:
        """Return about how far `points` (..., 3) lie outside, and less than 0 inside."""
        unit = points / self.radii
        waves = np.cos(unit.clip(-1.2, 1.2) @ self._lumps[:3] + self._lumps[3]) @ self._heights
        along, depth, lateral = np.moveaxis(unit, -1, 0)
        girth = 1 + self._to_apex * along.clip(-1, 1)
        narrowing = self._to_front * (1 + 0.6 * np.abs(along).clip(0, 1))  # its ends are wedges
        across = np.hypot(depth, lateral / (1 - narrowing * depth.clip(-1, 1))) / girth
        power = self._bluntness
        radius = (np.abs(along) ** power + across**power) ** (1 / power) * (1 + waves) + 1e-6
        distance = (1 - 1 / radius) * (length(points) + 1e-6 * self.radii[1])
        for lobe in self._median_lobe:
            distance = np.minimum(distance, lobe.distance(points))
        return distance

    def tissue(self, points: Array, patches: Array) -> Tissue:
        """Return the tissue at `points` (n, 3), given a broad texture there."""
        of, grain, nodules = self._of, self._grain.at(points), self._nodules.at(points)
        one_side = np.column_stack([points[:, :2], np.abs(points[:, 2])])
        zone = self._lobes.distance(one_side) + 1.2 * patches
        transition, rim = inside(zone, 0.7), sheet(zone, 1.3)
        echo = of["grain"] * grain * (0.7 + 0.6 * transition) + of["patches"] * patches
        echo += (transition - 0.4) * of["zone"] + transition * of["nodules"] * nodules
        echo += of["zone's rim"] * rim * (1 + 0.5 * patches)
        echo += of["front"] * inside(self._front.distance(points) + nodules, 1.5)

        (depth, lateral), radius = self._urethra
        course = depth + 0.45 * points[:, 0] ** 2 / self.radii[0]  # it bends forward at both ends
        urethra = np.hypot(points[:, 1] - course, points[:, 2] - lateral)
        near = sheet(zone + 1.5, 3) * inside(points[:, 1], 3) + sheet(urethra, 7)
        stones = inside(of["rarity of stones"] + 2 - 2 * near - (grain + nodules) / 1.4, 0.15)
        echo += of["urethra"] * sheet(urethra, radius) + of["stones"] * stones
        loss = of["loss"] + max(of["rim's loss"], 0) * rim + 0.07 * of["stones"] * stones
        loss += max(of["urethra's loss"], 0) * sheet(urethra - radius, 1.2)

        tissue = Tissue(echo, 0.25 * of["nodules"] * nodules * transition, loss)
        for cyst in self._cysts:
            tissue.fill(inside(cyst.distance(points), 0.25), FLUID_DB / 1.5, 0, -0.5)
        if self._catheter:
            tissue.fill(inside(urethra - 2.3, 0.2), -12, 5, 2)
        return tissue
