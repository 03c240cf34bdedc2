"""The probe and the field of view of a frame, and the working scale that follows from them."""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import IndexPoints
from napari_trusseg.probe.detection import detect_probe
from napari_trusseg.probe.field_of_view import outline_field_of_view
from napari_trusseg.probe.geometry import Probe
from napari_trusseg.probe.overview import make_overview

_NOMINAL_DEPTH_MM = 50.0  # The assumed depth of every view, if a training case has no calibration.
# No transrectal view has a depth outside this range, so the spacing or the probe must be wrong.
_MIN_DEPTH_MM = 15.0
_MAX_DEPTH_MM = 250.0


@dataclass(frozen=True, eq=False)
class View:
    """The probe and the field of view in a transverse image. `Result.view` is one.

    ``str(view)`` describes the probe in words.

    Attributes
    ----------
    probe : Probe
        The probe that was found, or the one that the user gave.
    probe_score : float
        How clearly the image shows that probe: about 1 for a clear one, and near 0 for anything
        else. It is 1 for a probe that the user gave.
    fan : (n, 2) array
        The field of view as a polygon, in the array indices (row, column) of the scan.
    depth : float
        How far the field of view reaches ahead of the probe's surface, in pixel heights.
    """

    probe: Probe
    probe_score: float
    fan: IndexPoints
    depth: float

    def __str__(self) -> str:
        row, column = self.probe.centre
        return (
            f"at the {self.probe.side}, centred on row {row:.0f} and column {column:.0f}, "
            f"radius {self.probe.radius:.0f} pixels, score {self.probe_score:.2f}"
        )


def find_view(scan: Scan, probe: Probe | None = None) -> View:
    """Find the field of view of a frame. Find its probe too, unless that is given."""
    overview = make_overview(scan)
    if probe is None:
        probe, score = detect_probe(overview)
    else:
        score = 1.0
    fan = outline_field_of_view(overview, probe)
    from_face = (fan - probe.face(scan.aspect)) * scan.aspect
    depth = float((from_face @ probe.axis).max())
    return View(probe=probe, probe_score=score, fan=fan, depth=depth)


@dataclass(frozen=True)
class Scale:
    """How a model scales a scan for its own work. No reported measurement depends on it.

    If the scan or the training cases lack calibration, the scale comes from the depth of the view.
    An operator sets the depth to fit the gland, so it predicts the gland's size. The probe's radius
    predicts it less well, because with an end-fire probe it varies from slice to slice.

    Attributes
    ----------
    calibrated : bool
        Whether the model was trained in true mm.
    depth_mm : float
        The depth that a view is assumed to have when calibration is lacking.
    """

    calibrated: bool
    depth_mm: float

    @classmethod
    def of_cases(cls, scans: list[Scan], views: list[View]) -> "Scale":
        """Return the scale for some training cases. It is in true mm only if all are calibrated."""
        depths_mm = []
        for scan, view in zip(scans, views, strict=True):
            if not scan.spacing:
                return cls(calibrated=False, depth_mm=_NOMINAL_DEPTH_MM)
            depths_mm.append(view.depth * scan.spacing[-2])
        return cls(calibrated=True, depth_mm=float(np.median(depths_mm)))

    def mm_per_row(self, scan: Scan, view: View) -> float:
        """Return the height of one of the scan's pixels in the probe frame's mm."""
        if scan.spacing is None:
            return self.depth_mm / view.depth
        row_mm = scan.spacing[-2]
        true_depth_mm = view.depth * row_mm
        if not _MIN_DEPTH_MM <= true_depth_mm <= _MAX_DEPTH_MM:
            raise TrussegError(
                f"At {row_mm:g} mm a pixel the view would be {true_depth_mm:.0f} mm deep, which "
                "no transrectal scan is. Check the spacing, its unit and the probe."
            )
        return row_mm if self.calibrated else self.depth_mm / view.depth
