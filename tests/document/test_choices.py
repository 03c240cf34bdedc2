from dataclasses import replace

import pytest

import napari_trusseg as ts
from napari_trusseg.data.geometry import Kind
from napari_trusseg.document.model_choice import ModelChoice
from napari_trusseg.document.training_list import TrainingList
from napari_trusseg.document.training_store import TrainingStore
from napari_trusseg.progress import finish


@pytest.fixture
def choice():
    return ModelChoice(ts.built_in_model(), ts.built_in_model().settings)


@pytest.mark.parametrize(
    ("preferred", "expected"),
    [
        (None, ["learned"] * 3),
        ("mrf", ["mrf", "mrf", "texture"]),
        ("texture", ["mrf", "mrf", "texture"]),
    ],
)
def test_a_papers_method_stands_for_the_other_papers_on_other_scans(choice, preferred, expected):
    choice.preferred = preferred
    assert [choice.method_for(kind) for kind in (Kind.FRAME, Kind.CINE, Kind.VOLUME)] == expected


def test_settings_for_training_leave_the_model_in_use_as_it_is(choice):
    choice.settings = choice.settings.changed({"training_steps": 7})
    assert choice.model is ts.built_in_model()
    choice.settings = choice.settings.changed({"temperature": 2})
    assert choice.model.settings.deformation.temperature == 2


def test_a_base_that_cannot_learn_from_the_cases_gives_way(choice, model, phantoms, volumes):
    choice.base = model
    assert choice.base_for(phantoms) is model
    assert choice.base_for(volumes) is ts.built_in_model()


def test_a_second_outline_of_a_scan_replaces_the_first_under_its_name(phantoms, tmp_path):
    listed = TrainingList(TrainingStore(tmp_path))
    assert listed.add(phantoms[0])
    assert not listed.add(replace(phantoms[0], name="again", mask=phantoms[1].mask))
    (case,) = listed.cases
    assert (case.name, case.mask.sum()) == (phantoms[0].name, phantoms[1].mask.sum())


def test_added_outlines_are_kept_until_removed_and_wait_for_a_scan_that_moved(dataset, tmp_path):
    store, cases = TrainingStore(tmp_path / "store"), ts.read_cases(dataset, spacing=0.3)
    listed = TrainingList(store)
    for case in cases[:3]:
        listed.add(case)
    assert listed.add_dataset(cases[2:4]) == [cases[3]]
    listed.remove([0])
    moved = cases[2].scan.header.files[0].rename(tmp_path / "moved.nrrd")

    (found,), missing = finish(TrainingList(store).reading_waiting([]))
    assert (found.name, found.scan.spacing, missing) == (cases[1].name, (0.3, 0.3), [cases[2].name])
    (_, found), missing = finish(TrainingList(store).reading_waiting([ts.read_scan(moved)]))
    assert (found.scan.spacing, missing) == ((0.3, 0.3), [])
    assert (found.mask == cases[2].mask).all()
