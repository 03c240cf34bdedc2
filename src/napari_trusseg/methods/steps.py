"""The steps that every method has. Each carries what it computed, and says how it looks.

Points and images are in the probe frame unless a step says otherwise. `frame.to_scan` converts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import ClassVar

from napari_trusseg import colours
from napari_trusseg.methods import figures
from napari_trusseg.methods.figures import Figure
from napari_trusseg.numerics.arrays import MmPoints
from napari_trusseg.pose.boundary_map import BoundaryMap
from napari_trusseg.probe.frame import Workspace
from napari_trusseg.probe.view import View
from napari_trusseg.shapes.alignment import Pose

_WINDOWS_SHOWN = 20  # about as many as Vafaie's figures have
_SEARCH = "search"


class Stage(Enum):
    """The parts of the work. Each has a dock, for its steps and its settings."""

    TRAINING = auto()
    POSE = auto()
    DEFORMATION = auto()


@dataclass(frozen=True, eq=False)
class Step:
    """One step of a segmentation, as `steps` yields it.

    Attributes
    ----------
    name : str
    share : float
        Roughly how much of the work is done by its end, from 0 to 1.
    stage : Stage
    """

    name: ClassVar[str]
    share: ClassVar[float]
    stage: ClassVar[Stage] = Stage.DEFORMATION


@dataclass(frozen=True, eq=False)
class MethodStep(Step):
    """A step in a probe `frame`, which describes its own figures.

    Attributes
    ----------
    is_repeated : bool
        Whether many come in a row, so that only the last is worth drawing.
    choices : tuple of str
        What the user may pick for it to show. The first is the default.
    """

    is_repeated: ClassVar[bool] = False
    choices: ClassVar[tuple[str, ...]] = ()
    frame: Workspace

    @property
    def outline(self) -> MmPoints | None:
        """The outline after this step, if it has ``vertices``."""
        return getattr(self, "vertices", None)

    def figures(self, so_far: Sequence[Step], choice: int) -> Iterator[Figure]:
        """Yield what to show, given the steps up to this one and the index of the user's choice."""
        yield from ()

    def title(self, count: int) -> str:
        """Say what is showing, when this is step number `count` of its type."""
        return f"{self.name} {count}" if self.is_repeated else self.name


@dataclass(frozen=True, eq=False)
class ProbeStep(MethodStep):
    """The probe and the field of view, in the scan's coordinates, and the resampled scan."""

    name = "probe"
    share = 0.2
    stage = Stage.POSE
    view: View

    def figures(self, so_far: Sequence[Step], choice: int) -> Iterator[Figure]:
        """Show the probe and the fan."""
        yield figures.ProbeView(self.view)


@dataclass(frozen=True, eq=False)
class BoundaryStep(MethodStep):
    """The evidence for each sector's boundary."""

    name = "boundary map"
    share = 0.4
    stage = Stage.POSE
    boundary_map: BoundaryMap

    def figures(self, so_far: Sequence[Step], choice: int) -> Iterator[Figure]:
        """Show the strongest evidence of any sector."""
        yield figures.Heat(self.name, self.boundary_map.strongest)


@dataclass(frozen=True, eq=False)
class PoseStep(MethodStep):
    """The initial outline, and the pose of the mean shape that it has. It ends the pose stage."""

    name = "pose"
    share = 0.5
    stage = Stage.POSE
    pose: Pose
    vertices: MmPoints

    def figures(self, so_far: Sequence[Step], choice: int) -> Iterator[Figure]:
        """Show the initial outline."""
        yield figures.Outline(figures.INITIAL, self.vertices, colours.INITIAL)


def search_figures(windows: MmPoints, outlines: Sequence[MmPoints]) -> Iterator[Figure]:
    """Show some of the `windows` of the last search, and the outline after each so far."""
    shown = windows[:: max(len(windows) // _WINDOWS_SHOWN, 1)]
    yield figures.Guides("search windows", shown, colours.GUIDES, _SEARCH, figures.THIN)
    yield figures.Iterations(outlines, _SEARCH)
