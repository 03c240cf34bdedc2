"""The steps that the pipeline yields. Each has a name, and carries what it computed.

Points and images are in the probe frame unless a step says otherwise. `frame.to_scan` converts.
"""

from dataclasses import dataclass
from typing import ClassVar

from napari_trusseg.deform.loop import Proposal
from napari_trusseg.deform.tissue_map import TissueMap
from napari_trusseg.methods.mrf.band import Band
from napari_trusseg.methods.mrf.mixture import Mixture
from napari_trusseg.methods.mrf.strips import Strips
from napari_trusseg.methods.texture.shell import Shell
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.pose.boundary_map import BoundaryMap
from napari_trusseg.probe.frame import ProbeAxes, ProbeFrame
from napari_trusseg.probe.view import View
from napari_trusseg.probe.volume import ProbeStack
from napari_trusseg.results.result import Result
from napari_trusseg.shapes.alignment import Pose


@dataclass(frozen=True, eq=False)
class Step:
    """One step of a segmentation. `share` is roughly how much of the work it completes."""

    name: ClassVar[str]
    share: ClassVar[float]


@dataclass(frozen=True, eq=False)
class ProbeStep(Step):
    """The probe and the field of view, in the scan's coordinates, and the resampled scan."""

    name, share = "probe", 0.2
    frame: ProbeFrame | ProbeStack
    view: View


@dataclass(frozen=True, eq=False)
class StripsStep(Step):
    """The radial strips of a frame, and each pattern's NCC `response` (sector, strip, along)."""

    name, share = "strips", 0.3
    frame: ProbeFrame
    strips: Strips
    response: Array


@dataclass(frozen=True, eq=False)
class TissueMapStep(Step):
    """What the network makes of the whole scan."""

    name, share = "tissue map", 0.35
    frame: ProbeAxes
    tissue: TissueMap


@dataclass(frozen=True, eq=False)
class BoundaryStep(Step):
    """The evidence for each sector's boundary."""

    name, share = "boundary map", 0.4
    frame: ProbeAxes
    boundary_map: BoundaryMap


@dataclass(frozen=True, eq=False)
class StartsStep(Step):
    """The `outlines` that several starts led to, their `chances`, and the best one's `strips`."""

    name, share = "starts", 0.45
    frame: ProbeAxes
    outlines: Array
    chances: Array
    strips: Array


@dataclass(frozen=True, eq=False)
class PoseStep(Step):
    """The initial outline, and the pose of the mean shape that it has."""

    name, share = "pose", 0.5
    frame: ProbeAxes
    pose: Pose
    vertices: Array


@dataclass(frozen=True, eq=False)
class SearchStep(Step):
    """One search of the tissue map along `strips` (n, 2, ndim), and the outline that it gave."""

    name, share = "search", 0.8
    frame: ProbeAxes
    strips: Array
    proposal: Proposal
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
class GaborStep(Step):
    """The `features` (site, 28) in the shell around a surface."""

    name, share = "Gabor features", 0.6
    frame: ProbeAxes
    shell: Shell
    features: Array


@dataclass(frozen=True, eq=False)
class TissueStep(Step):
    """For each site of the shell, its patch and that SVM's `probability` of prostate."""

    name, share = "tissue probability", 0.7
    frame: ProbeAxes
    shell: Shell
    patches: Array
    probability: Array


@dataclass(frozen=True, eq=False)
class SurfaceStep(Step):
    """The surface at the end of level `number`, from 1, at which `driving` vertices searched."""

    name, share = "surface", 0.8
    frame: ProbeAxes
    number: int
    driving: int
    vertices: Array


@dataclass(frozen=True, eq=False)
class FrameStep(Step):
    """One more frame of a cine loop is done. `result` is that frame's own."""

    name, share = "frame", 0.5
    number: int
    result: Result


@dataclass(frozen=True, eq=False)
class ResultStep(Step):
    """The last step."""

    name, share = "result", 1.0
    result: Result
