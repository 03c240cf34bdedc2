"""What a method is asked, what it answers, and how a trained one is learned and kept."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar

from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.deform.search import Evidence
from napari_trusseg.errors import TrussegError
from napari_trusseg.methods.examples import Example
from napari_trusseg.methods.poses import PoseModel
from napari_trusseg.methods.steps import Stage, Step
from napari_trusseg.numerics.arrays import Array, IndexPoints, MmPoints
from napari_trusseg.probe.finder import Finder
from napari_trusseg.probe.frame import Ball, Workspace
from napari_trusseg.progress import Work
from napari_trusseg.settings import Settings

M = TypeVar("M")


@dataclass(frozen=True, eq=False)
class Request:
    """What a method is given.

    Attributes
    ----------
    scan : Scan
        A frame or a volume. A cine loop comes one frame at a time.
    frame : Workspace
        The same in the probe frame.
    poses : PoseModel
        The shapes and poses that a gland has there.
    settings : Settings
    start : (n, ndim) array or None
        The user's initial outline.
    gland : Ball
        Roughly where the gland is in the probe frame, as the finder or the user says.
    """

    scan: Scan
    frame: Workspace
    poses: PoseModel
    settings: Settings
    start: IndexPoints | None
    gland: Ball


@dataclass(frozen=True, eq=False)
class Fit:
    """What a method found.

    Attributes
    ----------
    evidence : Evidence
        What the image says of the boundary. Pins make the outline search it again.
    history : tuple of (n, ndim) arrays
        The initial outline, and then the outline after each iteration.
    """

    evidence: Evidence
    history: tuple[MmPoints, ...]


class Method(Protocol):
    """A way from a scan in the probe frame to an outline.

    The pipeline finds the probe before it, and adds the edits and the verdict after it. A method
    that is not a `TrainedMethod` is made with no arguments, once, when it is first used.

    Attributes
    ----------
    name : str
        What ``method=`` and ``--method`` call it.
    kinds : tuple of str
        Which of ``"frame"`` and ``"volume"`` it takes. One for frames follows cine loops too.
    family : str
        A user who chose one method of a family gets another of it for other kinds of scan.
    settings_groups : mapping
        The group of `Settings` that it reads in each stage.
    """

    name: ClassVar[str]
    kinds: ClassVar[tuple[str, ...]]
    family: ClassVar[str]
    settings_groups: ClassVar[Mapping[Stage, str]]

    def steps(self, request: Request) -> Generator[Step, None, Fit]:
        """Yield each step as it is done, and return what was found.

        Parameters
        ----------
        request : Request
            Has the `scan`, its probe `frame`, the usual `poses`, the `settings` and any `start`.

        Yields
        ------
        Step

        Returns
        -------
        Fit
            The outline after each iteration, and the evidence that pins make it search again.
        """


@dataclass(frozen=True, eq=False)
class TrainingSet(Generic[M]):
    """What a method learns from.

    Attributes
    ----------
    examples : sequence of Example
        Cases of one kind, in the probe frame.
    poses : PoseModel
        Their shapes and poses.
    settings : Settings
    finder : Finder
        The one that placed them there.
    base : TrainedMethod or None
        What it had learned in the model that is being adapted.
    built_in : TrainedMethod or None
        What it has learned in the built-in model.
    """

    examples: Sequence[Example]
    poses: PoseModel
    settings: Settings
    finder: Finder
    base: M | None = None
    built_in: M | None = None


@dataclass(frozen=True, eq=False)
class Stored:
    """A trained method as a model file holds it: named `arrays`, and a `description` in JSON."""

    arrays: Mapping[str, Array]
    description: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class TrainedMethod(ABC):
    """A method that learns from cases, and is kept in a model with the `poses` of those cases.

    Attributes
    ----------
    adapts : bool
        Whether it can go on from what it learned before.
    takes_sagittal : bool
        Whether it takes sagittal frames as well as transverse ones.
    """

    name: ClassVar[str]
    kinds: ClassVar[tuple[str, ...]]
    family: ClassVar[str] = ""
    settings_groups: ClassVar[Mapping[Stage, str]] = {}
    adapts: ClassVar[bool] = False
    takes_sagittal: ClassVar[bool] = False

    poses: PoseModel

    @classmethod
    def why_not_trained(cls, settings: Settings) -> str:
        """Say why these settings leave the method out of training, if they do."""
        return ""

    @classmethod
    @abstractmethod
    def learn(cls, training: TrainingSet[Self]) -> Work[Self]:
        """Learn from cases of one kind."""

    @abstractmethod
    def steps(self, request: Request) -> Generator[Step, None, Fit]:
        """Yield each step as it is done, and return what was found."""

    @abstractmethod
    def to_stored(self) -> Stored:
        """Name all that it has learned but its poses. These names are the file format."""

    @classmethod
    @abstractmethod
    def from_stored(cls, poses: PoseModel, stored: Stored) -> Self:
        """Undo `to_stored`."""

    @abstractmethod
    def is_valid(self, settings: Settings) -> bool:
        """Tell whether its arrays fit each other and the settings. Kernels check no bounds."""

    @property
    def templates(self) -> Array | None:
        """The boundary patterns that it matches, for the user to look at, if it has any."""
        return None


def unit_of(kind: Kind) -> Kind:
    """Return what a method is given of a scan of this kind: a volume, or one frame."""
    return Kind.FRAME if kind is Kind.CINE else kind


@contextmanager
def blaming(method: str) -> Iterator[None]:
    """Say that an error came from another package's method, and not from the scan or from us."""
    try:
        yield
    except TrussegError:
        raise
    except Exception as error:  # named by its type alone, as its words may quote a DICOM header
        raise TrussegError(
            f"The method {method} failed with {type(error).__name__}. To see why, call "
            "napari_trusseg.segment with it in Python."
        ) from error
