"""The built-in model's outlines on a few phantoms, which a change of design must not move.

After a change that is meant to move them, run this file with Python to write them again.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import napari_trusseg as ts

PINNED = Path(__file__).with_name("pinned_outlines.json")
SAMPLES = 16
TOLERANCE = 0.02  # pixels; processors round the kernels' sums differently


def frame():
    return ts.simulate(1, (240, 320), side="left", difficulty=0.5).scan


def volume():
    return ts.simulate(2, (24, 80, 96), spacing=(3, 0.9, 0.9), difficulty=0.4).scan


def with_pins(result, offset):
    return result.refit(result.outline.vertices[[5, 40]] + offset)


CASES = {
    "learned frame": lambda: ts.segment(frame()),
    "uncalibrated frame": lambda: ts.segment(ts.Scan(frame().pixels)),
    "mrf": lambda: ts.segment(frame(), method="mrf"),
    "near pins": lambda: with_pins(ts.segment(frame()), 4),
    "far pins": lambda: with_pins(ts.segment(frame(), method="mrf"), 25),
    "learned volume": lambda: ts.segment(volume()),
    "texture": lambda: ts.segment(volume(), method="texture"),
    "pinned volume": lambda: with_pins(ts.segment(volume()), (0, 9, 9)),
    "ended volume": lambda: ts.segment(volume()).edited(ts.Edits(apex=7, base=15)),
    "loop": lambda: ts.segment(ts.Scan(volume().pixels[10:13], 0.9, "cine")),
}


def summary(result):
    vertices = result.outline.vertices
    sampled = vertices[:: len(vertices) // SAMPLES]
    return [round(value, 3) for value in (result.confidence, *sampled.ravel().tolist())]


@pytest.mark.parametrize("name", CASES)
def test_an_outline_is_as_it_was_pinned(name):
    pinned = json.loads(PINNED.read_text())[name]
    np.testing.assert_allclose(summary(CASES[name]()), pinned, atol=TOLERANCE)


if __name__ == "__main__":
    lines = (f'"{name}": {json.dumps(summary(case()))}' for name, case in CASES.items())
    PINNED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
