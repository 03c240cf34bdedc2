"""The search for the place of least energy: Zhan and Shen (2003), section 2.3.

The paper defines an external energy (Eq. 5) and an internal one, but does not say how it minimises
them. Here each driving vertex tries evenly spaced places along its normal, and proposes the best.

There are two departures from the paper:

- The external energy is weighted by the reliability of the vertex's SVM.
- The external energy is also 0 where the SVM cannot decide. So the support for a boundary is
  subtracted from it, which is made of the sphere's contrast and the boundary map.
"""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.deform.loop import Proposal
from napari_trusseg.methods.texture.external_energy import external_energy
from napari_trusseg.methods.texture.internal_energy import internal_energy
from napari_trusseg.numerics.arrays import Array, MmPoints
from napari_trusseg.numerics.sampling import Raster
from napari_trusseg.pose.boundary_map import BoundaryMap
from napari_trusseg.settings import SurfaceSettings
from napari_trusseg.shapes.surface import Surface

REACH = 2.5
"""How far a vertex searches each way along its normal, in voxels of its level."""

_OFFSETS = np.linspace(-REACH, REACH, 21)  # the places that are tried, a quarter of a voxel apart

# A perfect contrast from a fully reliable SVM counts as much as these log-odds in the boundary map.
_CLEAR_BOUNDARY_LOG_ODDS = 3.0

# The certainty that one unit of support gives a proposal. It is less than on a contour, because
# the neighbouring vertices of a surface share more of their evidence.
_CERTAINTY_PER_SUPPORT = 0.6


@dataclass(frozen=True, eq=False)
class SurfaceSearch:
    """Searches for the boundary from the driving vertices of a surface, at one level.

    Attributes
    ----------
    excess : Raster
        The SVMs' probability of prostate, minus 0.5.
    reliability : (vertex,) array
        The reliability of each vertex's SVM, from 0 to 1.
    boundary_map : BoundaryMap
        The evidence from template matching.
    model : (vertex, 3) array
        The shape that the internal energy compares the surface with.
    driving : int
        The number of vertices that search. They are the first ones of the surface.
    fine : bool
        Whether this level is finer than the boundary map. If so, the more reliable an SVM is,
        the less the map counts.
    settings : SurfaceSettings
        The weights of the terms, and the radius of the sphere.
    """

    excess: Raster
    reliability: Array
    boundary_map: BoundaryMap
    model: Array
    driving: int
    fine: bool
    settings: SurfaceSettings

    def propose(self, vertices: MmPoints) -> Proposal:
        """Find the place of least energy for each driving vertex of a surface (vertex, 3)."""
        settings = self.settings
        voxel_mm = self.excess.step
        indices = np.arange(self.driving)
        normals = Surface(vertices).normals[indices]
        places = vertices[indices, None] + normals[:, None] * voxel_mm * _OFFSETS[:, None]

        terms = external_energy(self.excess, places, normals, settings.sphere_radius * voxel_mm)
        external = settings.sum_weight * terms.t_sum + settings.distance_weight * terms.t_dist
        internal = settings.internal_weight * internal_energy(vertices, self.model, indices, places)

        reliability = self.reliability[indices, None]
        svm_weight = _CLEAR_BOUNDARY_LOG_ODDS * reliability
        map_support = settings.map_weight * self.boundary_map.at(indices, places).clip(min=0)
        if self.fine:
            map_support = (1 - reliability) * map_support
        support = svm_weight * terms.contrast + map_support

        energy = svm_weight * external + internal - support
        best = np.argmin(energy, axis=1)
        certainty = _CERTAINTY_PER_SUPPORT * support[indices, best].clip(min=0)
        return Proposal(indices, places[indices, best], normals, certainty)
