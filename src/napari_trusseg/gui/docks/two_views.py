"""The Two views dock: the clinic's volume, from a transverse and a sagittal frame."""

from collections.abc import Generator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar
from weakref import WeakSet

from napari.layers import Image
from qtpy.QtWidgets import QComboBox, QGridLayout, QLabel, QSizePolicy

from napari_trusseg.cohort.two_views import file_two_views, free_stem
from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.controls.fields import LengthBox
from napari_trusseg.gui.controls.labels import Message
from napari_trusseg.gui.images.scans import layer_geometry
from napari_trusseg.gui.session.corrections import Corrections
from napari_trusseg.gui.session.desk import Page, Tool
from napari_trusseg.gui.session.runs import Run
from napari_trusseg.gui.widgets.calibration import with_pixel_height
from napari_trusseg.gui.widgets.dock import Dock, row_of
from napari_trusseg.gui.widgets.export_dialog import ExportDialog, Order
from napari_trusseg.gui.widgets.psa_field import PsaField
from napari_trusseg.gui.widgets.readout import Readout
from napari_trusseg.gui.widgets.tool_row import tool_row, undo_buttons
from napari_trusseg.pipeline.pairing import in_order, split_screen
from napari_trusseg.probe.geometry import ScanPlane
from napari_trusseg.progress import Progress, Work
from napari_trusseg.results.two_views import TwoViews

_SPLIT = "the same: a split screen"
_HINT = "Open a transverse and a sagittal frame, or one split screen, and press Measure."


class TwoViewsDock(Dock):
    """Measures two of the open frames. The first of its `frames` is then the transverse one."""

    CALIBRATES: ClassVar = False
    SEGMENTS: ClassVar = False
    PAGE: ClassVar = None

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self._listed: list[Image] = []
        self._measured: WeakSet[Image] = WeakSet()
        """Frames that belong to a pair already, so that no later frame is paired with them."""
        self.frames = [QComboBox(toolTip="Either may be the transverse one.") for _ in range(2)]
        self.pixel_sizes = [LengthBox("This frame's pixel size.") for _ in range(2)]
        grid = QGridLayout()
        grid.addWidget(QLabel("Frames"), 0, 0)
        grid.addWidget(QLabel("Pixel size"), 0, 1)
        grid.setColumnStretch(0, 1)
        for number, (frame, size) in enumerate(zip(self.frames, self.pixel_sizes, strict=True)):
            frame.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            frame.activated.connect(self._choose)
            size.valueChanged.connect(partial(self._calibrate, number))
            self.require(size, partial(self._has_frame, number))
            grid.addWidget(frame, number + 1, 0)
            grid.addWidget(size, number + 1, 1)
        self.readout = Readout(lines=6)
        self.formulas = Message(lines=2)
        self.psa = PsaField(self, self._transverse)

        measure = "Measure", "Outline both frames, and place the three calipers.", self.measure
        swap = "Swap planes", "Take each frame for the other plane.", self._swap
        exporting = "Export...", "Write the masks, a report and a row of results.csv.", self._ask
        self.body.addLayout(grid)
        self.body.addWidget(self.button(measure, partial(self._has_frame, 0), is_main=True))
        self.body.addWidget(self.readout)
        self.body.addWidget(self.formulas)
        self.body.addLayout(row_of(QLabel("PSA"), self.psa))
        self.body.addLayout(tool_row(self))
        self.body.addLayout(row_of(*undo_buttons(self), self.button(swap, self._transverse)))
        self.body.addSpacing(8)
        self.body.addWidget(self.button(exporting, self._has_volume))
        self.session.changed.connect(self._list_frames)
        self._list_frames()
        self.follow(self._show)

    def views(self) -> TwoViews:
        """Return the two frames' results as they are now."""
        if self.session.desk.pair is None:
            raise TrussegError(_HINT)
        across, along = (work.last_document for work in self.session.desk.pair)
        if not (across.fitting_result and along.fitting_result):
            raise TrussegError("A frame has changed since it was outlined. Press Measure.")
        return TwoViews(across.result, along.result, across.details)

    def measure(self) -> None:
        """Tell the two frames apart, or part a split screen, and then outline each."""
        session = self.session
        images = [image for image in map(self._chosen, range(2)) if image is not None]
        works = list(dict.fromkeys(session.corrections(session.board(each)) for each in images))
        for work in works:
            if work.offer:  # or the volume would silently lack that frame's corrections
                session.select(work.board)
                session.desk.show_scan()
                raise TrussegError(
                    f"You worked on {work.board.image.name} before. Press Resume or Start afresh "
                    "above it, and then Measure."
                )
        scans = [work.document.scan for work in works]
        model = session.choice.model
        self._measured.update(images)
        if [work.document.plane for work in works] == list(ScanPlane):
            self._outline(*works)
            return

        def sorting() -> Work[tuple[Scan, Scan]]:
            yield Progress("Finding the two planes", 0.1)
            if len(scans) == 1:
                return split_screen(scans[0], model)
            return in_order(scans[0], scans[1], model)

        def finish(ordered: tuple[Scan, Scan]) -> None:
            if len(scans) == 2:
                self._outline(*(works[scans.index(scan)] for scan in ordered))
                return
            named = (
                replace(s, name=f"{s.name} {p}") for s, p in zip(ordered, ScanPlane, strict=True)
            )
            self._outline(*(session.corrections(session.open(scan)) for scan in named))

        self.job.start(sorting(), finish)

    def come_to_front(self) -> None:
        """Show the two frames, once there are two."""
        if self.session.desk.pair:
            self.session.desk.show(Page.TWO_VIEWS)

    def turn_to_scan(self) -> None:
        """Leave the message, since a click in either frame turns to that."""

    def _outline(self, transverse: Corrections, sagittal: Corrections) -> None:
        desk = self.session.desk
        runs = []
        for work, plane in zip((transverse, sagittal), ScanPlane, strict=True):
            work.document.plane = plane
            self._measured.add(work.board.image)
            runs.append(Run(self.session, work))

        def outlining() -> Generator[object, None, None]:
            for run in runs:
                for item in run.advance():
                    yield item if isinstance(item, Progress) else partial(run.show, item)

        def finish(_: None) -> None:
            self.job.say("Drag a caliper's end to move it. Right-click the end to put it back.")

        desk.pair = transverse, sagittal
        self._list_frames()
        desk.show(Page.TWO_VIEWS)
        desk.take(Tool.LOOK)
        self.job.start(outlining(), finish, show=lambda show: show())

    def _swap(self) -> None:
        assert self.session.desk.pair
        transverse, sagittal = self.session.desk.pair
        psa = transverse.document.details.psa
        sagittal.use_details(replace(sagittal.document.details, psa=psa))
        self._outline(sagittal, transverse)

    def _transverse(self) -> Corrections | None:
        pair = self.session.desk.pair
        return pair[0] if pair else None

    def _has_frame(self, number: int) -> bool:
        return self._chosen(number) is not None

    def _has_volume(self) -> bool:
        try:
            return bool(self.views().measures.ellipsoid_ml)
        except TrussegError:
            return False

    def _chosen(self, number: int) -> Image | None:
        place = self.frames[number].currentIndex()
        return self._listed[place] if 0 <= place < len(self._listed) else None

    def _list_frames(self) -> None:
        """Offer the open frames. By default they are the pair, or else the last two new ones."""
        frames = [image for image in self.session.scans if layer_geometry(image).kind is Kind.FRAME]
        pair = self.session.desk.pair
        if pair and not set(frames) - set(self._listed) - {work.board.image for work in pair}:
            chosen = [work.board.image for work in pair]
        elif frames == self._listed:
            chosen = [self._chosen(number) for number in range(2)]
        else:
            new = [image for image in frames if image not in self._measured]
            chosen = [*new[-2:], None, None]
            self._part()
        self._listed = frames
        for box, image, more in zip(self.frames, chosen, ([], [_SPLIT]), strict=False):
            box.clear()
            box.addItems([image.name for image in frames] + more)
            box.setCurrentIndex(frames.index(image) if image in frames else len(frames))
        self._show_sizes()

    def _choose(self) -> None:
        self._part()
        self._show_sizes()

    def _part(self) -> None:
        """Stop showing a volume of other frames than those that are chosen."""
        if self.session.desk.pair:
            self.session.desk.pair = None
            self.session.desk.changed.emit()

    def _show_sizes(self) -> None:
        for number, size in enumerate(self.pixel_sizes):
            image = self._chosen(number)
            size.show_value(0 if image is None else layer_geometry(image).pixel[0].mm or 0)
        self.suit_controls()

    def _calibrate(self, number: int, height: float) -> None:
        image = self._chosen(number)
        self.session.board(image).calibrate(with_pixel_height(layer_geometry(image), height))
        self.session.changed.emit()
        if self.session.desk.pair and not self.job.busy:
            self.attempt(self.measure)

    def _show(self) -> None:
        if self.job.busy or not self.is_in_front:
            return
        try:
            views = self.views()
        except TrussegError as error:
            self.readout.show_figure("", "", None, str(error))
            self.formulas.say("")
            return
        words = views.measures.in_words()
        diameters = [
            words[name].split()[0] for name in ("Width", "Height", "Length") if name in words
        ]
        detail = f"{' x '.join(diameters)} mm x π/6" if len(diameters) == 3 else ""
        others = [
            f"{name}: {words[name]}" for name in ("Bullet (π/4.8)", "PSA density") if name in words
        ]
        figure = words.get("Ellipsoid (π/6)", "No volume")
        self.readout.show_figure(figure, detail, views.status, views.message)
        self.formulas.say("\n".join(others))

    def _ask(self) -> None:
        assert self.session.desk.pair
        dialog = ExportDialog(self, self.session, list(self.session.desk.pair))
        dialog.ordered.connect(lambda order: self.attempt(partial(self._export, order)))
        dialog.open_beside(self)

    def _export(self, order: Order) -> None:
        assert self.session.desk.pair
        self.session.desk.pair[0].use_details(order.details)
        views = self.views()

        def exporting() -> Work[list[Path]]:
            yield Progress("Exporting", 0.3)
            return file_two_views(
                views, order.folder, order.formats, free_stem(views, order.folder)
            )

        def finish(files: list[Path]) -> None:
            names = [*(file.name for file in files), "results.csv"]
            self.job.say(f"Wrote in {order.folder}: {', '.join(names)}.")

        self.job.start(exporting(), finish, may_cancel=False)
