"""What the two papers' methods share: they place the mean shape on a map of boundary patterns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from napari_trusseg.methods.protocol import Request, TrainedMethod
from napari_trusseg.methods.steps import PoseStep
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.pose.boundary_map import BoundaryMap
from napari_trusseg.pose.patterns import Patterns
from napari_trusseg.pose.search import search_pose

_PATTERN_ARRAYS = ("templates", "matched", "gains", "offsets")


@dataclass(frozen=True, eq=False)
class PatternMethod(TrainedMethod):
    """A method that has learned what the boundary looks like in each sector."""

    family: ClassVar[str] = "papers"

    patterns: Patterns

    @property
    def templates(self) -> Array:
        """The pattern of each sector."""
        return self.patterns.templates

    def place(self, request: Request, evidence: BoundaryMap) -> PoseStep:
        """Search for the pose, unless the user gave a start."""
        poses = self.poses
        if request.start is not None:
            return poses.given(request.frame, request.start)
        pose = search_pose(evidence, poses.shapes.mean, poses.pose_prior, request.settings.pose)
        return poses.placed(request.frame, pose)

    def pattern_arrays(self) -> dict[str, Array]:
        """Name the patterns' arrays as a model file does."""
        return {f"patterns/{name}": getattr(self.patterns, name) for name in _PATTERN_ARRAYS}

    @staticmethod
    def patterns_from(arrays: Mapping[str, Array]) -> Patterns:
        """Undo `pattern_arrays`."""
        return Patterns(**{name: arrays[f"patterns/{name}"] for name in _PATTERN_ARRAYS})

    def has_patterns(self, shape: tuple[int, ...]) -> bool:
        """Tell whether the patterns have this `shape`, whose first axis is the sector."""
        patterns = self.patterns
        return (
            patterns.templates.shape == shape
            and patterns.matched.shape == shape
            and patterns.gains.shape == shape[:1]
            and patterns.offsets.shape == shape[:1]
        )
