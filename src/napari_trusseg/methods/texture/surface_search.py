"""The search of each driving vertex, along its normal, for the place of least energy."""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.deform.loop import Proposal
from napari_trusseg.methods.texture.external_energy import external_energy
from napari_trusseg.methods.texture.internal_energy import internal_energy
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.sampling import Raster
from napari_trusseg.pose.boundary_map import BoundaryMap
from napari_trusseg.settings import SurfaceSettings
from napari_trusseg.shapes.surface import Surface

REACH = 2.5
"""How far a vertex looks each way, in voxels of its level."""

_CANDIDATES = np.linspace(-REACH, REACH, 21)
_CLEAR_BOUNDARY = 3.0  # log-odds that a reliable SVM's perfect contrast counts for
_CERTAINTY = 0.6  # of a unit of support; less than a contour's, as neighbours share more evidence


@dataclass(frozen=True, eq=False)
class SurfaceSearch:
    """The first `driving` vertices search `excess`, the tissue probability less 0.5.

    `reliability` (vertex,) is that of each vertex's SVM, and `model` the shape to resemble. At
    a `fine` level the boundary map, which is coarser, gives way to a reliable SVM.
    """

    excess: Raster
    reliability: Array
    boundary_map: BoundaryMap
    model: Array
    driving: int
    fine: bool
    settings: SurfaceSettings

    def propose(self, vertices: Array) -> Proposal:
        """Minimise the external and internal energies, less the support for a boundary."""
        settings, indices, step = self.settings, np.arange(self.driving), self.excess.step
        normals, reliability = Surface(vertices).normals[indices], self.reliability[indices, None]
        places = vertices[indices, None] + normals[:, None] * step * _CANDIDATES[:, None]

        terms = external_energy(self.excess, places, normals, settings.sphere_radius * step)
        external = settings.sum_weight * terms.t_sum + settings.distance_weight * terms.t_dist
        internal = settings.internal_weight * internal_energy(vertices, self.model, indices, places)
        mapped = settings.map_weight * self.boundary_map.at(indices, places).clip(0)
        trust = _CLEAR_BOUNDARY * reliability
        support = trust * terms.contrast + (1 - self.fine * reliability) * mapped

        best = indices, np.argmin(trust * external + internal - support, axis=1)
        return Proposal(indices, places[best], normals, _CERTAINTY * support[best].clip(0))
