"""Make the README's animation from a phantom. ``python3 run.py pictures`` runs this too."""

import tempfile

import numpy as np
from make_pictures import PICTURES, Stage, keep_settings_in
from PIL import Image, ImageDraw, ImageFont
from qtpy.QtCore import QPoint, QPointF, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QPushButton, QWidget
from scipy.spatial import KDTree

import napari_trusseg as ts
from napari_trusseg.gui.views.workstation import Workstation
from napari_trusseg.numerics.arrays import IndexPoints, Mask
from napari_trusseg.shapes.regions import boundary_points

WIDTH = 960
CAPTION_HEIGHT = 40
RING_RADIUS = 18
RING_COLOUR = "#ff40ff"
COMMON_COLOURS, RARE_COLOURS = 64, 190  # by the common ones alone, thin outlines would turn grey
CLICK_MS = 900
LOOK_MS = 1700
PINS = 2
TRANSVERSE, SAGITTAL = 0, 1  # the panes


class Film:
    """Works the window, and takes a picture before and after each click."""

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.panes = stage.window.findChild(Workstation).planes.panes
        self.caption = ""
        self._pictures: list[Image.Image] = []
        self._durations: list[int] = []

    def shoot(self, milliseconds: int = LOOK_MS, ring: QPoint | None = None) -> None:
        """Add the window as it is, with the caption, and a `ring` round a place in it."""
        window = Image.fromqpixmap(self.stage.window.grab()).convert("RGB")
        if ring is not None:
            centre = ring.x(), ring.y()
            ImageDraw.Draw(window).circle(centre, RING_RADIUS, outline=RING_COLOUR, width=5)
        window.thumbnail((WIDTH, WIDTH), Image.Resampling.LANCZOS)
        picture = window.crop((0, -CAPTION_HEIGHT, window.width, window.height))
        middle = WIDTH / 2, CAPTION_HEIGHT / 2
        font = ImageFont.load_default(CAPTION_HEIGHT / 2)
        ImageDraw.Draw(picture).text(middle, self.caption, "white", font, anchor="mm")
        self._pictures.append(picture)
        self._durations.append(milliseconds)

    def press(self, dock: str, label: str) -> None:
        """Press a button of a dock."""
        self.stage.press(dock)
        buttons = self.stage.docks[dock][1].findChildren(QPushButton)
        (button,) = (each for each in buttons if each.text() == label)
        self._click(dock, button, button.rect().center())

    def point(self, dock: str, pane: int, place: IndexPoints) -> None:
        """Click a place of the scan in one of the planes."""
        view = self.panes[pane]
        self._click(dock, view, QPointF(*view.viewports()[0].to_screen(place)).toPoint())

    def worst_miss(self, truth: Mask) -> IndexPoints:
        """Return the place of the true boundary that is farthest off in the transverse view."""
        view = self.panes[TRANSVERSE]
        places = boundary_points(truth)
        places = places[places[:, view.cut.axis] == view.viewports()[0].index]
        misses, _ = KDTree(boundary_points(self.stage.session.result().mask)).query(places)
        return places[misses.argmax()]

    def save(self, name: str) -> None:
        """Write a GIF. With one palette and no dithering, each picture holds only what changed."""
        strip = Image.fromarray(np.vstack(self._pictures))
        greys = strip.quantize(COMMON_COLOURS, Image.Quantize.MEDIANCUT)
        lines = strip.quantize(RARE_COLOURS, Image.Quantize.MAXCOVERAGE)
        palette = Image.new("P", (1, 1))
        palette.putpalette(greys.getpalette() + lines.getpalette())
        first, *rest = (
            picture.quantize(palette=palette, dither=Image.Dither.NONE)
            for picture in self._pictures
        )
        first.save(
            PICTURES / name, save_all=True, append_images=rest, duration=self._durations, loop=0
        )

    def _click(self, dock: str, widget: QWidget, at: QPoint) -> None:
        self.shoot(CLICK_MS, ring=widget.mapTo(self.stage.window, at))
        QTest.mouseClick(widget, Qt.MouseButton.LeftButton, pos=at)
        self.stage.press(dock)


def contour_a_volume(film: Film) -> None:
    """Segment a phantom, correct it, and add two structures."""
    shape, spacing = (70, 160, 192), (1.0, 0.5, 0.5)
    phantom = ts.simulate(2, shape, side="bottom", opening=150, spacing=spacing, difficulty=0.7)
    film.stage.open(phantom.scan)
    film.caption = "1. Segment a scan. This one is simulated"
    film.press("Segment", "Segment")
    film.shoot()

    film.caption = "2. Pin the true boundary, and the whole surface refits"
    film.press("Segment", "Pin")
    for _ in range(PINS):
        film.point("Segment", TRANSVERSE, film.worst_miss(phantom.mask))
        film.shoot(CLICK_MS)

    film.caption = "3. Measure it, and add a urethra and a rectal wall"
    film.press("Measure", "Urethra")
    gland = np.argwhere(phantom.mask)
    for offset in [-0.45, -0.05, 0], [0, 0, 0], [0.45, -0.1, 0]:  # in lengths of the gland
        film.point("Measure", SAGITTAL, gland.mean(axis=0) + np.ptp(gland[:, 0]) * np.array(offset))
    film.press("Measure", "Rectal wall")
    film.shoot(2 * LOOK_MS)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        keep_settings_in(folder)
        recording = Film(Stage())
        contour_a_volume(recording)
        recording.save("contouring.gif")
        recording.stage.viewer.close()
