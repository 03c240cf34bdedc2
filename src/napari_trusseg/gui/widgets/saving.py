"""The buttons that save the selected image's mask, and export its findings to a folder."""

from napari_trusseg.exporting.formats import FORMATS
from napari_trusseg.gui.images.scans import scan_of
from napari_trusseg.gui.session import preferences
from napari_trusseg.gui.widgets.dialogs import ask_for_folder, ask_where_to_save
from napari_trusseg.gui.widgets.dock import Dock
from napari_trusseg.io.dataset import free_name
from napari_trusseg.io.masks import MASK_SUFFIXES, mask_suffix, write_mask
from napari_trusseg.progress import Progress, Work


def save_mask(dock: Dock) -> None:
    """Save the result's mask, or a selected one of the user's own."""
    scan = scan_of(dock.session.board().image)
    name, mask = dock.session.selected_mask()
    offered = f"{free_name(scan.name, [])}_mask{mask_suffix(scan)}"
    if path := ask_where_to_save(dock, f"Save {name}", offered, MASK_SUFFIXES):
        write_mask(path, mask, scan)
        dock.job.say(f"Saved {name} as {path}")


def ticked_formats() -> tuple[str, ...]:
    """Return the formats that Export writes."""
    ticked = preferences.recall("formats", "mask html").split()
    return tuple(name for name in FORMATS if name in ticked)


def export(dock: Dock) -> None:
    """Write the selected image's files and its row in an output folder."""
    corrections = dock.session.corrections()
    findings = corrections.findings
    model = corrections.document.model
    formats = ticked_formats()
    if not (path := ask_for_folder(dock, "Export to")):
        return
    filing = corrections.document.filing_in(path)

    def exporting() -> Work[list[str]]:
        yield Progress("Exporting", 0.3)
        return filing.export(findings, model, formats)

    def finish(remarks: list[str]) -> None:
        assert filing.record
        names = [*filing.record.files, filing.folder.table.name]
        wrote = f"Wrote {', '.join(names)} in {path}."
        dock.job.say(" ".join([*remarks, wrote]), error=bool(remarks))

    dock.job.start(exporting(), finish, may_cancel=False)
