"""Compiles the kernels in the background, while the user is still opening a scan."""

from collections.abc import Iterator
from functools import cache
from threading import Lock

import pint
from napari.layers import Shapes
from qtpy.QtWidgets import QApplication
from superqt.utils import WorkerBase, create_worker

from napari_trusseg.phantom.scans import simulate
from napari_trusseg.pipeline.segmentation import steps
from napari_trusseg.pipeline.steps import ResultStep

_WARMING = Lock()


@cache
def start_warming() -> WorkerBase[None]:
    """Start once in a process. Quitting ends it at the next step."""
    # pint builds its registry on first use, and a second thread that uses it meanwhile fails.
    pint.get_application_registry().Unit("mm")
    worker = create_worker(_warm_up, _start_thread=True)
    QApplication.instance().aboutToQuit.connect(worker.quit)
    return worker


@cache
def warm_up_napari() -> None:
    """Make a first Shapes layer, because napari compiles for seconds when it makes one."""
    with _WARMING:
        Shapes(ndim=2)


def _warm_up() -> Iterator[None]:
    for shape in ((96, 128), (12, 64, 64)):
        for step in steps(simulate(0, shape).scan):
            yield
            if isinstance(step, ResultStep) and step.result.found:
                step.result.refit(step.result.outline.vertices[:1] + 1)
    warm_up_napari()
