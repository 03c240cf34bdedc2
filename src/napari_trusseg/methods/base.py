"""What the methods share: the shape, pose and patterns that they learn, and what they are asked."""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.arrays import Array, Mask
from napari_trusseg.cases import Case
from napari_trusseg.errors import TrussegError
from napari_trusseg.pose.boundary_map import BoundaryMap
from napari_trusseg.pose.patterns import Patterns
from napari_trusseg.pose.search import PosePrior, search_pose
from napari_trusseg.probe.frame import ProbeAxes
from napari_trusseg.probe.geometry import Probe
from napari_trusseg.probe.view import Scale, View
from napari_trusseg.scan import Scan
from napari_trusseg.settings import Settings
from napari_trusseg.shapes.alignment import fit_pose
from napari_trusseg.shapes.distribution import ShapeModel
from napari_trusseg.stages import PoseStep
from napari_trusseg.verdict import Verdict


@dataclass(frozen=True, eq=False)
class Request:
    """A scan to segment, and what the user said about it, in its index coordinates."""

    scan: Scan
    settings: Settings
    probe: Probe | None
    pins: Array
    start: Array | None


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a method found. `history` is the outline at each stage, in index coordinates."""

    mask: Mask
    history: tuple[Array, ...]
    view: View
    verdict: Verdict


@dataclass(frozen=True, eq=False)
class PoseModel:
    """All that it takes to place the mean shape."""

    scale: Scale
    shapes: ShapeModel
    pose_prior: PosePrior
    patterns: Patterns

    def place(
        self, frame: ProbeAxes, evidence: BoundaryMap, settings: Settings, given: Array | None
    ) -> PoseStep:
        """Search for the pose, unless corresponding vertices are `given` to start from."""
        if given is None:
            pose = search_pose(evidence, self.shapes.mean, self.pose_prior, settings.pose)
            return PoseStep(frame, pose, pose.apply(self.shapes.mean))
        if (evidence.at(np.arange(len(given)), given) == evidence.planes[0].flat[0]).all():
            raise TrussegError("The initial outline lies outside the view. Move it onto the gland.")
        return PoseStep(frame, fit_pose(self.shapes.mean, given), given)

    def _has_sizes(self, outline: tuple[int, int], patterns: tuple[int, ...]) -> bool:
        count = outline[1] + 3
        return (
            self.shapes.mean.shape == self.shapes.modes.shape[1:] == outline
            and self.pose_prior.mean.shape * 2 == self.pose_prior.covariance.shape == (count, count)
            and self.patterns.templates.shape == self.patterns.matched.shape == patterns
            and self.patterns.gains.shape == self.patterns.offsets.shape == patterns[:1]
        )


def require_in_view(vertices: Array, seen: Mask, view: View) -> None:
    """Refuse a training outline that cannot be a prostate in this view."""
    if vertices[:, -2].mean() <= 0 or seen.mean() < 0.5:
        raise TrussegError(
            f"The outline does not lie in the fan of the probe found at the {view.probe.side}. "
            "Check that the mask belongs to this image, and marks the gland and not the background."
        )


def name_of(case: Case, number: int) -> str:
    """Return what messages call the case at index `number`."""
    return case.name or f"case {number + 1}"
