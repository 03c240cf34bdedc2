import tracemalloc

import numpy as np
import pydicom
import pytest
from PIL import Image, ImageDraw, ImageFont

import napari_trusseg as ts
from napari_trusseg.exporting.blanking import blanked_scan
from napari_trusseg.exporting.lettering import find_lettering
from napari_trusseg.exporting.overlay import Screen, draw_overlay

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


@pytest.mark.parametrize("is_posed", [False, True])
def test_text_in_a_sweeps_frames_reaches_no_picture_and_no_scan(is_posed):
    sweep = ts.simulate_sweep(3, (31, 192, 256))
    frames = np.array([burned(frame, (50, 20))[0] for frame in sweep.scan.pixels])
    placing = {"degrees": (-75, 75), "probe_radius": sweep.probe_radius}
    if is_posed:
        placing = {"poses": np.tile(np.eye(4), (len(frames), 1, 1))}
        placing["poses"][:, 2, 3] = np.arange(len(frames))
    clean, lettered = (
        ts.reconstruct(ts.Scan(pixels, sweep.scan.spacing, "cine"), **placing)
        for pixels in (sweep.scan.pixels, frames)
    )
    is_ink = lettered.pixels > clean.pixels + 20.0
    result = ts.segment(lettered)
    blanked = blanked_scan(result)
    assert is_ink.sum() > 1000
    assert blanked[is_ink].max() <= lettered.pixels.min()
    assert blanked[result.mask].any()
    middle = is_ink.shape[2] // 2
    assert not Screen(result).cut(2, middle)[is_ink[..., middle]].any()
