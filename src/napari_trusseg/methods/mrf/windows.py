"""The search for the boundary in windows on the contour: Vafaie (2012), section 3.2.4, Fig. 3-15.

Each window lies along the contour's normal. The MRF labels in it are correlated with a step from
-1 (gland) to +1 (other tissue), and the best match is the new boundary point. The refit of the
outline to those points (Eq. 3.24) is in `napari_trusseg.deform.priors`.

There are three departures from the thesis:

- The window's size is given in mm, where the thesis has 120 by 21 pixels.
- The boundary map may be added to the match, with the weight `pattern_weight`.
- The strength of each match is passed on, so that the refit can discount a poor one.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from napari_trusseg.deform.loop import Proposal
from napari_trusseg.numerics.arrays import Array, Image, MmPoints
from napari_trusseg.pose.boundary_map import BoundaryMap
from napari_trusseg.probe.frame import PIXEL_MM, lines_mm
from napari_trusseg.probe.geometry import across
from napari_trusseg.shapes.contour import Contour

_STEP_SHARE = 0.4  # the length of the step pattern, as a share of the window's length
_LINES_ACROSS = 5  # parallel lines on which the labels of a window are read
_MIN_HALF_WINDOW = 2  # in working pixels; leaves the step pattern room to slide
_DISTANCE_PENALTY = 1e-4  # per square mm; just enough that the nearest of equal matches wins


@dataclass(frozen=True, eq=False)
class WindowSearch:
    """Searches the MRF labels for the boundary, in windows at some vertices of a contour.

    Attributes
    ----------
    labels : SHAPE array
        -1 for the gland, +1 for other tissue, and 0 outside the labelled band.
    boundary_map : BoundaryMap
        The evidence from template matching.
    pattern_weight : float
        The weight of that evidence. The match with the labels has the weight 1.
    indices : (window,) array
        The vertices that have a window.
    length, width : float
        The size of a window in mm, along the normal and along the contour.
    """

    labels: Image
    boundary_map: BoundaryMap
    pattern_weight: float
    indices: Array
    length: float
    width: float

    def propose(self, vertices: MmPoints) -> Proposal:
        """Find the best match with the step pattern in each window on a contour (vertex, 2).

        In a window that holds only one label, the step matches nowhere. Unless the boundary map
        finds something there, the certainty is 0, and the refit ignores that window.
        """
        centres = vertices[self.indices]
        normals = Contour(vertices).normals[self.indices]
        half_window = max(round(self.length / PIXEL_MM / 2), _MIN_HALF_WINDOW)
        offsets_mm = np.arange(-half_window, half_window + 1) * PIXEL_MM
        profiles = self._mean_labels(centres, normals, offsets_mm)

        # The step is scaled so that a perfect match scores 1.
        half_step = max(round(half_window * _STEP_SHARE), 1)
        step = np.sign(np.arange(-half_step, half_step + 1)) / (2 * half_step)
        match = sliding_window_view(profiles, len(step), axis=1) @ step

        # The candidates are the places at which the whole step lies inside the window.
        candidate_mm = offsets_mm[half_step:-half_step]
        candidates = centres[:, None] + normals[:, None] * candidate_mm[:, None]
        match += self.pattern_weight * self.boundary_map.at(self.indices, candidates)

        windows = np.arange(len(match))
        best = np.argmax(match - _DISTANCE_PENALTY * candidate_mm**2, axis=1)
        certainty = match[windows, best].clip(min=0)
        return Proposal(self.indices, candidates[windows, best], normals, certainty)

    def rectangles(self, vertices: MmPoints) -> MmPoints:
        """Return the corners (window, 4, 2) of the windows on a contour (vertex, 2)."""
        normals = Contour(vertices).normals[self.indices, None]
        along = self.length / 2 * np.array([[-1], [1], [1], [-1]])
        sides = self.width / 2 * np.array([[-1], [-1], [1], [1]])
        return vertices[self.indices, None] + normals * along + across(normals) * sides

    def _mean_labels(self, centres: MmPoints, normals: Array, offsets_mm: Array) -> Array:
        """Return the labels (window, offset), averaged across the width of each window."""
        sideways_mm = np.linspace(-0.5, 0.5, _LINES_ACROSS)[:, None, None] * self.width
        line_starts = centres + sideways_mm * across(normals)
        return lines_mm(self.labels, line_starts, normals, offsets_mm).mean(axis=0)
