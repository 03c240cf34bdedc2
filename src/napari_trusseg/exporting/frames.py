"""A cine loop's frames as a CSV table."""

from pathlib import Path

from napari_trusseg.io.table import Row, write_table
from napari_trusseg.results.frames import FrameSummary
from napari_trusseg.results.result import Result

_MEASURES = ("area_px", "area_mm2", "width_mm", "height_mm", "length_mm")


def write_frames(path: Path, result: Result) -> None:
    """Write a row for each frame, with its size and its confidence."""
    best = result.best_frame
    write_table(path, (_row_of(frame, is_best=frame.number == best) for frame in result.frames))


def _row_of(frame: FrameSummary, is_best: bool) -> Row:
    return {
        "frame": frame.number,
        "status": frame.status.value if frame.found else "no gland",
        "confidence": round(frame.confidence, 3),
        "plane": frame.plane and frame.plane.value,
        **{name: getattr(frame.measures, name) for name in _MEASURES},
        "best": "yes" if is_best else "no",
        "message": frame.message,
    }
