import pytest

import napari_trusseg as ts
from napari_trusseg.document.model_library import ModelLibrary


@pytest.fixture
def library(tmp_path):
    return ModelLibrary(tmp_path / "models")


def test_a_new_model_never_replaces_another_and_a_score_joins_its_own(library, model, volume_model):
    first, second = library.keep(model), library.keep(volume_model)
    assert first != second
    assert library.keep(model.with_score(0.9)) == first
    assert {entry.file: entry.about for entry in library.entries()} == {
        first: "6 cases of 6 patients, cross-validated Dice 0.900",
        second: "3 cases of 3 patients",
    }


def test_a_name_stays_in_the_folder_and_is_not_taken_twice(library, model, volume_model):
    library.keep(model)
    file = library.rename(library.entries()[0], "../BK 3000")
    assert file.parent == library.folder
    library.keep(volume_model)
    (other,) = (entry for entry in library.entries() if entry.file != file)
    with pytest.raises(ts.TrussegError, match="Another model"):
        library.rename(other, file.stem.lower())
    assert ts.Model.load(file).fingerprint == model.fingerprint
