"""Finding the outline that another program made for each scan of a cohort."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from napari_trusseg.data.cases import Case
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.exporting.formats import FORMATS
from napari_trusseg.io.dataset import files_by_case, listed_key
from napari_trusseg.io.masks import read_mask
from napari_trusseg.io.placing import Label
from napari_trusseg.io.sources import Source
from napari_trusseg.numerics.arrays import Mask

# What may follow a scan's name in its outline's, as in our own exports. The first that fits wins.
_ENDINGS = ("", *(FORMATS[name].endings[0] for name in ("rtstruct", "seg", "slicer")))


@dataclass(frozen=True)
class OutlineFile:
    """The `file` with one scan's outline, if there is one, and the gland's `label` in that."""

    file: Path | None
    label: Label = None

    def content(self) -> str:
        """Return what changes when the outline does."""
        return f"{Source.of_file(self._existing()).content()} {self.label}"

    def read(self, scan: Scan) -> Mask:
        """Read the gland, and fill in any slices between drawn ones."""
        mask = read_mask(self._existing(), self.label, scan)
        with naming(self._existing().name):
            return Case(scan, mask).whole_mask

    def _existing(self) -> Path:
        if self.file is None:
            raise TrussegError("No outline is named after this scan. Add one, or leave it out.")
        return self.file


def outlines_for(stems: Collection[str], path: Path, label: Label) -> dict[str, OutlineFile]:
    """Pair each stem with a folder's file of its name, or a single scan with one file."""
    if path.is_file():
        if len(stems) > 1:
            raise TrussegError(f"{path}: For several scans, give a folder of outlines.")
        return dict.fromkeys(stems, OutlineFile(path, label))
    files = {key: file for key, file in files_by_case(path).items() if file.is_file()}
    outlines = {}
    for stem in stems:
        keys = (listed_key(f"{stem}{ending}.png") for ending in _ENDINGS)
        outlines[stem] = OutlineFile(
            next((files[key] for key in keys if key in files), None), label
        )
    return outlines
