from io import BytesIO

import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom.uid import RTStructureSetStorage

import napari_trusseg as ts
from napari_trusseg.exporting.dicom.encoding import write_dataset
from napari_trusseg.exporting.dicom.identity import decimal_text, item, new_instance


@given(st.lists(st.floats(-1e5, 1e5) | st.floats(-1e-3, 1e-3), min_size=1))
def test_lengths_are_written_as_python_writes_them(numbers):
    rounded = np.round(numbers, 4) + 0.0
    text = decimal_text(np.array(numbers))
    assert text.decode().rstrip(" ").split("\\") == [f"{number:.4f}" for number in rounded]
    assert len(text) % 2 == 0


@pytest.mark.parametrize("name", ["rtstruct", "seg"])
def test_pydicom_would_write_each_file_byte_for_byte(name, tmp_path):
    result = ts.segment(ts.simulate(2, (14, 80, 96), spacing=(5, 0.9, 0.9)).scan)
    details = ts.Details(sides=ts.Sides("right", "last"), operator="Müller^Jürgen")
    ts.export(ts.Findings(result, details), tmp_path, [name])
    paths = list(tmp_path.rglob("*.dcm"))
    assert len(paths) == 15
    for path in paths:
        dataset, again = pydicom.dcmread(path), BytesIO()
        dataset.walk(lambda *_: None)  # or it would copy the bytes that it has not parsed
        dataset.save_as(again, enforce_file_format=True)
        assert again.getvalue() == path.read_bytes()


def test_an_item_that_states_another_character_set_keeps_its_text(tmp_path):
    dataset = new_instance(item(), RTStructureSetStorage, "RTSTRUCT")
    dataset.DeidentificationMethodCodeSequence = [
        item(SpecificCharacterSet="ISO_IR 100", CodeMeaning="Müller")
    ]
    write_dataset(tmp_path / "a.dcm", dataset)
    (read,) = pydicom.dcmread(tmp_path / "a.dcm").DeidentificationMethodCodeSequence
    assert read.CodeMeaning == "Müller"


@pytest.mark.parametrize(("value", "read"), [(None, None), (b"odd", b"odd\0")])
def test_bytes_may_be_empty_or_of_odd_length(tmp_path, value, read):
    dataset = new_instance(item(), RTStructureSetStorage, "RTSTRUCT")
    dataset.add_new("EncapsulatedDocument", "OB", value)
    write_dataset(tmp_path / "a.dcm", dataset)
    assert pydicom.dcmread(tmp_path / "a.dcm").EncapsulatedDocument == read
