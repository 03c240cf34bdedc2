import io
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont

import napari_trusseg as ts


def drawn(subject):
    return subject.plot(Figure().subplots())


@pytest.mark.parametrize("name", ["phantom", "volume"])
def test_a_repr_is_one_short_line_that_names_no_patient(name, request):
    phantom = request.getfixturevalue(name)
    scan = replace(phantom.scan, name="Smith.png")
    result = ts.segment(scan)
    case = ts.Case(scan, phantom.mask)
    for value in scan, result, case, phantom, ts.Findings(result), ts.built_in_model():
        assert repr(value).startswith(f"<{type(value).__name__}")
        assert len(repr(value)) < 120
        assert "Smith" not in repr(value)
    assert str(result.measures) in repr(result)


def test_jupyter_gets_a_picture_of_each(phantom, volume, model):
    loop = ts.Scan(volume.scan.pixels[28:32], 1, "cine")
    for value in phantom.scan, volume.scan, loop, ts.segment(volume.scan), model:
        picture = Image.open(io.BytesIO(value._repr_png_()))
        assert picture.format == "PNG"
        assert np.asarray(picture.convert("L")).std() > 15


def test_burned_in_text_is_blanked_and_the_tissue_is_not():
    scan = ts.simulate(3, (480, 640), side="bottom", spacing=0.14).scan
    text = Image.new("L", (640, 480))
    ImageDraw.Draw(text).text((230, 230), "PHANTOM^ONE 4711", 255, ImageFont.load_default(16))
    strokes = np.asarray(text) > 127
    burned = ts.Scan(np.maximum(scan.pixels, text), scan.spacing)
    for value in burned, ts.segment(burned):
        shown = np.asarray(drawn(value).images[0].get_array())
        assert not shown[strokes].any()
        assert shown[280:330, 250:400].mean() > 10


def test_a_picture_says_why_it_is_black_or_needs_review():
    blank = ts.Scan(np.zeros((64, 64)))
    assert "whole image is blanked" in drawn(blank).get_title()
    assert "No prostate was found" in drawn(ts.segment(blank)).get_title()


def test_a_model_shows_the_usual_gland_of_each_kind_that_it_has(model):
    (line,), labels = drawn(model).get_legend_handles_labels()
    assert labels == ["Usual gland in frames"]
    depth, lateral = model.methods_for("frame")["mrf"].poses.usual_outline.T
    assert np.ptp(line.get_xydata(), axis=0) == pytest.approx([np.ptp(lateral), np.ptp(depth)], 0.1)
    assert len(drawn(ts.built_in_model()).get_legend_handles_labels()[1]) == 2
