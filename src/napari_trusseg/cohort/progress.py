"""The user's work on one scan, as a file of plain arrays."""

import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from napari_trusseg.arrays import Mask
from napari_trusseg.edits import Edits, FixedSlice
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.findings import Findings
from napari_trusseg.io.files import writing
from napari_trusseg.io.limits import MOST_PIXELS
from napari_trusseg.result import Result


def write_progress(path: Path, findings: Findings) -> None:
    """Save the edits, the mask that they gave, and the other structures."""
    edits = findings.result.edits
    arrays: dict[str, Any] = {
        "mask": findings.result.mask,
        "pins": edits.pins,
        "painted": edits.painted,
        "erased": edits.erased,
        "ends": [-1 if end is None else end for end in (edits.apex, edits.base)],
        "slices": [(fixed.axis, fixed.index) for fixed in edits.slices],
        "others": list(findings.others),
        **{f"slice{number}": fixed.mask for number, fixed in enumerate(edits.slices)},
        **{f"other{number}": mask for number, mask in enumerate(findings.others.values())},
    }
    with naming(path), writing(path) as draft:
        np.savez_compressed(draft, **arrays)


def read_progress(path: Path, automatic: Result) -> tuple[Result, dict[str, Mask]]:
    """Return a result with the saved edits and the saved mask, and the other structures."""
    try:
        with np.load(path, allow_pickle=False) as stored:
            if sum(member.file_size for member in stored.zip.infolist()) > 8 * MOST_PIXELS:
                raise ValueError
            apex, base = (None if end < 0 else end for end in stored["ends"].tolist())
            places = enumerate(stored["slices"].tolist())
            slices = tuple(FixedSlice(a, i, stored[f"slice{n}"]) for n, (a, i) in places)
            edits = Edits(stored["pins"], slices, apex, base, stored["painted"], stored["erased"])
            others = {name: stored[f"other{n}"] for n, name in enumerate(stored["others"].tolist())}
            mask = stored["mask"]
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise TrussegError(f"{path}: The saved corrections are damaged.") from error
    # Another version may refit a little differently, and what the user saw must come back.
    return automatic.edited(edits).with_mask(mask), others
