import numpy as np
import pytest

import napari_trusseg as ts
from napari_trusseg.data.cases import by_patient, patient_of


def test_spacing_is_unknown_unless_given():
    scan = ts.Scan(np.zeros((20, 20)))
    assert (scan.kind, scan.spacing, scan.spacing_source) == ("frame", None, "unknown")


def test_three_axes_are_a_volume_unless_called_a_cine_loop():
    pixels = np.zeros((3, 20, 20))
    assert ts.Scan(pixels, 0.5).spacing == (0.5, 0.5, 0.5)
    assert ts.Scan(pixels, 0.5, kind="cine").spacing == (0.5, 0.5)


def test_values_that_are_not_finite_become_black():
    pixels = np.full((20, 20), 5.0)
    pixels[0, :3] = np.nan, np.inf, 2
    assert ts.Scan(pixels).pixels[0, :4].tolist() == [2, 2, 2, 5]


@pytest.mark.parametrize(
    ("shape", "options", "cause"),
    [
        ((20,), {}, "2D or 3D"),
        ((20, 20, 3), {}, "colour"),
        ((20, 20), {"spacing": (1, 1, 1)}, "3 values"),
        ((20, 20), {"spacing": 0}, "above 0"),
        ((20, 20), {"spacing": np.nan}, "above 0"),
        ((20, 20), {"kind": "volume"}, "cannot be a volume"),
    ],
)
def test_a_bad_scan_is_refused_with_the_cause(shape, options, cause):
    with pytest.raises(ts.TrussegError, match=cause):
        ts.Scan(np.zeros(shape), **options)


@pytest.mark.parametrize(
    ("name", "patient"),
    [("p01_2", "p01"), ("case_001", "case_001"), ("site_12-3", "site_12"), ("scan7", "scan7")],
)
def test_the_patient_is_read_from_the_name(name, patient):
    assert patient_of(name) == patient


@pytest.mark.parametrize("file", ["p01_1.png", "p01_2.nii.gz", "p01-3.DCM"])
def test_the_patient_is_read_from_a_files_name_without_its_extension(file):
    assert ts.Case(ts.Scan(np.zeros((20, 20)), name=file), np.ones((20, 20))).patient == "p01"


def test_a_scan_a_result_and_a_model_cannot_be_written_to(phantom):
    own = phantom.scan.pixels.copy()
    result = ts.segment(ts.Scan(own))
    weights = ts.built_in_model().network_for("frame").network.weights
    for array in result.scan.pixels, result.mask, result.outline.vertices, weights:
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
    assert own.flags.writeable


def test_a_bare_array_is_refused_with_what_to_do(phantom):
    with pytest.raises(ts.TrussegError, match=r"Scan\(pixels, spacing\)"):
        ts.segment(phantom.scan.pixels)


def test_cases_without_names_are_a_patient_each():
    cases = [ts.Case(ts.Scan(np.zeros((20, 20))), np.ones((20, 20))) for _ in range(3)]
    assert len(by_patient(cases)) == 3
