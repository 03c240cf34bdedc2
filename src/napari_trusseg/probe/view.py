"""The probe and the field of view of a frame, and the working scale that they imply."""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.probe.detection import detect_probe
from napari_trusseg.probe.field_of_view import outline_field_of_view
from napari_trusseg.probe.geometry import Probe
from napari_trusseg.probe.overview import make_overview

_NOMINAL_DEPTH_MM = 50.0
_PLAUSIBLE_DEPTH_MM = (15.0, 250.0)


@dataclass(frozen=True, eq=False)
class View:
    """What a frame shows of the probe.

    Attributes
    ----------
    probe : Probe
    probe_score : float
        How much the probe looks like one. It is 1 for a probe that the user gave.
    fan : (n, 2) array
        The field of view as a polygon, in the scan's index coordinates.
    depth : float
        How far the view reaches ahead of the probe, in pixel heights.
    """

    probe: Probe
    probe_score: float
    fan: Array
    depth: float

    def __str__(self) -> str:
        (row, column), radius = self.probe.centre, self.probe.radius
        return (
            f"at the {self.probe.side}, centred on row {row:.0f} and column {column:.0f}, "
            f"radius {radius:.0f} pixels, score {self.probe_score:.2f}"
        )


def find_view(scan: Scan, probe: Probe | None = None) -> View:
    """Find the field of view of a frame, and its probe unless that is given."""
    overview = make_overview(scan)
    probe, score = detect_probe(overview) if probe is None else (probe, 1.0)
    fan = outline_field_of_view(overview, probe)
    depth = ((fan - probe.face(scan.aspect)) * scan.aspect @ probe.axis).max()
    return View(probe, score, fan, float(depth))


@dataclass(frozen=True)
class Scale:
    """How a model sizes a scan for its own use. No measure depends on it.

    Where the scan or the training cases lack calibration, every view is taken to be `depth_mm`
    deep. An operator sets the depth to fit the gland, so it predicts the gland's size better than
    the probe's radius does, which under an end-fire probe varies from slice to slice.
    """

    calibrated: bool
    depth_mm: float

    @classmethod
    def of_cases(cls, scans: list[Scan], views: list[View]) -> "Scale":
        """Work in true mm only if every training case is calibrated."""
        depths = [v.depth * s.spacing[-2] for s, v in zip(scans, views, strict=True) if s.spacing]
        if len(depths) < len(scans):
            return cls(False, _NOMINAL_DEPTH_MM)
        return cls(True, float(np.median(depths)))

    def mm_per_row(self, scan: Scan, view: View) -> float:
        """Return the height of a pixel in the probe frame's mm."""
        if scan.spacing is None:
            return self.depth_mm / view.depth
        depth = view.depth * scan.spacing[-2]
        if not _PLAUSIBLE_DEPTH_MM[0] <= depth <= _PLAUSIBLE_DEPTH_MM[1]:
            raise TrussegError(
                f"At {scan.spacing[-2]:g} mm a pixel the view would be {depth:.0f} mm deep, which "
                "no transrectal scan is. Check the spacing, its unit and the probe."
            )
        return scan.spacing[-2] if self.calibrated else self.depth_mm / view.depth
