import numpy as np
from qtpy.QtCore import QPoint, Qt

import napari_trusseg as ts
from napari_trusseg.measure.agreement import dice
from napari_trusseg.shapes.regions import box_of


def drag(window, start, end):
    """Drag the real mouse between two of the image's points."""
    canvas = window.viewer.window._qt_viewer.canvas
    to_screen = canvas.view.scene.node_transform(canvas._scene_canvas.scene)
    world = [window.session.image.data_to_world(point) for point in (start, end)]
    first, last = (QPoint(*map(round, to_screen.map(np.flip(point))[:2])) for point in world)
    window.qtbot.mousePress(canvas.native, Qt.MouseButton.LeftButton, pos=first)
    for point in (first + last) / 2, last:
        window.qtbot.mouseMove(canvas.native, point)
        window.qtbot.wait(50)
    window.qtbot.mouseRelease(canvas.native, Qt.MouseButton.LeftButton, pos=last)


def test_dragging_a_box_outlines_the_gland_in_it(window, phantoms):
    window.session.open(ts.Scan(np.hstack([case.scan.pixels for case in phantoms[:2]])))
    window.viewer.reset_view()
    for side in 1, 0:
        mask = np.hstack([case.mask & (n == side) for n, case in enumerate(phantoms[:2])])
        assert "Drag a box" in window.press("Segment", "Box")
        drag(window, *np.array([[each.start - 3, each.stop + 3] for each in box_of(mask)]).T)

        def is_outlined(mask=mask):
            result = window.session.result()
            return result is not None and dice(result.mask, mask) > 0.92

        window.qtbot.waitUntil(is_outlined, timeout=60_000)
        window.qtbot.waitUntil(lambda: not window.docks["Segment"].job.busy)
        assert window.layer("box").nshapes == 1


def test_choosing_the_plane_measures_the_frame_again(window):
    dock = window.docks["Segment"]
    window.press("Segment", "Segment")
    dock.plane.textActivated.emit("sagittal")
    window.qtbot.waitUntil(lambda: not dock.job.busy, timeout=60_000)
    assert "sagittal" in dock.job.status.text()
    assert window.session.result().measures.length_mm
