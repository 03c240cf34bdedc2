import threading
import time

import pytest
from qtpy.QtCore import QThreadPool

import napari_trusseg as ts
from napari_trusseg.gui.plugin.window import PLUGIN
from napari_trusseg.gui.widgets.job import JobBar
from napari_trusseg.methods import papers
from napari_trusseg.pipeline import refit


@pytest.fixture
def held(window, monkeypatch):
    """Holds the pipeline inside the pose search until `release` is set."""
    window.session.use_method("mrf")
    search, entered, release = papers.search_pose, threading.Event(), threading.Event()

    def waiting(*arguments):
        assert threading.current_thread() is not threading.main_thread()
        entered.set()
        release.wait(60)
        return search(*arguments)

    monkeypatch.setattr(papers, "search_pose", waiting)
    yield entered, release
    release.set()


def start_and_hold(window, held):
    window.press("Deformation", "Run", wait=False)
    window.qtbot.waitUntil(held[0].is_set, timeout=120_000)


def let_go(window, held):
    held[1].set()
    QThreadPool.globalInstance().waitForDone()
    window.qtbot.wait(200)


def test_cancel_frees_the_dock_while_a_step_is_still_running(window, held):
    start_and_hold(window, held)
    assert window.press("Deformation", "Cancel", wait=False) == "Cancelled."
    assert not window.docks["Deformation"].job.busy
    let_go(window, held)
    assert window.names() == ["phantom0000"]
    assert "Result: ok" in window.press("Deformation", "Run")


def test_deleting_the_image_mid_run_leaves_no_layers(window, held):
    start_and_hold(window, held)
    window.viewer.layers.clear()
    let_go(window, held)
    window.qtbot.waitUntil(lambda: not window.docks["Deformation"].job.busy)
    assert window.names() == []


def test_closing_the_window_mid_run_stops_the_work(window, held, monkeypatch):
    reached = []
    monkeypatch.setattr(refit.Judge, "__call__", lambda *_: reached.append("the end"))
    start_and_hold(window, held)
    window.viewer.close()
    window.qtbot.wait(200)
    let_go(window, held)
    assert reached == []


def test_a_dock_closed_mid_run_reopens_with_the_same_model(window, held, model):
    window.session.use_model(model)
    start_and_hold(window, held)
    window.viewer.window.remove_dock_widget(window.docks.pop("Deformation"))
    let_go(window, held)
    _, window.docks["Deformation"] = window.viewer.window.add_plugin_dock_widget(
        PLUGIN, "Deformation"
    )
    assert window.docks["Deformation"].session.choice.trained is model
    assert "Result: ok" in window.press("Deformation", "Run")


def test_a_runtime_error_in_a_worker_is_not_swallowed(qtbot):
    def failing():
        raise RuntimeError("out of luck")
        yield

    qtbot.addWidget(bar := JobBar())
    with qtbot.captureExceptions() as raised:
        bar.start(failing(), done=pytest.fail)
        qtbot.waitUntil(lambda: not bar.busy, timeout=60_000)
    assert bar.status.text() == "A fault in napari-trusseg: RuntimeError."
    ((_, error, _),) = raised
    assert "out of luck" not in str(error)


def test_a_running_job_is_not_displaced_and_a_save_is_not_cancelled(qtbot):
    release, ended = threading.Event(), []

    def saving():
        yield release.wait(60)

    qtbot.addWidget(bar := JobBar())
    bar.start(saving(), done=ended.append, may_cancel=False)
    bar.cancel()
    with pytest.raises(ts.TrussegError, match="Wait for the work"):
        bar.when_ready(pytest.fail)
    release.set()
    qtbot.waitUntil(lambda: ended == [None], timeout=60_000)


def test_a_job_ends_when_its_bar_is_deleted(qtbot):
    ended = threading.Event()

    def endless():
        try:
            while True:
                yield time.sleep(0.01)
        finally:
            ended.set()

    seen, bar = [], JobBar()
    bar.start(endless(), done=pytest.fail, show=seen.append)
    qtbot.waitUntil(lambda: bool(seen), timeout=60_000)
    bar.deleteLater()
    qtbot.waitUntil(ended.is_set)
