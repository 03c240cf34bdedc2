"""A scan's outline and the user's work on it, as a file of plain arrays.

The outline itself is stored, so a case opens the same whatever has become of its model.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from napari_trusseg.cohort.work_arrays import (
    arrays_of_edits,
    arrays_of_structures,
    damaged,
    edits_in,
    read_arrays,
    structures_in,
    write_arrays,
)
from napari_trusseg.data.edits import Edits
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.models.model import Model
from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.pipeline.from_mask import from_mask
from napari_trusseg.pipeline.segmentation import segment
from napari_trusseg.probe.geometry import Probe, ScanPlane
from napari_trusseg.probe.hints import Hints
from napari_trusseg.probe.view import View
from napari_trusseg.results.findings import Findings
from napari_trusseg.results.provenance import GIVEN, Provenance
from napari_trusseg.results.result import Result
from napari_trusseg.results.structures import Structure
from napari_trusseg.results.verdict import Verdict

_PROBE = TypeAdapter(Probe)
_PROVENANCE = TypeAdapter(Provenance)
_VERDICTS = TypeAdapter(tuple[Verdict, ...])


@dataclass(frozen=True, eq=False)
class Remaker:
    """Makes a `scan`'s result again, with the `method` and `plane` that it had.

    Its `model` is loaded only then.
    """

    scan: Scan
    model: Callable[[], Model]
    method: str | None
    plane: ScanPlane | None

    def segmented(self, hints: Hints) -> Result:
        """Segment it, from any probe, box and initial outline that the user had given."""
        arguments = self.method, hints.probe, None, hints.start, self.plane, hints.box
        return segment(self.scan, self.model(), *arguments)

    def given(self, mask: Mask) -> Result:
        """Take the outline that the user had brought in."""
        return from_mask(self.scan, mask, self.model(), self.plane)


def write_saved_outline(path: Path, findings: Findings) -> None:
    """Save the result, its edits and the other structures."""
    result = findings.result
    arrays = {
        **_arrays_of_result(result),
        **_arrays_of_view(result.view),
        **_arrays_of_frames(result),
        **arrays_of_edits(result.edits),
        **arrays_of_structures(findings.other_structures),
    }
    if result.method == GIVEN:
        arrays["given"] = result.edited(Edits()).mask
    write_arrays(path, arrays)


def read_saved_outline(
    path: Path, remaker: Remaker, model: str
) -> tuple[Result, dict[str, Structure]]:
    """Return the result that `model` gave, as it was saved, and the other structures."""
    stored = read_arrays(path)
    try:
        _require_same_kind(stored, remaker.scan)
        edits = edits_in(stored)
        others = structures_in(stored)
        if "provenance" not in stored:  # format 1, which has the mask and the edits alone
            again = remaker.segmented(Hints()).edited(edits)
            return restored(again, stored["mask"], model), others
        return _result_in(stored, edits.checked(remaker.scan), remaker), others
    except (ValueError, KeyError, TypeError) as error:
        raise damaged(path) from error


def saved_mask(path: Path) -> Mask:
    """Return the mask alone."""
    return read_arrays(path)["mask"]


def restored(again: Result, mask: Mask, model: str) -> Result:
    """Give a result that was made `again` the `mask` that `model` gave, and count that no edit."""
    saved = replace(again, mask=mask, provenance=replace(again.provenance, model=model))
    return _Saved(saved, lambda: again)(again.edits)


@dataclass(frozen=True, eq=False)
class _Saved:
    """Gives the `saved` outline until it has to move. Only then is the scan segmented `again`."""

    saved: Result
    again: Callable[[], Result]

    def __call__(self, edits: Edits) -> Result:
        edits = edits.checked(self.saved.scan)
        if not _only_adds_painting(edits, self.saved.edits):
            return replace(self.again().edited(edits), refitter=self)
        mask = self.saved.mask.copy()
        edits.paint(mask)
        return replace(self.saved, mask=mask, edits=edits, refitter=self)


def _only_adds_painting(new: Edits, old: Edits) -> bool:
    def touched(edits: Edits) -> set[bytes]:
        return set(map(bytes, np.vstack([edits.painted, edits.erased])))

    def slices(edits: Edits) -> list[tuple[int, int, bool, bytes]]:
        return [
            (fixed.axis, fixed.index, fixed.pulls, fixed.mask.tobytes()) for fixed in edits.slices
        ]

    return (
        np.array_equal(new.pins, old.pins)
        and np.array_equal(new.outline, old.outline)  # type: ignore[arg-type]
        and (new.apex, new.base, slices(new)) == (old.apex, old.base, slices(old))
        and touched(new) >= touched(old)
    )


def _require_same_kind(stored: Mapping[str, Array], scan: Scan) -> None:
    kind = stored["kind"].item() if "kind" in stored else scan.kind
    if kind != scan.kind or stored["mask"].shape != scan.pixels.shape:
        raise TrussegError(
            f"{scan.name}: This was saved as a {kind} of {len(stored['mask'])} images, and "
            "was kept. To take it for anything else, write somewhere else, or pass --overwrite."
        )


def _arrays_of_view(view: View | None) -> dict[str, Any]:
    if view is None:
        return {}
    return {
        "probe": json.dumps(asdict(view.probe), default=float),
        "view": [view.probe_score, view.depth],
        "plane": view.plane.value,
        "seen_as": str(view.seen_as or ""),
        "fan": view.fan,
    }


def _view_in(stored: Mapping[str, Array]) -> View | None:
    if "probe" not in stored:
        return None
    probe = _PROBE.validate_json(stored["probe"].item())
    score, depth = stored["view"].tolist()
    plane = ScanPlane(stored["plane"].item())
    seen_as = str(stored.get("seen_as", ""))
    return View(probe, score, stored["fan"], depth, plane, ScanPlane(seen_as) if seen_as else None)


def _arrays_of_frames(result: Result) -> dict[str, Any]:
    views = [_arrays_of_view(view) for view in result.frame_views]
    return {
        "frame_verdicts": _VERDICTS.dump_json(result.verdict.frames),
        "frame_views": json.dumps(views, default=np.ndarray.tolist).encode(),
    }


def _frames_in(stored: Mapping[str, Array]) -> tuple[tuple[Verdict, ...], tuple[View | None, ...]]:
    if "frame_views" not in stored:
        return (), ()
    views = (
        _view_in({name: np.array(value) for name, value in view.items()})
        for view in json.loads(stored["frame_views"].item())
    )
    return _VERDICTS.validate_json(stored["frame_verdicts"].item()), tuple(views)


def _arrays_of_result(result: Result) -> dict[str, Any]:
    return {
        "kind": result.scan.kind.value,
        "provenance": json.dumps(asdict(result.provenance)),
        "mask": result.mask,
        "history": result.history[:1] + result.history[-1:],
        "uncertainty": result.uncertainty,
        "seen": result.seen,
        "confidence": result.verdict.confidence,
        "doubts": result.verdict.doubts,
        "notes": result.verdict.notes,
        "volume_range": result.verdict.volume_range or (),
    }


def _result_in(stored: Mapping[str, Array], edits: Edits, remaker: Remaker) -> Result:
    scan = remaker.scan
    view = _view_in(stored)
    provenance = _PROVENANCE.validate_json(stored["provenance"].item())
    history = tuple(stored["history"])
    given_probe = view.probe if view and provenance.has_given_probe else None
    given_start = history[0] if history and provenance.has_given_start else None
    box = np.array(provenance.box) if provenance.box else None
    hints = Hints(given_probe, given_start, box=box)
    given = stored.get("given")
    again = cache(lambda: remaker.segmented(hints) if given is None else remaker.given(given))
    frame_verdicts, frame_views = _frames_in(stored)
    saved = Result(
        scan=scan,
        mask=stored["mask"],
        history=history,
        view=view,
        verdict=Verdict(
            confidence=stored["confidence"].item(),
            doubts=tuple(stored["doubts"].tolist()),
            notes=tuple(stored["notes"].tolist()),
            volume_range=tuple(stored["volume_range"].tolist()) or None,
            frames=frame_verdicts,
        ),
        uncertainty=stored["uncertainty"],
        seen=stored["seen"],
        edits=edits,
        provenance=replace(provenance, spacing_source=scan.spacing_source),
        refitter=lambda edits: again().edited(edits),
        frame_views=frame_views,
    )
    return _Saved(saved, again)(edits)
