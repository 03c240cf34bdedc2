import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pydicom
import pytest
from hypothesis import settings
from PIL import Image
from scipy import ndimage

import napari_trusseg as ts
from napari_trusseg.cli import main
from napari_trusseg.methods import registry

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    for item in items:
        if "qtbot" in item.fixturenames:
            item.add_marker("gui")
        if "real_data" in item.fixturenames:
            item.add_marker("real")


DICOM_DEFAULTS = {
    "SpecificCharacterSet": "ISO_IR 100",
    "PatientName": "Secret^Pätient",
    "PatientID": "SECRET-17",
    "Modality": "US",
    "StudyInstanceUID": "1.2.3.1",
    "SeriesInstanceUID": "1.2.3.2",
    "SeriesNumber": 1,
}


@pytest.fixture(scope="session")
def quick():
    return ts.Settings().changed({"training_steps": 20})


@pytest.fixture(scope="session")
def phantoms():
    return [ts.simulate(seed, (192, 256)) for seed in range(100, 106)]


@pytest.fixture(scope="session")
def phantom():
    return ts.simulate(0, (240, 320), side="bottom", opening=150)


@pytest.fixture(scope="session")
def model(phantoms, quick):
    return ts.train(phantoms, quick)


@pytest.fixture(scope="session")
def volumes():
    return [ts.simulate(seed, (40, 80, 80), spacing=(1.6, 1, 1)) for seed in range(100, 103)]


@pytest.fixture(scope="session")
def volume():
    return ts.simulate(0, (60, 80, 96), side="bottom", opening=150, spacing=(1.4, 1, 1))


@pytest.fixture(scope="session")
def volume_model(volumes, quick):
    return ts.train(volumes, quick)


@pytest.fixture(scope="session")
def widened():
    """Outline a case 3 mm too wide. The built-in filters miss that, so only learning finds it."""

    def widen(case):
        outside = ndimage.distance_transform_edt(~case.mask, case.scan.spacing)
        return replace(case, mask=outside < 3)

    return widen


@pytest.fixture
def dataset(tmp_path, phantoms):
    ts.write_cases(tmp_path / "dataset", phantoms)
    return tmp_path / "dataset"


@pytest.fixture(scope="session")
def real_data():
    if not os.getenv("TRUSSEG_DATA"):
        pytest.skip("TRUSSEG_DATA does not name the folder of real scans")
    return Path(os.environ["TRUSSEG_DATA"])


@pytest.fixture
def dicom(tmp_path):
    """Write an ultrasound file, with any attributes that are given."""

    def write(name, pixels, colours="MONOCHROME2", **attributes):
        dataset = pydicom.Dataset()
        dataset.set_pixel_data(np.ascontiguousarray(pixels), colours, 8 * pixels.itemsize)
        dataset.SOPClassUID = pydicom.uid.UltrasoundImageStorage
        dataset.update(DICOM_DEFAULTS | attributes)
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        dataset.save_as(path, enforce_file_format=True)
        return path

    return write


@pytest.fixture
def series(dicom):
    """Write a volume as slices with shuffled names, and return their folder."""

    def write(name, pixels, spacing, axes=(1, 0, 0, 0, 1, 0), heights=None, **attributes):
        heights = spacing[0] * np.arange(len(pixels)) if heights is None else heights
        names = np.random.default_rng(0).permutation(len(pixels))
        for image, height, number in zip(pixels, heights, names, strict=True):
            position = np.add((-31.5, 20.25, 7), height * np.cross(axes[:3], axes[3:]))
            placed = {
                "FrameOfReferenceUID": "1.2.3.9",
                "ImagePositionPatient": np.round(position, 5).tolist(),
                "ImageOrientationPatient": np.round(axes, 7).tolist(),
                "PixelSpacing": list(spacing[1:]),
                "InstanceNumber": int(number),
            }
            path = dicom(
                f"{name}/IM{attributes.get('SeriesNumber', '')}{number}",
                image,
                **placed | attributes,
            )
        return path.parent

    return write


@pytest.fixture
def circle():
    def make(radius, centre=(0, 0), count=64):
        """Vertices in corresponding order: from the top, through the higher columns."""
        turns = np.linspace(0, 2 * np.pi, count, endpoint=False)
        return np.add(centre, np.column_stack([-np.cos(turns), np.sin(turns)]) * radius)

    return make


@pytest.fixture
def trusseg(tmp_path, monkeypatch, capsys):
    """Run a command line in an empty folder, check its exit status, and return what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        with pytest.raises(SystemExit) as exited:
            main(line.split())
        printed = "".join(capsys.readouterr())
        assert exited.value.code == status, printed
        return printed

    return run


@pytest.fixture
def png(tmp_path, phantom):
    Image.fromarray(phantom.scan.pixels).save(tmp_path / "frame.png")


@pytest.fixture(autouse=True)
def _own_methods_only(monkeypatch):
    """Forget, after each test, any method that it registered."""
    monkeypatch.setattr(registry, "_METHODS", dict(registry._METHODS))
