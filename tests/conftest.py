import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import napari_trusseg as ts

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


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
def circle():
    def make(radius, centre=(0, 0), count=64):
        """Vertices in corresponding order: from the top, through the higher columns."""
        turns = np.linspace(0, 2 * np.pi, count, endpoint=False)
        return np.add(centre, np.column_stack([-np.cos(turns), np.sin(turns)]) * radius)

    return make
