import numpy as np

import napari_trusseg as ts
from napari_trusseg.measure.agreement import dice
from napari_trusseg.shapes.regions import box_of


def test_dragging_a_box_outlines_the_gland_in_it(window, phantoms):
    window.session.open(ts.Scan(np.hstack([case.scan.pixels for case in phantoms[:2]])))
    for side in 1, 0:
        mask = np.hstack([case.mask & (n == side) for n, case in enumerate(phantoms[:2])])
        assert "Drag a box" in window.press("Segment", "Box")
        window.mouse(*np.array([[each.start - 3, each.stop + 3] for each in box_of(mask)]).T)

        def is_outlined(mask=mask):
            result = window.session.result()
            return result is not None and dice(result.mask, mask) > 0.92

        window.qtbot.waitUntil(is_outlined, timeout=60_000)
        window.qtbot.waitUntil(lambda: not window.docks["Segment"].job.busy)
        assert window.session.desk.tool == "Look"


def test_choosing_the_plane_measures_the_frame_again(window):
    dock = window.docks["Segment"]
    window.press("Segment", "Segment")
    dock.plane.textActivated.emit("sagittal")
    window.qtbot.waitUntil(lambda: not dock.job.busy, timeout=60_000)
    assert "length" in window.said("Segment")
    assert window.session.result().measures.length_mm
