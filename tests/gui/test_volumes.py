import numpy as np
import pytest
from napari.layers import Layer
from scipy import ndimage

import napari_trusseg as ts
from napari_trusseg.gui.images.scans import between, layer_data, scan_of
from napari_trusseg.measure.agreement import dice


@pytest.fixture
def image(window, volume):
    window.viewer.layers.clear()
    return window.viewer.add_layer(Layer.create(*layer_data(volume.scan)))


def test_each_step_of_a_volume_is_a_layer_in_the_right_place(window, image, volume):
    window.session.use_method("texture")
    window.press("Pose", "Run")
    assert "of axis 0" in window.docks["Pose"].parameters.text()
    shown = [window.press("Deformation", "Step") for _ in range(3)]
    assert shown == [
        f"Showing: {name}, level 1" for name in ("Gabor features", "tissue probability", "surface")
    ]
    assert "mL" in window.press("Deformation", "Run")
    np.testing.assert_array_equal(
        window.layer("mask").data, ts.segment(volume.scan, method="texture").mask
    )
    for role in "boundary map", "patches", "surface, level 1", "surface, level 4", "contour":
        assert window.layer(role) is not None

    tissue = window.layer("tissue probability")
    on_scan = ndimage.affine_transform(
        tissue.data, between(image, tissue), 0, volume.mask.shape, order=0
    )
    near = ndimage.binary_dilation(volume.mask, iterations=5) & ~ndimage.binary_erosion(
        volume.mask, iterations=5
    )
    assert near[on_scan > 0].mean() > 0.95
    assert (
        on_scan[volume.mask & (on_scan > 0)].mean() > on_scan[~volume.mask & (on_scan > 0)].mean()
    )

    before = window.layer("Gabor response").data
    window.docks["Deformation"].choices.setCurrentIndex(15)
    assert not np.array_equal(window.layer("Gabor response").data, before)
    window.viewer.dims.order = (1, 0, 2)
    assert window.layer("surface") is None
    window.viewer.dims.ndisplay = 3
    window.qtbot.waitUntil(lambda: window.layer("surface") is not None)
    window.press("Deformation", "Reset")
    assert len(window.viewer.layers) == 4


def test_the_tissue_map_of_a_volume_lies_on_the_gland(window, image, volume):
    window.press("Pose", "Run")
    assert window.press("Deformation", "Step") == "Showing: search 1"
    tissue = window.layer("tissue probability")
    on_scan = ndimage.affine_transform(tissue.data, between(image, tissue), 0, volume.mask.shape)
    assert dice(on_scan > 0.9, volume.mask) > 0.85


def test_a_volumes_probe_and_initial_surface_can_be_moved(window, image, volume):
    window.press("Pose", "Run")
    probe = window.layer("probe")
    probe.data = probe.data + [0, 0, 3]
    window.viewer.dims.order = (2, 0, 1)
    window.press("Pose", "Run")
    assert "of axis 0" in window.docks["Pose"].parameters.text()
    assert f"column {probe.data[0, 2]:.0f}" in window.docks["Pose"].parameters.text()

    window.layer("initial contour").translate = (0, -10, 35)
    window.press("Deformation", "Run")
    assert dice(window.layer("mask").data > 0, volume.mask) < 0.85


@pytest.mark.parametrize("way", ["Polygon", "Points", "Paint"])
def test_outlines_on_some_slices_make_a_case(window, image, volume, way):
    window.press("Training", way)
    layer = window.viewer.layers.selection.active
    for index in np.flatnonzero(volume.mask.sum(axis=(1, 2)) > 100)[::4]:
        plane = volume.mask[index]
        vertices = np.insert(ts.Contour.from_mask(plane).corresponding(16).vertices, 0, index, 1)
        if way == "Paint":
            layer.data[index] = plane & ~ndimage.binary_erosion(plane, iterations=2)
        else:
            layer.add_polygons(vertices) if way == "Polygon" else layer.add(vertices)
    assert "Added" in window.press("Training", "Add outline")
    assert dice(window.session.training.cases[0].whole_mask, volume.mask) > 0.93


def test_the_model_tab_shows_the_volume_model_for_a_volume(window, image):
    view = window.docks["Training"].model_view
    assert len(view.sliders) == len(
        window.session.choice.trained.methods_for("volume")["texture"].poses.shapes.modes
    )
    assert len(view.shape.axes.patches) == 4


def test_a_stack_needs_both_lengths_or_to_be_called_a_cine_loop(window, phantom):
    window.viewer.layers.clear()
    stack = window.viewer.add_image(np.stack([phantom.scan.pixels] * 5), name="stack")
    fields, pixel = window.docks["Segment"].calibration, phantom.scan.spacing[0]
    fields.pixel_size.setValue(pixel)
    assert scan_of(stack).spacing is None
    fields.slice_step.setValue(5)
    assert scan_of(stack).spacing == (5, pixel, pixel)

    fields.cine.setChecked(True)
    assert "mL" not in window.press("Segment", "Segment")
    assert dice(window.layer("mask").data[4] > 0, phantom.mask) > 0.94


def test_a_frame_runs_again_while_the_viewer_is_in_3d(window, volume):
    frame = window.viewer.layers[0]
    window.press("Pose", "Run")
    window.press("Deformation", "Run")
    window.viewer.add_layer(Layer.create(*layer_data(volume.scan)))
    window.viewer.dims.ndisplay = 3
    window.viewer.layers.selection.active = frame
    window.press("Pose", "Run")
    window.press("Deformation", "Run")
    assert window.layer("contour").nshapes == 1
    assert window.layer("probe").shape_type == ["polygon"]
