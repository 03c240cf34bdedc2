"""The steps that the pipeline yields. Each has a name, and carries what it computed.

Points and images are in the probe frame unless a step says otherwise. `frame.to_scan` converts.
"""

from dataclasses import dataclass
from typing import ClassVar

from napari_trusseg.arrays import Array
from napari_trusseg.deform.loop import Proposal
from napari_trusseg.deform.mrf.band import Band
from napari_trusseg.deform.mrf.mixture import Mixture
from napari_trusseg.pose.matching import BoundaryMap
from napari_trusseg.pose.strips import Strips
from napari_trusseg.probe.frame import ProbeFrame
from napari_trusseg.probe.view import View
from napari_trusseg.result import Result
from napari_trusseg.shapes.alignment import Pose


@dataclass(frozen=True, eq=False)
class Step:
    """One step of a segmentation. `share` is roughly how much of the work it completes."""

    name: ClassVar[str]
    share: ClassVar[float]


@dataclass(frozen=True, eq=False)
class ProbeStep(Step):
    """The probe and the field of view, in the scan's coordinates, and the resampled frame."""

    name, share = "probe", 0.2
    frame: ProbeFrame
    view: View


@dataclass(frozen=True, eq=False)
class StripsStep(Step):
    """The radial strips."""

    name, share = "strips", 0.3
    frame: ProbeFrame
    strips: Strips


@dataclass(frozen=True, eq=False)
class BoundaryStep(Step):
    """The NCC `response` (sector, strip, along), and the boundary map made from it."""

    name, share = "boundary map", 0.4
    frame: ProbeFrame
    strips: Strips
    response: Array
    boundary_map: BoundaryMap


@dataclass(frozen=True, eq=False)
class PoseStep(Step):
    """The initial contour, and the pose of the mean shape that it has."""

    name, share = "pose", 0.5
    frame: ProbeFrame
    pose: Pose
    vertices: Array


@dataclass(frozen=True, eq=False)
class ThresholdStep(Step):
    """The `values` (site,) in the band, their mixture, and the image of their first `labels`."""

    name, share = "threshold", 0.6
    frame: ProbeFrame
    band: Band
    values: Array
    mixture: Mixture
    labels: Array


@dataclass(frozen=True, eq=False)
class LabelsStep(Step):
    """The MRF's labels: -1 for the gland, +1 for other tissue and 0 outside the band."""

    name, share = "MRF labels", 0.7
    frame: ProbeFrame
    labels: Array


@dataclass(frozen=True, eq=False)
class IterationStep(Step):
    """One search in `windows` (n, 4, 2), and the contour that was refitted to it."""

    name, share = "iteration", 0.8
    frame: ProbeFrame
    windows: Array
    proposal: Proposal
    vertices: Array


@dataclass(frozen=True, eq=False)
class ResultStep(Step):
    """The last step."""

    name, share = "result", 1.0
    result: Result
