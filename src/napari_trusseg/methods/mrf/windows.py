"""The search for the boundary in windows along the contour's normals (Vafaie, 3.2.4)."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from napari_trusseg.deform.loop import Proposal
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.pose.boundary_map import BoundaryMap
from napari_trusseg.probe.frame import PIXEL_MM, lines_mm
from napari_trusseg.probe.geometry import across
from napari_trusseg.shapes.contour import Contour

_STEP_SHARE = 0.4  # of a window's length, the part that the step pattern covers
_LINES = 5  # across a window
_TIE_BREAK = 1e-4  # per square mm: of equal matches, the nearest wins


@dataclass(frozen=True, eq=False)
class WindowSearch:
    """Windows of `length` by `width` mm at the vertices `indices`, over MRF `labels`."""

    labels: Array
    boundary_map: BoundaryMap
    pattern_weight: float
    indices: Array
    length: float
    width: float

    def propose(self, vertices: Array) -> Proposal:
        """Find in each window the best match with a step from -1 to +1.

        A window of one label matches nowhere, and so abstains.
        """
        centres, normals = vertices[self.indices], Contour(vertices).normals[self.indices]
        half = max(round(self.length / PIXEL_MM / 2), 2)
        half_step = max(round(half * _STEP_SHARE), 1)
        offsets = np.arange(-half, half + 1) * PIXEL_MM
        points = centres[:, None] + normals[:, None] * offsets[:, None]
        sideways = np.linspace(-0.5, 0.5, _LINES)[:, None, None] * self.width
        starts = centres + sideways * across(normals)
        profiles = lines_mm(self.labels, starts, normals, offsets).mean(axis=0)

        step = np.sign(np.arange(-half_step, half_step + 1)) / (2 * half_step)
        offsets, points = offsets[half_step:-half_step], points[:, half_step:-half_step]
        match = sliding_window_view(profiles, len(step), axis=1) @ step
        match += self.pattern_weight * self.boundary_map.at(self.indices, points)
        best = np.arange(len(match)), np.argmax(match - _TIE_BREAK * offsets**2, axis=1)
        return Proposal(self.indices, points[best], normals, match[best].clip(0))

    def rectangles(self, vertices: Array) -> Array:
        """Return the corners (window, 4, 2) of the windows on a contour."""
        normals = Contour(vertices).normals[self.indices, None]
        along = self.length / 2 * np.array([[-1], [1], [1], [-1]])
        sides = self.width / 2 * np.array([[-1], [-1], [1], [1]])
        return vertices[self.indices, None] + normals * along + across(normals) * sides
