"""Make the manual's pictures from phantoms: ``python3 run.py pictures``."""

import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import napari
import numpy as np
from matplotlib.figure import Figure
from qtpy.QtCore import QSettings
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QPushButton

import napari_trusseg as ts
from napari_trusseg.cli import main
from napari_trusseg.gui.plugin.window import DOCKS, PLUGIN, set_up
from napari_trusseg.gui.session.desk import Tool
from napari_trusseg.phantom.samples import sample_frame, sample_volume

PICTURES = Path(__file__).parent / "pictures"
STAGES = {
    "learned": "field of view and probe, tissue probability, boundary map, starts, "
    "initial contour, strips, iterations, contour",
    "mrf": "field of view and probe, strips, NCC response, boundary map, initial contour, "
    "thresholded, MRF labels, search windows, iterations, contour",
    "texture": "field of view and probe, boundary map, initial contour, Gabor response, patches, "
    "tissue probability, level contour, contour",
}


class Stage:
    """A window of a laptop's size, with the docks."""

    def __init__(self) -> None:
        self.viewer = napari.Viewer()
        self.window = set_up(self.viewer, [])
        self.docks = {n: self.viewer.window.add_plugin_dock_widget(PLUGIN, n) for n in DOCKS}
        self.session = self.docks["Segment"][1].session
        self.viewer.window.set_geometry(0, 0, 1366, 768)
        QTest.qWait(500)

    def open(self, scan: ts.Scan, method: str = "learned") -> None:
        """Show one scan alone."""
        self.viewer.layers.clear()
        QTest.qWait(300)
        self.session.open(scan)
        self.session.desk.take(Tool.LOOK)
        self.session.use_method(method)
        self.viewer.reset_view()

    def press(self, name: str, label: str = "") -> None:
        """Bring a dock to the front, perhaps press a button, and wait for its work."""
        tab, dock = self.docks[name]
        tab.raise_()
        QTest.qWait(100)
        for button in dock.findChildren(QPushButton):
            if label and button.text() == label:
                button.click()
        while QTest.qWait(600) or dock.job.busy:
            pass

    def save(self, name: str) -> None:
        """Save the whole window."""
        self.window.grab().save(str(PICTURES / f"{name}.jpg"), quality=85)


def keep_settings_in(folder: str) -> None:
    """Leave the user's own settings and saved work alone."""
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, folder)


def tutorial(stage: Stage, scratch: Path) -> None:
    """Go through the tutorial's jobs."""
    stage.open((volume := sample_volume()).scan)
    stage.press("Segment", "Segment")
    stage.press("Segment", "Pin")
    work = stage.session.corrections()
    index = round(work.cursor[0])
    boundary = ts.Contour.from_mask(volume.mask[index]).corresponding(8).vertices[[1, 5]]
    work.change(lambda edits: replace(edits, pins=np.insert(boundary, 0, index, axis=1)))
    stage.press("Segment")
    stage.save("segment")
    length = np.ptp(np.argwhere(volume.mask)[:, 0])
    urethra = ts.Tube(
        work.cursor + np.array([[-0.45, -0.05, 0], [0, 0, 0], [0.45, -0.1, 0]]) * length
    )
    work.change_state(lambda state: replace(state, structures={"Urethra": urethra}))
    work.use_details(ts.Details(6.5, ts.Margins.parse("3"), ts.Sides("right", "last"), True))
    stage.press("Measure", "Rectal wall")
    stage.save("measure")

    stage.viewer.layers.clear()
    for plane in ("transverse", "sagittal"):
        stage.session.open(replace(ts.simulate(1, (384, 512), plane=plane).scan, name=plane))
    stage.press("Two views", "Measure")
    stage.save("two-views")

    cases = [ts.simulate(seed, (384, 512), difficulty=0.6) for seed in range(8)]
    ts.write_cases(scratch / "cases", cases)
    with suppress(SystemExit):
        main(["segment", str(scratch / "cases" / "images"), "--out", str(scratch / "results")])
    stage.viewer.layers.clear()
    stage.docks["Review"][1].open(scratch / "results")
    stage.press("Review")
    stage.save("review")
    for case in cases[:5]:
        stage.session.add_case(case)
    stage.open(cases[5].scan)
    stage.press("Training", "Polygon")
    stage.session.board().layer("drawn polygon").add_polygons(
        [ts.Contour.from_mask(cases[5].mask).corresponding(20).vertices]
    )
    stage.press("Training", "Add outline")
    stage.save("training")


def stages(stage: Stage, method: str, name: str) -> None:
    """Show each of a method's stages alone, side by side."""
    stage.open((sample_volume() if method == "texture" else sample_frame()).scan, method)
    stage.press("Pose", "Run")
    stage.press("Deformation", "Run")
    board, titles = stage.session.board(), STAGES[method].split(", ")
    across = len(titles) // 2
    figure = Figure(figsize=(2.6 * across, 4.6), layout="constrained")
    for axes, title in zip(figure.subplots(2, across).flat, titles, strict=True):
        for role in board.roles:
            board.layer(role).visible = role in title.split(" and ")
        pixels = stage.viewer.export_figure(flash=False)
        rows, columns = np.multiply(pixels.shape[:2], 0 if method == "texture" else 0.17).astype(
            int
        )
        axes.imshow(pixels[rows : len(pixels) - rows // 2, columns : pixels.shape[1] - columns])
        axes.set_title(title, size=10)
        axes.set_axis_off()
    figure.savefig(PICTURES / f"{name}.jpg", dpi=110, pil_kwargs={"quality": 85})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        keep_settings_in(folder)
        window = Stage()
        tutorial(window, Path(folder))
        for each in STAGES:
            stages(window, each, each)
        window.session.use_model(ts.train(map(ts.simulate, range(1, 21)), ts.PUBLISHED))
        stages(window, "mrf", "mrf-as-published")
        window.viewer.close()
