"""One pass through the pipeline for the selected image, shown as it goes."""

from collections.abc import Generator, Iterator

import numpy as np

from napari_trusseg.gui.board import Board
from napari_trusseg.gui.drawings import (
    INITIAL,
    PROBE,
    Drawing,
    draw_iterations,
    draw_result,
    draw_step,
)
from napari_trusseg.gui.images import scan_of
from napari_trusseg.gui.outlines import contour_in
from napari_trusseg.gui.session import Session
from napari_trusseg.pipeline import steps
from napari_trusseg.probe.detection import side_facing_echo
from napari_trusseg.probe.geometry import Probe
from napari_trusseg.progress import Progress
from napari_trusseg.scan import Scan
from napari_trusseg.shapes.contour import Contour
from napari_trusseg.stages import IterationStep, ResultStep, Step

Kinds = tuple[type[Step], ...]


class Run:
    """Takes the user's probe, and with `use_start` their initial contour, where they moved them."""

    def __init__(self, session: Session, use_start: bool = True) -> None:
        self.board = session.board()
        self.scan, self.model = scan_of(self.board.image), session.model
        circle = _moved(self.board, PROBE)
        probe = None if circle is None else _probe_in(circle, self.scan)
        drawn = _moved(self.board, INITIAL) if use_start else None
        start = None if drawn is None else drawn.vertices

        self.seen: list[Step] = []
        self.resumable = True
        self._users_own = {role for role, given in ((PROBE, circle), (INITIAL, drawn)) if given}
        self._steps = steps(self.scan, self.model, probe=probe, start=start)
        self._inputs = (
            self.board,
            id(self.board.image.data),
            self.scan.spacing,
            self.model.fingerprint,
            probe,
            None if start is None else start.tobytes(),
        )

    def stands_for(self, other: "Run") -> bool:
        """Tell whether going on with this run gives what starting `other` would."""
        return self.resumable and self._inputs == other._inputs

    def advance(
        self, shown: Kinds, until: Kinds
    ) -> Generator[Progress | Step | Drawing, None, Step]:
        """Yield each step of a `shown` kind with its drawings, and return at one of `until`."""
        self.resumable = False  # and so it stays, if this is cancelled
        for step in self._steps:
            self.seen.append(step)
            yield Progress(f"Working on: {step.name}", step.share)
            stop = isinstance(step, (*until, ResultStep))
            if isinstance(step, shown):
                yield step
                yield from (
                    d for d in self._draw(step, shown, stop) if d.role not in self._users_own
                )
            if stop:
                break
        self.resumable = not isinstance(self.seen[-1], ResultStep)
        return self.seen[-1]

    def show(self, item: object, spotlight: bool = False) -> None:
        """Put anything drawable that `advance` yielded into the viewer."""
        if isinstance(item, Drawing):
            self.board.show(item, spotlight)

    def _draw(self, step: Step, shown: Kinds, stop: bool) -> Iterator[Drawing]:
        iterations = [each for each in self.seen if isinstance(each, IterationStep)]
        if stop and iterations and IterationStep in shown:  # redrawing each one would be slow
            yield from draw_iterations(iterations, self.scan)
        yield from (
            draw_result(step.result) if isinstance(step, ResultStep) else draw_step(step, self.scan)
        )


def _moved(board: Board, role: str) -> Contour | None:
    layer = board.layer(role)
    return (
        contour_in(layer, board.image)
        if layer is not None and board.is_edited(role) and layer.nshapes
        else None
    )


def _probe_in(circle: Contour, scan: Scan) -> Probe:
    centre = circle.vertices.mean(axis=0)
    radius = np.hypot(*((circle.vertices - centre) * scan.aspect).T).mean()
    return Probe((centre[0], centre[1]), float(radius), side_facing_echo(scan.pixels, centre))
