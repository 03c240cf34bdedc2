"""One simulated patient under one probe."""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.phantom.anatomy import Pelvis
from napari_trusseg.phantom.imaging import Fan, Scanner
from napari_trusseg.phantom.sampler import Sampler
from napari_trusseg.phantom.screen import Export


@dataclass(frozen=True, eq=False)
class Study:
    """An anatomy, and the fan in which it is seen."""

    sampler: Sampler
    anatomy: Pelvis
    fan: Fan

    @classmethod
    def draw(cls, sampler: Sampler, opening: float | None = None) -> "Study":
        """Draw a study. Its fan opens by `opening` degrees, or from 100 to 220 at random."""
        usual, radius = sampler.rng.uniform(100, 220), sampler.within(4, 16, 9.5)
        anatomy = Pelvis(sampler, radius, opening or usual)
        depth = anatomy.centre[1] + anatomy.gland.radii[1] + sampler.within(5, 38, 20)
        return cls(sampler, anatomy, Fan(radius, float(depth), opening or usual))

    def slices(self, points: Array, positions: Array) -> tuple[Array, Mask, Mask]:
        """Image a grid of `points` (rows, columns, 2) at each of `positions` along the probe.

        Returns the 8-bit slices, the gland in them, and the field of view.
        """
        scanner = Scanner(self.sampler, self.fan, points)
        export = Export(self.sampler, np.abs(points[0, 1] - points[0, 0]).max())
        pixels = np.stack(
            [export(scanner.image(self.anatomy, along)) for along in positions.tolist()]
        )
        reach = 1.5 * self.anatomy.gland.radii.max()
        near = (np.abs(points - self.anatomy.centre[1:]) < reach).all(axis=-1)
        gland, places = np.zeros(pixels.shape, bool), np.float32(points[near])
        for mask, along in zip(gland, positions, strict=True):
            mask[near] = self.anatomy.distance(np.insert(places, 0, along, axis=1)) < 0
        return pixels, gland, scanner.in_view
