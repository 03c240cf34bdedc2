import numpy as np
import pytest
import SimpleITK as sitk

from napari_trusseg.gui.images.scans import scan_of
from napari_trusseg.gui.plugin import writers
from napari_trusseg.gui.plugin.window import PLUGIN


def test_the_reader_keeps_the_spacing_and_the_writer_the_grid(window, phantom, tmp_path):
    image = sitk.GetImageFromArray(phantom.scan.pixels)
    image.SetSpacing((0.4, 0.5))
    image.SetOrigin((7, -9))
    sitk.WriteImage(image, tmp_path / "scan.nii.gz")
    (layer,) = window.viewer.open(tmp_path / "scan.nii.gz", plugin=PLUGIN)
    assert (layer.name, tuple(layer.scale), scan_of(layer).spacing) == (
        "scan",
        (0.5, 0.4),
        (0.5, 0.4),
    )

    window.press("Segment", "Segment")
    window.layer("mask").save(str(tmp_path / "mask.nrrd"), plugin=PLUGIN)
    mask = sitk.ReadImage(tmp_path / "mask.nrrd")
    assert mask.IsSameImageGeometryAs(image)
    np.testing.assert_array_equal(sitk.GetArrayFromImage(mask), window.layer("mask").data)


def test_the_sample_is_calibrated(viewer):
    (layer,) = viewer.open_sample(PLUGIN, "frame")
    assert scan_of(layer).spacing == tuple(layer.scale)


def test_only_a_scale_with_a_unit_of_length_calibrates(viewer):
    layer = viewer.add_image(np.zeros((20, 20)), scale=(200, 300))
    assert scan_of(layer).spacing is None
    layer.units = "um"
    assert scan_of(layer).spacing == pytest.approx((0.2, 0.3))


@pytest.mark.parametrize(
    ("writer", "name", "content"),
    [
        (writers.write_csv, "a.csv", b"Prostate,2,"),
        (writers.write_html, "a.html", b", and edited"),
        (writers.write_seg, "a.dcm", b", and edited"),
    ],
)
def test_the_save_dialogs_writers_have_the_painting(window, dicom, tmp_path, writer, name, content):
    pixels = window.session.image.data
    window.viewer.layers.clear()
    window.viewer.open(dicom("IM1", pixels), plugin=PLUGIN)
    window.press("Segment", "Segment")
    window.layer("mask").paint((20, 20), 1)
    writer(str(tmp_path / name), *window.layer("mask").as_layer_data_tuple()[:2])
    assert content in (tmp_path / name).read_bytes()
