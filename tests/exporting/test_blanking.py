import tracemalloc

import numpy as np
import pydicom
import pytest
from PIL import Image, ImageDraw, ImageFont

import napari_trusseg as ts
from napari_trusseg.exporting.lettering import find_lettering
from napari_trusseg.exporting.overlay import draw_overlay

SIDES = ts.Details(sides=ts.Sides("right", "last"))


@pytest.fixture(scope="module")
def zoomed():
    return ts.simulate(3, (480, 640), side="bottom", spacing=0.14).scan


def burned(pixels, place, size=16, ink=255):
    """Return the pixels with a line of text, and where its strokes are."""
    text = Image.new("L", pixels.shape[::-1])
    ImageDraw.Draw(text).text(place, "PHANTOM^ONE 4711", 255, ImageFont.load_default(size))
    screen = Image.fromarray(pixels.copy())
    screen.paste(ink, mask=text)
    return np.asarray(screen), np.asarray(text) > 127


@pytest.mark.parametrize("turn", [np.asarray, np.transpose, np.flipud])
@pytest.mark.parametrize(("size", "ink"), [(12, 255), (16, 220), (30, 255), (18, 0), (20, 150)])
def test_text_over_tissue_is_found_and_little_else(zoomed, size, ink, turn):
    pixels, strokes = burned(zoomed.pixels, (200, 120), size, ink)
    found = turn(find_lettering(turn(pixels)))
    assert found[strokes].all()
    assert not found[200:].any()


def test_speckle_is_not_taken_for_text(zoomed, volume):
    assert not any(find_lettering(image).any() for image in (zoomed.pixels, *volume.scan.pixels))


def test_a_name_over_the_gland_is_in_no_overlay_and_no_derived_image(zoomed, tmp_path):
    pixels, strokes = burned(zoomed.pixels, (230, 230))
    result = ts.segment(ts.Scan(pixels, zoomed.spacing))
    assert result.mask[strokes].all()
    assert not np.asarray(draw_overlay(result))[strokes].any()
    folder, _ = ts.export(ts.Findings(result, SIDES), tmp_path, ["rtstruct"])
    derived = pydicom.dcmread(folder / "0001.dcm").pixel_array
    assert not derived[strokes].any()
    np.testing.assert_array_equal(derived[280:330, 250:400], pixels[280:330, 250:400])


def test_a_caption_on_one_still_of_a_stepper_study_is_blanked(tmp_path):
    pixels = ts.simulate(0, (12, 200, 240), side="bottom", spacing=(5, 0.3, 0.3)).scan.pixels.copy()
    pixels[4], strokes = burned(pixels[4], (50, 60), 13)
    result = ts.segment(ts.Scan(pixels, (5, 0.3, 0.3)))
    folder, _ = ts.export(ts.Findings(result, SIDES), tmp_path, ["seg"])
    derived = ts.read_scan(folder).pixels
    assert not derived[4][strokes].any()
    assert derived[5][strokes].any()


def test_an_overlay_takes_less_memory_than_its_scan_has(volume):
    pixels = volume.scan.pixels.repeat(4, 0).repeat(3, 1).repeat(3, 2)
    result = ts.segment(ts.Scan(pixels, (0.35, 1 / 3, 1 / 3)))
    tracemalloc.start()
    draw_overlay(result)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < pixels.nbytes
