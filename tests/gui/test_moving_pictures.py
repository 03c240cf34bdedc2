"""Loops, sweeps and live streams in the window."""

import numpy as np
import pytest
from qtpy.QtCore import QPoint, Qt

import napari_trusseg as ts
from napari_trusseg.live.player import Player


def test_a_loop_has_a_curve_and_its_best_frame_becomes_a_case(window, volume):
    scan = ts.Scan(volume.scan.pixels[22:40:2], 0.9, "cine", name="loop")
    window.session.open(scan)
    window.press("Segment", "Segment")
    expected, curve = ts.segment(scan), window.docks["Segment"].loop.curve
    assert curve.frames == expected.frames
    window.qtbot.mouseClick(curve, Qt.MouseButton.LeftButton, pos=QPoint(curve.width() - 2, 30))
    assert f"{expected.frames[-1].measures.area_mm2:.0f} mm²" in window.said("Segment")

    window.press("Segment", "Best frame")
    window.press("Segment", "Take out")
    np.testing.assert_array_equal(window.work.result.mask, expected.mask[expected.best_frame])
    assert "Added" in window.press("Segment", "Add to training")


def test_a_loop_is_declared_a_sweep_only_with_all_its_numbers(window):
    sweep = ts.simulate_sweep(seed=3, shape=(51, 96, 128))
    window.session.open(sweep.scan)
    window.press("Segment", "Sweep...")
    dialog = window.dialog()
    dialog.first.setValue(sweep.degrees[0])
    dialog.last.setValue(sweep.degrees[-1])
    assert not window.button(dialog, "OK").isEnabled()
    dialog.radius.setValue(sweep.probe_radius)
    window.click(dialog, "OK")
    window.wait("Segment")
    assert window.work.result.measures.volume_ml == pytest.approx(sweep.volume_ml, rel=0.1)
    assert not window.docks["Segment"].calibration.slice_step.isEnabled()


def test_a_stream_is_followed_frozen_and_reported_when_it_is_lost(window, phantom, tmp_path):
    for name in "HOME", "USERPROFILE":
        window.monkeypatch.setenv(name, str(tmp_path))
    desk, dock = window.session.desk, window.show("Live")
    assert not window.button("Live", "Connect").isEnabled()
    with Player(phantom.scan, port=0) as player:
        dock.address.setText(str(player.address))
        window.press("Live", "Connect")
        window.qtbot.waitUntil(lambda: desk.live is not None, timeout=60_000)
        assert f"{desk.live.measures.area_mm2:.0f} mm²" in window.said("Live")
        shown = desk.live
        window.click("Live", "Freeze")
        np.testing.assert_array_equal(window.work.result.mask, shown.mask)
    window.qtbot.waitUntil(lambda: desk.live is None, timeout=20_000)
    assert "mm²" not in window.said("Live")
    window.press("Live", "Disconnect")

    window.press("Segment", "Pin")
    window.mouse(shown.outline.vertices[16] + [0, 9])
    pinned = window.work.result.mask
    assert pinned.sum() != shown.mask.sum()
    window.session.close(window.work.board)
    window.session.reopen(window.session.store.recent()[0])
    np.testing.assert_array_equal(window.work.result.mask, pinned)
