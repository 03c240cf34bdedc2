"""The Measure dock: sizes that follow every edit, margins, other structures, and the export."""

from functools import partial
from itertools import cycle
from typing import Any, ClassVar

from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QCheckBox, QComboBox, QFormLayout, QGridLayout, QVBoxLayout, QWidget

from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.images.scans import scan_of
from napari_trusseg.gui.layers.structures import structure_layer
from napari_trusseg.gui.session import preferences
from napari_trusseg.gui.session.final import final_findings
from napari_trusseg.gui.session.measure_layers import MeasureLayers
from napari_trusseg.gui.session.sketching import line_in, start_line
from napari_trusseg.gui.widgets.details_form import DetailsForm
from napari_trusseg.gui.widgets.dock import Dock
from napari_trusseg.gui.widgets.fold import Fold
from napari_trusseg.gui.widgets.job import plain_label
from napari_trusseg.gui.widgets.saving import export, ticked_formats
from napari_trusseg.measure.size import Measures, length_mm

_DIAMETERS = ("width", "height", "length")
_FORMATS = {
    "mask": ("Mask", "On the scan's own grid."),
    "html": ("Report", "One HTML page with the overlay and the measures."),
    "png": ("Overlay", "A picture of the outline over the scan."),
    "csv": ("Contours", "As CSV, in array indices and in mm."),
    "stl": ("STL", "A volume's surface, in mm."),
    "rtstruct": ("RTSTRUCT", "A DICOM structure set, with the margin and your structures."),
    "seg": ("DICOM SEG", "A DICOM segmentation, with the margin and your structures."),
}


class MeasureDock(Dock):
    """Measures the final mask. It adds its layers only once it can be seen."""

    SEGMENTS: ClassVar = False

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self._stale, self._turns = True, cycle(_DIAMETERS)
        self._layers = MeasureLayers.of(self.session)
        self.table, self.by_hand, self.details = plain_label(), plain_label(), DetailsForm(self)
        psa = QFormLayout()
        psa.addRow("PSA", self.details.psa)
        self.body.addWidget(self.table)
        self.body.addLayout(psa)
        self.body.addLayout(
            self.buttons(
                (
                    "Next caliper",
                    "Go to the slice of the width, height or length.",
                    self._next_caliper,
                ),
                ("Export...", "Write the ticked formats to a folder.", partial(export, self)),
            )
        )
        self.body.addLayout(self._format_boxes())
        self.body.addWidget(Fold("Patient's sides", self.details.sides))
        self.body.addWidget(Fold("Margins", self.details.margins))
        self.body.addWidget(Fold("Other structures", self._structures_page()))
        self.body.addWidget(Fold("Your own calipers", self._calipers_page()))
        self.session.changed.connect(self.details.load)
        self.session.touched.connect(self._outdate)

    def paintEvent(self, event: Any) -> None:  # noqa: N802
        """Catch up. A dock behind another's tab is never painted."""
        if self._stale:
            self._stale = False
            QTimer.singleShot(0, self.refresh)

    def refresh(self) -> None:
        """Measure, and draw."""
        self.details.load()
        self._read_own_calipers()
        try:
            findings = self._layers.update(self.session.board())
            words = findings.in_words()
        except TrussegError as error:
            self.table.setText(str(error))
            return
        self.table.setText("\n".join([_listed(words), findings.message]).strip())

    def turn_to_scan(self) -> None:
        """Take the measures away at once. They come back for this scan when the user pauses."""
        self.table.clear()
        if not self.job.busy:
            self.job.say("")

    def _outdate(self) -> None:
        self._stale = True
        self.update()

    def _format_boxes(self) -> QGridLayout:
        grid, self.formats = QGridLayout(), {}
        for number, (kind, (label, tip)) in enumerate(_FORMATS.items()):
            box = self.formats[kind] = QCheckBox(
                label, toolTip=tip, checked=kind in ticked_formats()
            )
            box.toggled.connect(self._remember_formats)
            grid.addWidget(box, *divmod(number, 2))
        return grid

    def _remember_formats(self) -> None:
        preferences.remember(
            "formats", " ".join(k for k, box in self.formats.items() if box.isChecked())
        )

    def _structures_page(self) -> QWidget:
        self.structure = QComboBox(editable=True, toolTip="The structure's name in DICOM exports.")
        self.structure.addItems(["Urethra", "Rectum", "Bladder"])
        row = self.buttons(("Draw", "Paint this structure, on a layer of its own.", self._draw))
        row.insertWidget(0, self.structure, stretch=1)
        (page := QWidget()).setLayout(row)
        return page

    def _draw(self) -> None:
        layer = structure_layer(self.session.board(), self.structure.currentText().strip())
        self.session.layers.selection.active, layer.mode = layer, "paint"
        self.job.say(
            "Paint it. In a volume, the slices between those that you paint are filled in."
        )

    def _calipers_page(self) -> QWidget:
        page = QVBoxLayout(holder := QWidget())
        planes = ("a transverse", "a transverse", "a sagittal")
        actions = (
            (name.capitalize(), f"Drag the {name} on {plane} frame.", partial(self._place, name))
            for name, plane in zip(_DIAMETERS, planes, strict=True)
        )
        page.addLayout(self.buttons(*actions))
        page.addWidget(self.by_hand)
        return holder

    def _place(self, name: str) -> None:
        if scan_of(self.session.board().image).spacing is None:
            raise TrussegError("Calipers need the pixel size. Type it, or press Ruler.")
        start_line(self.session, name, lambda _: self._outdate())
        for board in self.session.boards:  # or one patient's length could meet another's width
            if board is not self.session.board() and line_in(board, name) is not None:
                board.set_aside(name)
        self.job.say(f"Drag across the gland's {name}.")

    def _read_own_calipers(self) -> None:
        lines = {
            name: (board, ends)
            for board in self.session.boards
            for name in _DIAMETERS
            if (ends := line_in(board, name)) is not None
        }
        mm = {name: length_mm(ends, scan_of(board.image)) for name, (board, ends) in lines.items()}
        psa = next(filter(None, (self.session.details(b).psa for b, _ in lines.values())), None)
        frames = ", ".join(dict.fromkeys(board.image.name for board, _ in lines.values()))
        words = Measures.of_diameters(**mm).with_psa(psa).in_words()
        self.by_hand.setText(_listed(words | {"On": frames}) if words else "")

    def _next_caliper(self) -> None:
        result, image, dims = (
            final_findings(self.session).result,
            self.session.image,
            self.session.dims,
        )
        if not (result.calipers and result.view and image is not None):
            raise TrussegError(
                "There are no calipers, as the mask is empty or this is a cine loop."
            )
        name = next(name for name in self._turns if name in result.calipers)
        if image.ndim == 3:
            across = abs(result.calipers["width"][1] - result.calipers["width"][0]).argmax()
            axis = int(across) if name == "length" else result.view.probe.slice_axis
            place, axis = image.data_to_world(result.calipers[name][0])[axis], axis + dims.ndim - 3
            flat = [n for n in range(dims.ndim - 3, dims.ndim) if n != axis]
            dims.order = (*range(dims.ndim - 3), axis, *flat)
            dims.set_point(axis, place)
        self.job.say(f"Showing the {name}.")


def _listed(words: dict[str, str]) -> str:
    return "\n".join(f"{title}: {text}" for title, text in words.items())
