"""Filing a two-view volume in an output folder, beside any other results."""

from collections.abc import Sequence
from pathlib import Path

from napari_trusseg.cohort.folder import Folder
from napari_trusseg.cohort.table import add_rows, earlier_rows, row_of
from napari_trusseg.exporting.saving import export, stem_for
from napari_trusseg.io.files import numbered
from napari_trusseg.results.two_views import TwoViews


def file_two_views(
    views: TwoViews, out: Path, formats: Sequence[str], stem: str = "", overwrite: bool = False
) -> list[Path]:
    """Write the files and the row of ``results.csv``, and return the files."""
    stem = stem or stem_for(views)
    files = export(views, out, formats, stem, overwrite)
    add_rows(Folder(out), [row_of(views.row(), stem)])
    return files


def free_stem(views: TwoViews, out: Path) -> str:
    """Return a stem that no file in the folder starts with, and no row of its table has."""
    names = [path.name for path in out.glob("*")]
    rows = earlier_rows(Folder(out).table)

    def is_taken(stem: str) -> bool:
        return stem in rows or any(name.startswith(f"{stem}_") for name in names)

    return next(stem for stem in numbered(stem_for(views)) if not is_taken(stem))
