"""The probe and the field of view of a frame, and the working scale that follows from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import IndexPoints
from napari_trusseg.probe import sights
from napari_trusseg.probe.field_of_view import outline_field_of_view
from napari_trusseg.probe.finder import Sighting
from napari_trusseg.probe.geometry import Probe, ScanPlane
from napari_trusseg.probe.overview import Overview, make_overview
from napari_trusseg.probe.rim import fit_rim
from napari_trusseg.shapes.regions import grown

# The depth of every view and the radius of every gland, if a training case has no calibration.
_NOMINAL_DEPTH_MM = 50.0
_NOMINAL_GLAND_MM = 20.0
# No transrectal view has a depth outside this range, so the spacing or the probe must be wrong.
_MIN_DEPTH_MM = 15.0
_MAX_DEPTH_MM = 250.0


@dataclass(frozen=True, eq=False)
class View:
    """The probe and the field of view in a frame or a transverse slice. `Result.view` is one.

    ``str(view)`` describes the probe in words.

    Attributes
    ----------
    probe : Probe
        The probe that was found, or the one that the user gave.
    probe_score : float
        How clearly the image shows which way the probe faces, from 0 to 1. It is 1 for a probe
        that the user gave.
    fan : (n, 2) array
        The field of view as a polygon, in the array indices (row, column) of the scan.
    depth : float
        How far the field of view reaches ahead of the probe's surface, in pixel heights.
    plane : "transverse" or "sagittal"
    seen_as : "transverse", "sagittal" or None
        The plane that the image looks like, whichever the user gave.
    """

    probe: Probe
    probe_score: float
    fan: IndexPoints
    depth: float
    plane: ScanPlane = ScanPlane.TRANSVERSE
    seen_as: ScanPlane | None = None

    def __str__(self) -> str:
        probe = self.probe
        row, column = probe.centre
        tilt = f", tilted by {probe.tilt:.0f}°" if probe.tilt else ""
        size = (
            f"linear, {2 * probe.radius:.0f}" if probe.is_linear else f"radius {probe.radius:.0f}"
        )
        return (
            f"at the {probe.side}{tilt}, centred on row {row:.0f} and column {column:.0f}, "
            f"{size} pixels, score {self.probe_score:.2f}"
        )


def view_of(scan: Scan, sighting: Sighting, is_probe_given: bool) -> View:
    """Fit the probe and the fan that the finder saw to the pixels of a frame, which are finer."""
    look = sighting.look
    near_view = grown(sighting.view)
    overview = make_overview(scan, look.square.to_scan(sights.PLACES[near_view]))
    probe = sighting.probe
    if not (is_probe_given or probe.is_linear):
        probe = _fitted_to_rim(probe, overview)

    in_view = look.read(
        look.in_view * near_view, overview.origin, np.diag(overview.step), overview.pixels.shape
    )
    fan = outline_field_of_view(overview, probe, in_view)
    from_face = (fan - probe.face(scan.aspect)) * scan.aspect
    depth = float((from_face @ probe.axis).max())
    return View(probe, sighting.probe_score, fan, depth, sighting.plane, seen_as=sighting.plane)


def _fitted_to_rim(probe: Probe, overview: Overview) -> Probe:
    centre = overview.from_scan(np.array(probe.centre))
    centre, radius = fit_rim(overview.pixels, centre, probe.radius / overview.step[0], probe.axis)
    row, column = overview.to_scan(centre).tolist()
    return replace(probe, centre=(row, column), radius=float(radius * overview.step[0]))


@dataclass(frozen=True)
class Scale:
    """How a model scales a scan for its own work. No reported measurement depends on it.

    If the scan or the training cases lack calibration, the scale comes from the size of the gland
    that was found.

    Attributes
    ----------
    calibrated : bool
        Whether the model was trained in true mm.
    depth_mm : float
        The depth that a view is taken to have, if there is no `gland_mm`.
    gland_mm : float or None
        The radius that a gland is taken to have. Model formats 1 and 2 have none.
    """

    calibrated: bool
    depth_mm: float
    gland_mm: float | None = None

    @classmethod
    def of_cases(
        cls, scans: Sequence[Scan], views: Sequence[View], gland_radii: Sequence[float]
    ) -> "Scale":
        """Return the scale for some training cases. It is in true mm only if all are calibrated."""
        rows_mm = np.array([scan.spacing[-2] for scan in scans if scan.spacing])
        if len(rows_mm) < len(scans):
            return cls(False, _NOMINAL_DEPTH_MM, _NOMINAL_GLAND_MM)
        depths_mm = rows_mm * [view.depth for view in views]
        return cls(True, float(np.median(depths_mm)), float(np.median(rows_mm * gland_radii)))

    def mm_per_row(self, scan: Scan, view: View, gland_radius: float) -> float:
        """Return the height of one of the scan's pixels in the probe frame's mm."""
        guess = self.gland_mm / gland_radius if self.gland_mm else self.depth_mm / view.depth
        if scan.spacing is None:
            return guess
        row_mm = scan.spacing[-2]
        true_depth_mm = view.depth * row_mm
        if not _MIN_DEPTH_MM <= true_depth_mm <= _MAX_DEPTH_MM:
            raise TrussegError(
                f"At {row_mm:g} mm a pixel the view would be {true_depth_mm:.0f} mm deep, which "
                "no transrectal scan is. Check the spacing, its unit and the probe."
            )
        return row_mm if self.calibrated else guess
