"""The steps that the pipeline adds to a method's, which carry results."""

from dataclasses import dataclass

from napari_trusseg.methods.steps import Step
from napari_trusseg.results.result import Result


@dataclass(frozen=True, eq=False)
class FrameStep(Step):
    """One more frame of a cine loop is done. `result` is that frame's own."""

    name = "frame"
    share = 0.5
    number: int
    result: Result


@dataclass(frozen=True, eq=False)
class ResultStep(Step):
    """The last step."""

    name = "result"
    share = 1.0
    result: Result
