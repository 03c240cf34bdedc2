"""Each feature as a Python call, as a command and as presses in the window, for `interfaces.py`.

A feature takes the inputs of one size. No speed was tuned on these seeds and shapes.
"""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from clicks import User
from qtpy.QtWidgets import QDoubleSpinBox

import napari_trusseg as ts
from napari_trusseg.exporting.formats import FORMATS
from napari_trusseg.gui.widgets.export_dialog import ExportDialog
from napari_trusseg.gui.widgets.sweep_dialog import SweepDialog
from napari_trusseg.io.masks import write_pixels
from napari_trusseg.phantom.loops import simulate_loop

Call = Callable[[], object]

SEED = 7000
FIELD_MM = 80.0
SWEEP_DEGREES = (-75, 75)
DETAILS = ts.Details(sides=ts.Sides("right", "last"))
SIDES = ["--patient-left", "right", "--base-end", "last"]


@dataclass(frozen=True)
class Ways:
    """One piece of work. `window` prepares the window, and returns the presses to time."""

    python: Call
    command: list | None = None
    window: Callable[[User], Call] | None = None


@dataclass(frozen=True)
class Inputs:
    """Files in a `folder`, with so many `times` the pixels, the frames or the cases."""

    folder: Path
    times: int

    def new_folder(self) -> Path:
        """Return an empty folder for results."""
        return Path(tempfile.mkdtemp(dir=self.folder))

    def enlarged(self, *shape: int) -> tuple[int, ...]:
        """Return a shape with `times` the pixels."""
        return tuple(round(side * self.times ** (1 / len(shape))) for side in shape)

    def saved(self, name: str, scan: ts.Scan) -> Path:
        """Write a scan."""
        path = self.folder / f"{name}.nrrd"
        write_pixels(path, scan.pixels, scan)
        return path

    @cached_property
    def frame(self) -> Path:
        """A transverse frame."""
        return self.saved("frame", ts.simulate(SEED, self.enlarged(400, 520)).scan)

    @cached_property
    def phantom(self) -> ts.Phantom:
        """A volume with its true outline."""
        shape = self.enlarged(90, 120, 130)
        return ts.simulate(SEED, shape, spacing=tuple(FIELD_MM / np.array(shape)))

    @cached_property
    def volume(self) -> Path:
        """That volume."""
        return self.saved("volume", self.phantom.scan)

    @cached_property
    def dataset(self) -> Path:
        """Frames with their true outlines."""
        cases = [ts.simulate(SEED + number, (400, 520)) for number in range(4 * self.times)]
        ts.write_cases(self.folder / "cases", cases)
        return self.folder / "cases"


def opening(inputs: Inputs) -> Ways:
    """Open a volume."""
    path = inputs.volume
    return Ways(partial(ts.read_scan, path), ["info", path], lambda user: partial(user.drop, path))


def frame(inputs: Inputs) -> Ways:
    """Segment a frame."""
    return _segmenting(inputs.frame)


def mrf(inputs: Inputs) -> Ways:
    """Segment a frame with `mrf`."""
    return _segmenting(inputs.frame, "mrf")


def volume(inputs: Inputs) -> Ways:
    """Segment a volume."""
    return _segmenting(inputs.volume)


def texture(inputs: Inputs) -> Ways:
    """Segment a volume with `texture`."""
    return _segmenting(inputs.volume, "texture")


def loop(inputs: Inputs) -> Ways:
    """Segment a loop."""
    scan = simulate_loop(SEED, (400, 520)).scan
    frames = scan.pixels[np.arange(12 * inputs.times) % len(scan.pixels)]
    return _segmenting(inputs.saved("loop", ts.Scan(frames, scan.spacing, "cine")))


def sweep(inputs: Inputs) -> Ways:
    """Make a volume of a sweep."""
    phantom = ts.simulate_sweep(SEED, inputs.enlarged(45, 100, 130))
    path, radius = inputs.saved("sweep", phantom.scan), phantom.probe_radius

    def window(user: User) -> Call:
        user.drop(path)
        user.press(user.tab("Segment"), "Sweep...")
        dialog = user.window.findChild(SweepDialog)
        fields = dialog.first, dialog.last, dialog.radius
        for field, value in zip(fields, (*SWEEP_DEGREES, radius), strict=True):
            field.setValue(value)
        return partial(user.press, dialog, "OK")

    angles = ",".join(map(str, SWEEP_DEGREES))
    command = ["info", path, f"--sweep={angles}", f"--probe-radius={radius}"]
    return Ways(partial(ts.reconstruct, phantom.scan, SWEEP_DEGREES, radius), command, window)


def two_views(inputs: Inputs) -> Ways:
    """Measure two views."""
    along = ts.simulate(SEED, inputs.enlarged(400, 520), plane="sagittal").scan
    paths = inputs.frame, inputs.saved("sagittal", along)

    def window(user: User) -> Call:
        user.drop(*paths)
        return partial(user.press, user.tab("Two views"), "Measure")

    scans = [ts.read_scan(path) for path in paths]
    return Ways(lambda: ts.two_view(*map(ts.segment, scans)), ["two-view", *paths], window)


def outline(inputs: Inputs) -> Ways:
    """Take another program's outline of a volume."""
    phantom, folder = inputs.phantom, inputs.new_folder()
    ts.write_mask(folder / "volume.nrrd", phantom.mask, phantom.scan)
    command = ["segment", inputs.volume, "--outlines", folder]
    return Ways(partial(ts.from_mask, phantom.scan, phantom.mask), command)


def pin(inputs: Inputs) -> Ways:
    """Pin a volume."""
    result = ts.segment(inputs.volume)
    surface = result.outline
    widest = surface.vertices[:, 2].argmax()
    point = surface.vertices[widest] + 4 * surface.normals[widest] / result.scan.spacing

    def window(user: User) -> Call:
        user.press(_segmented(user, inputs.volume), "Pin")
        return partial(user.point, 0, point)

    return Ways(partial(result.refit, [point]), window=window)


def margin(inputs: Inputs) -> Ways:
    """Add a margin to a volume."""
    result = ts.segment(inputs.volume)
    details = replace(DETAILS, margins=ts.Margins.parse("3"))

    def widen(user: User, field: QDoubleSpinBox) -> None:
        field.setValue(3)
        while not user.session.scene.outlined:
            user.wait()

    def window(user: User) -> Call:
        _segmented(user, inputs.volume)
        field = user.tab("Measure").margins.all_sides
        return partial(widen, user, field)

    command = ["segment", inputs.volume, "--margin", "3", *SIDES]
    return Ways(lambda: ts.Findings(replace(result), details).expanded, command, window)


def export(inputs: Inputs) -> Ways:
    """Export a volume in all formats."""
    result = ts.segment(inputs.volume)

    def python() -> None:
        ts.export(ts.Findings(replace(result), DETAILS), inputs.new_folder(), list(FORMATS))

    def window(user: User) -> Call:
        _segmented(user, inputs.volume)
        user.session.work.use_details(DETAILS)
        user.press(user.tab("Measure"), "Export...")
        dialog = user.window.findChild(ExportDialog)
        dialog.folder.setText(str(inputs.new_folder()))
        for box in dialog.formats.values():
            box.setChecked(True)
        return partial(user.press, dialog, "Export")

    return Ways(python, ["segment", inputs.volume, "--format", ",".join(FORMATS), *SIDES], window)


def cohort(inputs: Inputs) -> Ways:
    """Segment a folder of frames."""
    scans = inputs.dataset / "images"

    def press(user: User, dock: object) -> None:
        with (
            patch("napari_trusseg.gui.docks.review.ticked_formats", return_value=("mask",)),
            patch("napari_trusseg.gui.docks.review.ask_for_folder") as ask,
        ):
            ask.side_effect = scans, inputs.new_folder()
            user.press(dock, "Segment folder...")

    return Ways(
        lambda: ts.segment_folder(scans, inputs.new_folder()),
        ["segment", scans],
        lambda user: partial(press, user, user.tab("Review")),
    )


def study(inputs: Inputs) -> Ways:
    """Evaluate a folder, with its report."""
    outlines, labels = inputs.new_folder(), inputs.dataset / "labels"
    ts.segment_folder(inputs.dataset / "images", outlines)
    return Ways(
        lambda: ts.evaluate(outlines, labels).write_report(inputs.new_folder()),
        ["evaluate", outlines, labels, "--overwrite", "--report", inputs.new_folder()],
    )


def adapt(inputs: Inputs) -> Ways:
    """Adapt the model."""
    cases = ts.read_cases(inputs.dataset)

    def window(user: User) -> Call:
        for case in cases:
            user.session.add_case(case)
        dock = user.tab("Training")
        dock.pages.setCurrentIndex(0)
        return partial(user.press, dock, "Adapt")

    model = inputs.folder / "adapted.trusseg"
    command = ["train", inputs.dataset, "--base", "built-in", "--overwrite", "--out", model]
    return Ways(partial(ts.train, cases, base=ts.built_in_model()), command, window)


def _segmenting(path: Path, method: str | None = None) -> Ways:
    def window(user: User) -> Call:
        user.drop(path)
        user.session.use_method(method)
        return partial(user.press, user.tab("Segment"), "Segment")

    command = ["segment", path, *(["--method", method] if method else [])]
    scan = ts.read_scan(path)
    return Ways(lambda: ts.segment(scan, method=method).mask, command, window)


def _segmented(user: User, path: Path) -> object:
    user.drop(path)
    user.session.use_method(None)
    dock = user.tab("Segment")
    user.press(dock, "Segment")
    return dock


FEATURES = (
    opening, frame, mrf, volume, texture, loop, sweep, two_views, outline, pin, margin, export,
    cohort, study, adapt,
)  # fmt: skip
