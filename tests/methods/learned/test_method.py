from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest
from scipy import ndimage

import napari_trusseg as ts
from napari_trusseg.measure.agreement import dice
from napari_trusseg.methods.examples import prepare
from napari_trusseg.methods.learned.augmentation import Augmenter
from napari_trusseg.methods.learned.method import training_sample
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


def test_augmentation_moves_a_picture_and_its_truth_together():
    gland = np.hypot(*np.moveaxis((WINDOW.grid - [30, 12]) / [15, 22], -1, 0)) < 1
    pictures, truths = 255.0 * gland[None], WINDOW.as_truth(gland[None].astype(float))
    images, answers = Augmenter(WINDOW, pictures, truths, 1)(np.random.default_rng(3))
    for image, answer in zip(images, answers, strict=True):
        assert dice(ndimage.binary_erosion(image[..., 0] > -1.49), answer > 0.5) > 0.9
    assert len({round(ndimage.center_of_mass(answer)[1]) // 24 for answer in answers}) == 2


def test_a_start_covers_a_region_that_the_network_is_unsure_of(circle):
    places = 2 * grid_points((48, 48))
    faint = 0.2 * (np.hypot(*np.moveaxis((places - [40, 50]) / [14, 24], -1, 0)) < 1)
    start, *_ = starts_in(Raster(faint, np.zeros(2), 2), circle(20), 4)
    np.testing.assert_allclose(start, circle(1) * [14, 24] + [40, 50], atol=0.7)


def test_slices_past_a_flat_end_of_a_mask_are_not_taught_as_empty(volume):
    middle = int(volume.mask.sum(axis=(1, 2)).argmax())
    cut = replace(volume, mask=volume.mask & (np.arange(60) < middle + 5)[:, None, None])
    whole, part = (
        len(training_sample(e, WINDOW)[0]) for e in finish(prepare([volume, cut], None))[1]
    )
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
