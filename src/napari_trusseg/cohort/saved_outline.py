"""A scan's outline and the user's work on it, as a file of plain arrays.

The outline itself is stored, so a case opens the same whatever has become of its model.
"""

import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from napari_trusseg.data.edits import Edits, FixedSlice
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.io.files import writing
from napari_trusseg.io.limits import MOST_PIXELS
from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.probe.geometry import Probe
from napari_trusseg.probe.view import View
from napari_trusseg.results.findings import Findings
from napari_trusseg.results.result import Result
from napari_trusseg.results.verdict import Verdict

Segment = Callable[[Probe | None], Result]
"""Segments the scan again, with a probe that the user had placed."""

_NO_END = -1


def write_progress(path: Path, findings: Findings) -> None:
    """Save the result, its edits and the other structures."""
    result, edits = findings.result, findings.result.edits
    arrays: dict[str, Any] = {
        "mask": result.mask,
        "pins": edits.pins,
        "painted": edits.painted,
        "erased": edits.erased,
        "ends": [_NO_END if end is None else end for end in (edits.apex, edits.base)],
        "slices": [(fixed.axis, fixed.index) for fixed in edits.slices],
        "others": list(findings.others),
        **{f"slice{number}": fixed.mask for number, fixed in enumerate(edits.slices)},
        **{f"other{number}": mask for number, mask in enumerate(findings.others.values())},
        "made_by": [result.scan.kind, result.model, result.method],
        "history": result.history[:1] + result.history[-1:],
        "uncertainty": result.uncertainty,
        "seen": result.seen,
        "confidence": result.verdict.confidence,
        "doubts": result.verdict.doubts,
        "notes": result.verdict.notes,
    }
    if view := result.view:
        probe = view.probe
        arrays["probe"] = [
            *probe.centre,
            probe.radius,
            probe.slice_axis,
            view.probe_score,
            view.depth,
        ]
        arrays["side"] = probe.side
        arrays["fan"] = view.fan
    with naming(path), writing(path) as draft:
        np.savez_compressed(draft, **arrays)


def read_progress(
    path: Path, scan: Scan, model: str, segment: Segment
) -> tuple[Result, dict[str, Mask]]:
    """Return the result that `model` gave, as it was saved, and the other structures."""
    stored = _load(path)
    try:
        edits = _edits_in(stored)
        others = {name: stored[f"other{n}"] for n, name in enumerate(stored["others"].tolist())}
        kind = stored["made_by"][0] if "made_by" in stored else scan.kind
        if (kind, stored["mask"].shape) != (scan.kind, scan.pixels.shape):
            raise TrussegError(
                f"{scan.name}: This was saved as a {kind} of {len(stored['mask'])} images, and "
                "was kept. To take it for anything else, write somewhere else, or pass --overwrite."
            )
        if "made_by" not in stored:  # format 1, which has the mask and the edits alone
            return restored(segment(None).edited(edits), stored["mask"], model), others
        return _result_in(stored, scan, edits.checked(scan), segment), others
    except (ValueError, KeyError, TypeError) as error:
        raise _damaged(path) from error


def saved_mask(path: Path) -> Mask:
    """Return the mask alone."""
    return _load(path)["mask"]


def restored(again: Result, mask: Mask, model: str) -> Result:
    """Give a result that was made `again` the `mask` that `model` gave, and count that no edit."""
    return _Saved(replace(again, mask=mask, model=model), lambda: again)(again.edits)


@dataclass(frozen=True, eq=False)
class _Saved:
    """Gives the `saved` outline until it has to move. Only then is the scan segmented `again`."""

    saved: Result
    again: Callable[[], Result]

    def __call__(self, edits: Edits) -> Result:
        edits = edits.checked(self.saved.scan)
        if not _only_adds_painting(edits, self.saved.edits):
            return replace(self.again().edited(edits), _refit=self)
        mask = self.saved.mask.copy()
        edits.paint(mask)
        return replace(self.saved, mask=mask, edits=edits, _refit=self)


def _only_adds_painting(new: Edits, old: Edits) -> bool:
    def touched(edits: Edits) -> set[bytes]:
        return set(map(bytes, np.vstack([edits.painted, edits.erased])))

    def slices(edits: Edits) -> list[tuple[int, int, bytes]]:
        return [(fixed.axis, fixed.index, fixed.mask.tobytes()) for fixed in edits.slices]

    return (
        np.array_equal(new.pins, old.pins)
        and (new.apex, new.base, slices(new)) == (old.apex, old.base, slices(old))
        and touched(new) >= touched(old)
    )


def _load(path: Path) -> dict[str, Array]:
    try:
        with np.load(path, allow_pickle=False) as stored:
            if sum(member.file_size for member in stored.zip.infolist()) > 8 * MOST_PIXELS:
                raise _damaged(path)
            return dict(stored)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise _damaged(path) from error


def _edits_in(stored: Mapping[str, Array]) -> Edits:
    apex, base = (None if end == _NO_END else end for end in stored["ends"].tolist())
    slices = tuple(
        FixedSlice(axis, index, stored[f"slice{number}"])
        for number, (axis, index) in enumerate(stored["slices"].tolist())
    )
    return Edits(stored["pins"], slices, apex, base, stored["painted"], stored["erased"])


def _result_in(stored: Mapping[str, Array], scan: Scan, edits: Edits, segment: Segment) -> Result:
    view = None
    if "probe" in stored:
        row, column, radius, slice_axis, score, depth = stored["probe"].tolist()
        probe = Probe((row, column), radius, stored["side"].item(), int(slice_axis))
        view = View(probe, score, stored["fan"], depth)
    again = cache(lambda: segment(view.probe if view and view.probe_score == 1 else None))
    _, model, method = stored["made_by"].tolist()
    saved = Result(
        scan=scan,
        mask=stored["mask"],
        history=tuple(stored["history"]),
        view=view,
        verdict=Verdict(
            confidence=stored["confidence"].item(),
            doubts=tuple(stored["doubts"].tolist()),
            notes=tuple(stored["notes"].tolist()),
        ),
        uncertainty=stored["uncertainty"],
        seen=stored["seen"],
        edits=edits,
        _refit=lambda edits: again().edited(edits),
        model=model,
        method=method,
    )
    return _Saved(saved, again)(edits)


def _damaged(path: Path) -> TrussegError:
    return TrussegError(f"{path}: The saved corrections are damaged.")
