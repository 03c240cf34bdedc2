"""One pass through the pipeline for the selected image, shown as it goes."""

from collections.abc import Generator, Iterator

import numpy as np
from napari.layers import Layer

from napari_trusseg.data.geometry import Kind
from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.images.scans import convert, scan_of
from napari_trusseg.gui.layers import frame_drawings, volume_drawings
from napari_trusseg.gui.layers.drawings import INITIAL, PROBE, Drawing
from napari_trusseg.gui.layers.outlines import polygons_in
from napari_trusseg.gui.session.session import Session
from napari_trusseg.methods.steps import FrameStep, IterationStep, ResultStep, SearchStep, Step
from napari_trusseg.methods.texture.gabor import FEATURE_NAMES
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.pipeline.segmentation import steps
from napari_trusseg.probe.detection import side_facing_echo
from napari_trusseg.probe.geometry import Probe
from napari_trusseg.progress import Progress
from napari_trusseg.results.result import Result

Kinds = tuple[type[Step], ...]


class Run:
    """Takes the user's probe, and with `use_start` their initial outline, where they moved them."""

    def __init__(self, session: Session, use_start: bool = True) -> None:
        self._session, self.board = session, session.board()
        self.scan, self.model = scan_of(self.board.image), session.model
        self.feature, self._corrections = FEATURE_NAMES[1], session.corrections()
        self.result: Result | None = None
        session.used_models[self.model.fingerprint] = self.model
        probe = self._moved_probe()
        start = self._moved_start() if use_start else None

        self.seen: list[Step] = []
        self.resumable = True
        self._users_own = {
            role for role, own in ((PROBE, probe), (INITIAL, start)) if own is not None
        }
        self._steps = steps(self.scan, self.model, session.method, probe, start=start)
        self._inputs = (
            self.board,
            self.scan,
            self.model.fingerprint,
            session.method,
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
            if isinstance(step, FrameStep):
                yield Progress(f"Frame {step.number + 1}", step.number / len(self.scan.pixels))
                continue
            if isinstance(step, ResultStep):
                self.result = step.result
            self.seen.append(step)
            yield Progress(f"Working on: {step.name}", step.share)
            stop = isinstance(step, (*until, ResultStep))
            if isinstance(step, shown):
                if stop and IterationStep in shown:  # redrawing at each iteration would be slow
                    yield from self._draw_iterations()
                yield step
                yield from (each for each in self.draw(step) if each.role not in self._users_own)
            if stop:
                break
        self.resumable = not isinstance(self.seen[-1], ResultStep)
        return self.seen[-1]

    def draw(self, step: Step) -> Iterator[Drawing]:
        """Draw one step. The result is drawn once it has the user's edits."""
        if self.scan.kind is Kind.FRAME:
            return frame_drawings.draw_step(step, self.scan)
        return volume_drawings.draw_step(step, self.scan, self.feature)

    def show(self, item: object, spotlight: bool = False) -> None:
        """Put anything drawable that `advance` yielded into the viewer."""
        if isinstance(item, Drawing):
            self.board.show(item, spotlight)
        elif isinstance(item, ResultStep):
            self.result = self._corrections.take(item.result)
        if self._session.image is not self.board.image:
            self._session.hide_others()

    def _draw_iterations(self) -> Iterator[Drawing]:
        iterations = [step for step in self.seen if isinstance(step, IterationStep | SearchStep)]
        if iterations and self.scan.kind is Kind.FRAME:
            yield from frame_drawings.draw_iterations(iterations, self.scan)

    def _moved(self, role: str) -> Layer | None:
        layer = self.board.layer(role)
        edited = (
            self.scan.kind is not Kind.CINE and layer is not None and self.board.is_edited(role)
        )
        return layer if edited and layer is not None and len(layer.data) else None

    def _moved_start(self) -> Array | None:
        if (layer := self._moved(INITIAL)) is None:
            return None
        vertices, image = self.board.drawing(INITIAL).vertices, self.board.image
        if vertices is None:
            return polygons_in(layer, image)[0]
        if not np.array_equal(layer.data, self.board.drawing(INITIAL).data):
            raise TrussegError(
                f"{layer.name}: A surface cannot start from painting. Undo it or run the pose "
                "again, and move the layer with the transform tool."
            )
        return convert(vertices, layer, image)

    def _moved_probe(self) -> Probe | None:
        """Read a frame's circle, or a volume's point and its size."""
        if (layer := self._moved(PROBE)) is None:
            return None
        pixels, axis = self.scan.pixels, 0
        if self.scan.kind is Kind.FRAME:
            (circle,) = polygons_in(layer, self.board.image)
            centre = circle.mean(axis=0)
            radius = np.hypot(*((circle - centre) * self.scan.aspect).T).mean()
        else:
            axis, radius = self.board.drawing(PROBE).slice_axis, layer.size[-1] / 2
            centre = np.delete(convert(layer.data[-1], layer, self.board.image), axis)
            pixels = pixels.take(pixels.shape[axis] // 2, axis)
        return Probe((centre[0], centre[1]), float(radius), side_facing_echo(pixels, centre), axis)
