import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

import napari_trusseg as ts
from napari_trusseg.errors import quietly


def test_reading_on_many_threads_leaves_warnings_on(tmp_path, phantom, recwarn):
    Image.fromarray(phantom.scan.pixels).save(path := tmp_path / "a.png")
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(ts.read_scan, [path] * 60))
    warnings.warn("still heard", stacklevel=1)
    assert str(recwarn.pop(UserWarning).message) == "still heard"


def test_only_the_quiet_thread_is_silenced_and_only_meanwhile(recwarn):
    with quietly(), ThreadPoolExecutor(1) as thread:
        warnings.warn("a patient's name", stacklevel=1)
        thread.submit(warnings.warn, "another thread").result()
    warnings.warn("afterwards", stacklevel=1)
    assert [str(each.message) for each in recwarn] == ["another thread", "afterwards"]


def test_a_dicom_librarys_warning_is_not_passed_on(dicom, phantom, recwarn):
    with pytest.warns(UserWarning, match="Secret"):
        path = dicom("a", phantom.scan.pixels, SeriesInstanceUID="Secret")
    ts.export(ts.segment(ts.read_scan(path)), path.parent / "out", ["seg"])
    assert not [each for each in recwarn if "Secret" in str(each.message)]
