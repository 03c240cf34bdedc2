import numpy as np
import pytest

import napari_trusseg as ts
from napari_trusseg.probe.frame import make_probe_frame, sample_mm
from napari_trusseg.probe.hints import Hints
from napari_trusseg.probe.locate import locate


def find_view(scan, probe=None):
    return locate(scan, ts.built_in_model().finder_for("frame"), Hints(probe)).view


@pytest.mark.parametrize("side", ["top", "bottom", "left", "right"])
@pytest.mark.parametrize("opening", [105, 150, 200])
def test_the_probe_is_found_at_any_side_among_text_and_ticks(side, opening):
    phantom = ts.simulate(opening, (300, 400), side, opening)
    found, true = find_view(phantom.scan).probe, phantom.probe
    mm = phantom.scan.spacing[0]
    assert found.side == side
    assert np.linalg.norm(found.face(1) - true.face(1)) * mm < 1.5
    assert abs(found.radius - true.radius) * mm < 2


def test_the_field_of_view_holds_the_fan_and_none_of_the_text(phantom):
    pixels = phantom.scan.pixels
    seen = ts.Contour(find_view(phantom.scan).fan).to_mask(pixels.shape)
    assert seen[25:-25, 25:-25][pixels[25:-25, 25:-25] > 40].mean() > 0.98
    assert pixels[:20].any()
    assert not seen[:20].any()
    assert not seen[:, -15:].any()
    assert not seen[tuple(np.rint(phantom.probe.centre).astype(int))]


@pytest.mark.parametrize("grey", [50, 255])
def test_a_border_or_a_banner_does_not_move_the_probe(phantom, grey):
    plain = find_view(phantom.scan).probe.face(1)
    for margins in ((20, 20), (20, 20)), ((20, 0), (0, 0)):
        framed = ts.Scan(np.pad(phantom.scan.pixels, margins, constant_values=grey))
        shifted = plain + np.array(margins)[:, 0]
        np.testing.assert_allclose(find_view(framed).probe.face(1), shifted, atol=2)


def test_the_probe_frame_puts_the_gland_ahead_in_true_millimetres(phantom):
    view = find_view(phantom.scan, phantom.probe)
    frame = make_probe_frame(phantom.scan, view, phantom.scan.spacing[0])
    outline = ts.Contour.from_mask(phantom.mask)
    in_mm = ts.Contour(frame.from_scan(outline.vertices))
    area = phantom.mask.sum() * np.prod(phantom.scan.spacing)
    assert abs(in_mm.signed_area) == pytest.approx(area, rel=0.01)
    assert in_mm.centroid[0] > 10
    np.testing.assert_allclose(frame.to_scan(in_mm.vertices), outline.vertices)
    mirrored = sample_mm(frame.mirrored().pixels, in_mm.vertices * [1, -1])
    np.testing.assert_allclose(mirrored, sample_mm(frame.pixels, in_mm.vertices), atol=1e-5)
