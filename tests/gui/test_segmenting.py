import numpy as np
import pytest

import napari_trusseg as ts
from napari_trusseg.document import changes
from napari_trusseg.gui.plugin.window import set_up
from napari_trusseg.measure.agreement import dice

RESULT = ["mask", "contour"]


def test_the_demo_segments_in_a_window(viewer, qtbot, phantom):
    set_up(viewer, [phantom.scan], segment=True)
    qtbot.waitUntil(lambda: len(viewer.layers) == 3, timeout=120_000)
    assert dice(viewer.layers["phantom0000 mask"].data > 0, phantom.mask) > 0.94


def test_one_press_gives_the_apis_result_on_top_of_the_image(window, phantom):
    image = window.viewer.layers[0]
    image.translate = (30, -12)
    assert "mm²" in window.press("Segment", "Segment")
    np.testing.assert_array_equal(window.layer("mask").data, ts.segment(phantom.scan).mask)
    assert window.layer("contour").data_to_world((5, 7)) == pytest.approx(
        image.data_to_world((5, 7))
    )
    assert window.viewer.layers.selection.active is image


def test_every_dock_fits_a_small_screen(window):
    for dock in window.docks.values():
        assert dock.minimumSizeHint().height() < 620
        assert dock.minimumSizeHint().width() < 400


def test_each_step_is_a_layer_and_running_again_updates_it_under_any_name(window):
    methods = window.docks["Pose"].method
    methods.setCurrentText("mrf (Vafaie 2012)")
    methods.activated.emit(1)
    window.press("Pose", "Run")
    window.press("Deformation", "Run")
    pose = ["field of view", "probe", "strips", "NCC response", "boundary map", "initial contour"]
    rest = ["thresholded", "MRF labels", "search windows", "iterations"]
    assert window.names()[1:] == [f"phantom0000 {role}" for role in pose + rest + RESULT]
    assert "Scale across" in window.docks["Pose"].parameters.text()
    assert len(window.docks["Deformation"].histogram.axes.lines) == 3

    layers, before = list(window.viewer.layers), window.layer("contour").data[0]
    window.layer("contour").name = "mine"
    window.docks["Deformation"].settings.panels["deformation"].fields.refit.value = "affine"
    window.press("Pose", "Run")
    window.press("Deformation", "Run")
    assert list(window.viewer.layers) == layers
    assert not np.allclose(window.viewer.layers["mine"].data[0], before)

    window.viewer.layers.remove("mine")
    window.press("Deformation", "Run")
    assert window.names()[-1] == "phantom0000 contour"


def test_the_stages_of_learned_are_layers_too(window):
    window.press("Pose", "Run")
    assert window.press("Deformation", "Step") == "Showing: search 1"
    window.press("Deformation", "Run")
    pose = ["field of view", "probe", "tissue probability", "boundary map", "starts", "strips"]
    rest = ["initial contour", "search windows", "iterations"]
    assert window.names()[1:] == [f"phantom0000 {role}" for role in pose + rest + RESULT]


def test_stepping_reaches_the_same_result_and_reset_goes_back(window, phantom):
    window.session.use_method("mrf")
    shown = [window.press("Deformation", "Step").strip() for _ in range(3)]
    assert shown == ["Showing: threshold", "Showing: MRF labels", "Showing: iteration 1"]
    window.press("Deformation", "Run")
    result = ts.segment(phantom.scan, method="mrf")
    np.testing.assert_array_equal(window.layer("mask").data, result.mask)
    assert window.layer("iterations").nshapes == len(result.history) - 1

    window.press("Deformation", "Reset")
    assert window.names() == ["phantom0000", "phantom0000 initial contour"]
    assert "threshold" in window.press("Deformation", "Step")


def test_back_shows_the_step_before_with_its_dice_against_a_reference(window, phantom):
    window.session.use_method("mrf")
    window.press("Segment", "Segment")
    window.work.change_state(lambda state: changes.with_reference(state, "truth", phantom.mask))
    window.press("Deformation", "Run")
    result = ts.segment(phantom.scan, method="mrf")
    dices = [
        dice(ts.Contour(each).to_mask(phantom.mask.shape), phantom.mask) for each in result.history
    ]
    last = len(dices) - 1
    for number in last, last - 1:
        said = window.press("Deformation", "Back")
        assert said == f"Showing: iteration {number}, at Dice {dices[number]:.3f}"
        assert window.layer("iterations").nshapes == number
    moved, _ = window.docks["Deformation"].convergence.axes.lines
    assert len(moved.get_xdata()) == last - 1
    assert f"iteration {last}" in window.press("Deformation", "Step")


def test_the_profile_is_that_of_the_strip_under_the_pointer(window, phantom):
    window.session.use_method("mrf")
    window.press("Pose", "Run")
    (step,) = (step for step in ts.steps(phantom.scan, method="mrf") if step.name == "strips")
    far_end = step.frame.to_scan(step.strips.rectangles()[30, 1:3].mean(axis=0))
    window.viewer.cursor.position = window.session.image.data_to_world(far_end)
    best = window.docks["Pose"].strips.profile.axes.lines[-1]
    np.testing.assert_allclose(best.get_ydata(), step.response[:, 30].max(axis=0))


def test_a_moved_probe_is_used_until_it_is_found_again(window):
    window.press("Pose", "Run")
    found, probe = window.docks["Pose"].parameters.text(), window.layer("probe")
    moved = probe.data[0] + [0, 9]
    probe.data = [moved]
    window.press("Pose", "Run")
    assert f"column {moved[:, 1].mean():.0f}" in window.docks["Pose"].parameters.text()
    assert window.layer("probe") is probe

    window.press("Pose", "Find probe again")
    assert window.docks["Pose"].parameters.text() == found


def test_deformation_starts_from_a_moved_contour(window, phantom):
    window.press("Pose", "Run")
    window.press("Deformation", "Step")
    initial = window.layer("initial contour")
    initial.data = [initial.data[0] + [-45, 60]]
    window.press("Deformation", "Run")
    expected = ts.segment(phantom.scan, start=initial.data[0]).mask
    assert dice(window.layer("mask").data > 0, expected) > 0.999
    assert dice(expected, phantom.mask) < 0.9


def test_a_painted_mask_is_saved_as_painted_and_never_overwritten(window, tmp_path, phantom):
    window.press("Segment", "Segment")
    painted = window.layer("mask")
    painted.paint((60, 160), 1)
    expected = painted.data.copy()
    window.choose(tmp_path / "mask.nii.gz")
    window.press("Segment", "Save mask...")
    saved = ts.read_scan(tmp_path / "mask.nii.gz")
    np.testing.assert_array_equal(saved.pixels, expected)
    assert saved.spacing == phantom.scan.spacing

    window.press("Segment", "Segment")
    window.press("Deformation", "Reset")
    assert window.names() == ["phantom0000"]
    window.press("Deformation", "Run")
    np.testing.assert_array_equal(window.layer("mask").data, expected)


def test_a_dragged_contour_is_what_gets_saved(window, tmp_path):
    window.press("Segment", "Segment")
    shifted = np.roll(window.layer("mask").data > 0, 20, axis=1)
    contour = window.layer("contour")
    contour.data = [contour.data[0] + [0, 20]]
    window.qtbot.waitUntil(lambda: dice(window.layer("mask").data > 0, shifted) > 0.999)
    window.choose(tmp_path / "mask.png")
    window.press("Segment", "Save mask...")
    assert dice(ts.read_mask(tmp_path / "mask.png"), shifted) > 0.999


def test_each_image_has_its_own_layers_and_pixel_size(window, phantom):
    window.press("Segment", "Segment")
    other = window.viewer.add_image(np.dstack([phantom.scan.pixels[::-1]] * 3), name="other")
    assert "not calibrated" in window.press("Segment", "Segment")
    window.docks["Pose"].calibration.pixel_size.setValue(phantom.scan.spacing[0])
    assert "mm²" in window.press("Segment", "Segment")
    assert dice(window.viewer.layers["other mask"].data > 0, phantom.mask[::-1]) > 0.94

    assert window.session.image is other
    window.viewer.layers.selection.active = window.viewer.layers["phantom0000 contour"]
    assert window.session.image.name == "phantom0000"


def test_what_cannot_be_segmented_gets_a_message(window, model):
    window.session.use_model(model)
    window.viewer.layers.clear()
    assert not window.button("Pose", "Run").isEnabled()
    window.viewer.add_image(np.zeros((40, 40)), name="black")
    assert "No prostate" in window.press("Pose", "Run")
    window.viewer.add_image(np.ones((5, 40, 40)), name="stack")
    assert "the built-in one was used" in window.press("Segment", "Segment")


def saved_mask(window, path):
    window.choose(path)
    assert "Saved" in window.press("Segment", "Save mask...")
    return ts.read_mask(path)


def test_the_selected_edited_layer_is_what_gets_saved(window, tmp_path):
    window.press("Segment", "Segment")
    painted = window.layer("mask")
    painted.paint((60, 160), 1)
    window.press("Segment", "Segment")
    window.viewer.layers.selection.active = painted
    np.testing.assert_array_equal(saved_mask(window, tmp_path / "m.png"), painted.data)


def test_layers_follow_an_image_that_is_moved_or_scaled(window, tmp_path):
    window.press("Pose", "Run")
    window.press("Segment", "Segment")
    image, before, names = window.viewer.layers[0], window.layer("mask").data.copy(), window.names()
    image.translate, image.rotate = (0, 80), 10
    assert window.layer("contour").data_to_world((5, 7)) == pytest.approx(
        image.data_to_world((5, 7))
    )
    np.testing.assert_array_equal(saved_mask(window, tmp_path / "m.png"), before)
    window.press("Segment", "Segment")
    np.testing.assert_array_equal(window.layer("mask").data, before)
    assert window.names() == names


def test_a_mask_moved_by_its_transform_counts_as_edited(window, tmp_path):
    window.press("Segment", "Segment")
    mask = window.layer("mask")
    mask.translate = mask.scale * [0, 12]
    np.testing.assert_array_equal(saved_mask(window, tmp_path / "m.png"), np.roll(mask.data, 12, 1))
    window.press("Segment", "Segment")
    assert mask.name.endswith("(edited)")


def test_a_result_is_shown_again_after_the_pose_hid_it(window):
    for dock, button in ("Segment", "Segment"), ("Pose", "Run"), ("Segment", "Segment"):
        window.press(dock, button)
    assert window.layer("mask").visible
    assert window.layer("contour").visible
    assert not window.layer("boundary map").visible


def test_a_typed_pixel_size_reaches_the_masks_own_writer(window, tmp_path):
    window.press("Segment", "Segment")
    window.docks["Segment"].calibration.pixel_size.setValue(0.3)
    window.layer("mask").save(str(tmp_path / "m.nrrd"), plugin="napari-trusseg")
    assert ts.read_scan(tmp_path / "m.nrrd").spacing == (0.3, 0.3)


def test_the_selected_scan_is_the_one_that_shows(window, phantom):
    first, layers = window.viewer.layers[0], window.viewer.layers
    window.press("Training", "Polygon")
    polygon, second = layers[-1], window.viewer.add_image(phantom.scan.pixels[::-1])
    window.qtbot.waitUntil(lambda: not (first.visible or polygon.visible))
    layers.selection.active = first
    window.qtbot.waitUntil(lambda: first.visible and polygon.visible and not second.visible)


def test_an_outside_method_is_offered_and_its_steps_are_drawn(window, phantom):
    @ts.register_method
    class Outside(ts.ProbabilityMethod):
        name = "outside"

        def predict(self, scan):
            return np.roll(phantom.mask, 9, axis=1)

    window.session.changed.emit()
    methods = window.docks["Pose"].method
    methods.setCurrentText("outside")
    methods.activated.emit(2)
    window.press("Pose", "Run")
    assert "Result: ok" in window.press("Deformation", "Run")
    for role in "tissue probability", "mask":
        assert dice(window.layer(role).data > 0.5, np.roll(phantom.mask, 9, axis=1)) > 0.96
