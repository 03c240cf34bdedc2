from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest
from scipy import ndimage

import napari_trusseg as ts
from napari_trusseg.measure.agreement import dice
from napari_trusseg.methods.examples import prepare
from napari_trusseg.methods.learned.augmentation import Augmenter
from napari_trusseg.methods.learned.learning import training_sample
from napari_trusseg.methods.learned.pictures import WINDOW
from napari_trusseg.numerics.sampling import Raster, grid_points
from napari_trusseg.pose.starts import starts_in
from napari_trusseg.progress import finish


@pytest.mark.parametrize("kind", ["phantom", "volume"])
def test_it_is_the_default_and_its_deformation_improves_its_pose(request, kind):
    case = request.getfixturevalue(kind)
    steps = list(ts.steps(case.scan))
    names = [name for name, _ in groupby(step.name for step in steps)]
    assert names == ["probe", "tissue map", "boundary map", "starts", "pose", "search", "result"]
    result = steps[-1].result
    assert dice(result.mask, case.mask) > max(
        0.95, dice(result.initial.to_mask(case.mask.shape), case.mask)
    )


@pytest.mark.parametrize("run", [0, 4])
def test_augmentation_moves_a_picture_and_its_truth_together(run):
    def gland_at(points):
        return np.hypot(*np.moveaxis((points - [30, 12]) / [15, 18], -1, 0))[None].repeat(6, 0) < 1

    kept = WINDOW.with_margin
    pictures, truths = 255.0 * gland_at(kept.grid), kept.as_truth(1.0 * gland_at(kept.answers))
    augmenter = Augmenter(WINDOW, [pictures], [truths], 1, run)
    sides = set()
    for seed in range(8):
        images, errors = augmenter(np.random.default_rng(seed))
        is_gland = errors(np.zeros((4, 48, 48, 1), np.float32))[..., 0] < 0
        for image, answer in zip(images, is_gland, strict=True):
            assert dice(ndimage.binary_erosion(image[..., 0] > -1.49), answer) > 0.9
            sides.add(ndimage.center_of_mass(answer)[1] > 24)
    assert sides == {False, True}


def test_a_start_covers_a_region_that_the_network_is_unsure_of(circle):
    places = 2 * grid_points((48, 48))
    faint = 0.2 * (np.hypot(*np.moveaxis((places - [40, 50]) / [14, 24], -1, 0)) < 1)
    start, *_ = starts_in(Raster(faint, np.zeros(2), 2), circle(20), 4)
    np.testing.assert_allclose(start, circle(1) * [14, 24] + [40, 50], atol=0.7)


def test_slices_past_a_flat_end_of_a_mask_are_not_taught_as_empty(volume):
    middle = int(volume.mask.sum(axis=(1, 2)).argmax())
    cut = replace(volume, mask=volume.mask & (np.arange(60) < middle + 5)[:, None, None])
    _, examples = finish(prepare([volume, cut], ts.built_in_model().finder_for("volume"), None))
    whole, part = (len(training_sample(example, WINDOW)[0]) for example in examples)
    assert whole - part >= 5


def test_one_outline_teaches_the_built_in_model_the_users_own_convention(phantoms, widened):
    base, (first, *others) = ts.built_in_model(), map(widened, phantoms)
    adapted = ts.train([first], base=base)
    before, after = (
        np.mean([dice(ts.segment(case.scan, model).mask, case.mask) for case in others])
        for model in (base, adapted)
    )
    assert after > before + 0.025
    assert (adapted.card.cases, adapted.card.base) == (1, base.fingerprint)
    np.testing.assert_array_equal(
        *(model.network_for("volume").network.weights for model in (adapted, base))
    )
    np.testing.assert_array_equal(
        *(model.methods_for("frame")["mrf"].templates for model in (adapted, base))
    )


@pytest.mark.parametrize("shape", [(160, 160), (40, 100, 100)])
def test_the_outline_follows_a_lobe_that_no_training_shape_has(shape):
    spacing = (2, 0.8, 0.8)[-len(shape) :] if len(shape) == 3 else 0.5
    case = ts.simulate(4, shape, side="top", spacing=spacing)
    mm = grid_points(shape) * case.scan.spacing
    inner = mm[case.mask]
    lobe = np.linalg.norm(mm - inner[(inner[:, -2] + inner[:, -1]).argmax()], axis=-1) < 8

    @ts.register_method
    class Lobed(ts.ProbabilityMethod):
        name = "lobed"

        def predict(self, scan):
            return case.mask | lobe

    mask = ts.segment(case.scan, method="lobed").mask
    assert mask[lobe & ~case.mask].mean() > 0.7
    assert dice(mask, case.mask | lobe) > 0.96


def test_a_base_that_cannot_be_adapted_is_refused(model, volumes, phantoms):
    with pytest.raises(ts.TrussegError, match="no `learned` method for volumes"):
        ts.train(volumes, base=model)
    with pytest.raises(ts.TrussegError, match="training_steps at 0"):
        ts.train(phantoms, ts.PUBLISHED, model)


def test_a_model_trained_without_it_falls_back_and_says_so_when_asked(phantoms, phantom):
    model = ts.train(phantoms[:2], ts.Settings().changed({"training_steps": 0}))
    assert "MRF labels" in [step.name for step in ts.steps(phantom.scan, model)]
    with pytest.raises(ts.TrussegError, match="trained without learned"):
        ts.segment(phantom.scan, model, "learned")
