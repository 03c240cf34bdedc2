"""One pass through the pipeline for the selected image, shown as it goes."""

from collections.abc import Callable, Generator, Iterator

from napari_trusseg.data.geometry import Kind
from napari_trusseg.gui.images.scans import scan_of
from napari_trusseg.gui.layers.drawings import PROBE, Drawing
from napari_trusseg.gui.layers.step_drawings import draw_step
from napari_trusseg.gui.session.corrections import Corrections
from napari_trusseg.gui.session.guidance import moved_probe, moved_start
from napari_trusseg.gui.session.session import Session
from napari_trusseg.methods.figures import INITIAL, Chart
from napari_trusseg.methods.steps import MethodStep, Step
from napari_trusseg.pipeline.segmentation import steps
from napari_trusseg.pipeline.steps import FrameStep, ResultStep
from napari_trusseg.progress import Progress
from napari_trusseg.results.result import Result

Test = Callable[[Step], bool]
Shown = Progress | Drawing | Chart | Step
"""What a run gives a dock: its progress, the figures of a step, and then that step."""


def never(step: Step) -> bool:
    """Pass no step."""
    return False


class Run:
    """Takes the user's plane, box and probe, and with `use_start` their initial outline.

    By default it works on the selected scan.

    Attributes
    ----------
    seen : list of Step
        The steps so far.
    choice : int
        Which of a step's `choices` is drawn.
    result : Result or None
        With the user's edits, once it has been shown.
    """

    def __init__(
        self, session: Session, work: Corrections | None = None, use_start: bool = True
    ) -> None:
        self._session = session
        self._corrections = work or session.corrections()
        self._model = session.choice.model
        self.board = self._corrections.board
        self.scan = scan_of(self.board.image)
        self.seen: list[Step] = []
        self.choice = 0
        self.result: Result | None = None

        method = session.choice.method_for(self.scan.kind)
        probe = moved_probe(self.board, self.scan)
        start = moved_start(self.board, self.scan) if use_start else None
        guides = {PROBE: probe, INITIAL: start}
        self._users_own = {role for role, guide in guides.items() if guide is not None}
        plane = None if self.scan.kind is Kind.VOLUME else self._corrections.document.plane
        box = self._corrections.document.box
        self._steps = steps(self.scan, self._model, method, probe, None, start, plane, box)
        self._is_resumable = True
        drawn = [None if points is None else points.tobytes() for points in (start, box)]
        self._inputs = (self.board, self.scan, self._model.fingerprint, method, probe, plane, drawn)

    def stands_for(self, other: "Run") -> bool:
        """Tell whether going on with this run gives what starting `other` would."""
        return self._is_resumable and self._inputs == other._inputs

    def advance(
        self, is_shown: Test = never, is_last: Test = never
    ) -> Generator[Shown, None, Step]:
        """Work until a step `is_last`, or to the result, and yield all that there is to show.

        Of a row of repeated steps only the last is drawn, since drawing is slower than they are.
        """
        self._is_resumable = False  # and so it stays, if this is cancelled
        repeated: MethodStep | None = None
        for step in self._steps:
            if isinstance(step, FrameStep):
                yield Progress(f"Frame {step.number + 1}", step.number / len(self.scan.pixels))
                continue
            if repeated and type(step) is not type(repeated):
                yield from self.draw(repeated)
            repeated = None
            self.seen.append(step)
            yield Progress(f"Working on: {step.name}", step.share)

            if isinstance(step, MethodStep) and is_shown(step):
                if step.is_repeated and not is_last(step):
                    repeated = step
                else:
                    yield from self.draw(step)
            yield step
            if is_last(step):
                break
        self._is_resumable = not isinstance(self.seen[-1], ResultStep)
        return self.seen[-1]

    def draw(self, step: MethodStep) -> Iterator[Drawing | Chart]:
        """Draw one step, but leave the layers that the user moved as they are."""
        for drawing in draw_step(step, self.seen, self.choice, self.scan):
            if isinstance(drawing, Chart) or drawing.role not in self._users_own:
                yield drawing

    def show(self, item: object, spotlight: bool = False) -> None:
        """Put any layer or result that `advance` yielded into the viewer."""
        if isinstance(item, Drawing):
            self.board.show(item, spotlight)
        elif isinstance(item, ResultStep):
            self.result = self._corrections.take(item.result, self._model)
        if self._session.image is not self.board.image:
            self._session.hide_others()
