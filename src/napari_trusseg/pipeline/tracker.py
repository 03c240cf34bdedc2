"""Outlining frames one at a time, as a scanner gives them."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from napari_trusseg.data.geometry import Geometry, Kind, Spacing
from napari_trusseg.data.scan import SMALLEST_SIDE, Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.io.limits import check_size
from napari_trusseg.models.model import Model, built_in_model
from napari_trusseg.numerics.threads import one_blas_thread
from napari_trusseg.pipeline.changes import Change, Watcher
from napari_trusseg.pipeline.following import Follower
from napari_trusseg.pipeline.job import Job
from napari_trusseg.probe.geometry import Probe
from napari_trusseg.probe.hints import Hints, plane_named
from napari_trusseg.results.frames import rescaled
from napari_trusseg.results.result import Result

_SAME_DEPTH = 0.02  # share by which the zooms since a calibration may fail to cancel
_SAME_SPACING = 0.005  # a tracked image's spacing comes from its pose, and varies with rounding


class Tracker:
    """Follows the prostate through frames that come one at a time, in constant memory.

    If the depth or the plane is changed, the spacing no longer holds. Results then have no mm
    until there is a new spacing, or the depth is changed back.

    Parameters
    ----------
    model : Model, optional
        By default the built-in one.
    spacing : float or (float, float), optional
        The size of a pixel in mm. By default that of each frame, if it is a `Scan` that has one.
    method, probe, plane : optional
        As for `segment`.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> phantom = ts.simulate(0, (192, 256))
    >>> tracker = ts.Tracker(spacing=phantom.scan.spacing)
    >>> for _ in range(3):
    ...     result = tracker.update(phantom.scan.pixels)
    >>> print(result.status, result.measures.area_mm2 > 0)
    ok True
    """

    def __init__(
        self,
        model: Model | None = None,
        spacing: Spacing = None,
        method: str | None = None,
        probe: Probe | None = None,
        plane: str | None = None,
    ) -> None:
        self._model = model or built_in_model()
        self._model.method_for(Scan(np.zeros((SMALLEST_SIDE,) * 2)), method)  # refuses a wrong one
        self._method = method
        self._hints = Hints(probe, plane=plane_named(plane))
        self._watcher = Watcher(self._model.finder_for(Kind.FRAME))
        self._follower = Follower(self._hints)
        self._last: Scan | None = None
        self._zoom: float | None = 1.0  # since the calibration, if it is known
        self.calibrate(spacing)

    def calibrate(self, spacing: Spacing) -> None:
        """State the spacing of the next frame and those after it, even if it is the same.

        Parameters
        ----------
        spacing : float, (float, float) or None
            The size of a pixel in mm. With None, the frames' own is trusted again.
        """
        self._given = Geometry.of_array((), Kind.FRAME, spacing)
        self._is_newly_calibrated = True

    def update(self, frame: ArrayLike | Scan) -> Result:
        """Outline the next frame.

        Parameters
        ----------
        frame : (row, column) array or Scan
            Grey values, which are copied. A scan's own spacing is used if none was given.

        Returns
        -------
        Result
            An ordinary one, of a scan of this frame. It takes pins, and outlasts later updates.

        Raises
        ------
        TrussegError
            If this is no single grey frame, or the spacing is impossible.
        """
        scan = frame if isinstance(frame, Scan) else Scan(np.array(frame))
        if scan.kind is not Kind.FRAME:
            raise TrussegError(f"A tracker takes one frame at a time, and not a {scan.kind}.")
        check_size(scan.pixels.shape)
        geometry = self._given if self._given.spacing else scan.geometry
        with one_blas_thread:
            self._watch(scan, geometry)
            is_same_depth = self._zoom and math.isclose(self._zoom, 1, rel_tol=_SAME_DEPTH)
            if geometry.spacing and not is_same_depth:
                geometry = rescaled(geometry)
            scan = replace(scan, geometry=geometry)
            job = Job.of(scan, self._model, self._method, self._hints)
            return self._follower.follow(job, scan)

    def _watch(self, scan: Scan, geometry: Geometry) -> None:
        """Start anew if the view has changed, and keep count of the zoom."""
        last = self._last or scan
        self._last = scan
        is_respaced = not np.allclose(last.spacing or 0, scan.spacing or 0, rtol=_SAME_SPACING)
        is_replaced = is_respaced or last.pixels.shape != scan.pixels.shape
        if is_replaced:
            self._watcher = Watcher(self._model.finder_for(Kind.FRAME))
        change = self._watcher.change_in(replace(scan, geometry=geometry))
        if is_replaced:
            change = Change(zoom=None)
        if change:
            self._follower = Follower(self._hints)
            self._zoom = self._zoom * change.zoom if self._zoom and change.zoom else None
        if self._is_newly_calibrated or (is_respaced and geometry is scan.geometry):
            self._zoom = 1.0
            self._is_newly_calibrated = False
