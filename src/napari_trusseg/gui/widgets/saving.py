"""The buttons that save the selected image's mask, and export its findings to a folder."""

from functools import partial

from napari_trusseg.gui.controls.dialogs import ask_where_to_save
from napari_trusseg.gui.images.scans import scan_of
from napari_trusseg.gui.session.corrections import Corrections
from napari_trusseg.gui.widgets.dock import Dock
from napari_trusseg.gui.widgets.export_dialog import ExportDialog, Order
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


def export(dock: Dock) -> None:
    """Ask what to write of the selected scan, and write it with its row in an output folder."""
    work = dock.session.corrections()
    _ = work.findings  # which says so if there is nothing to export
    dialog = ExportDialog(dock, dock.session, [work])
    dialog.ordered.connect(lambda order: dock.attempt(partial(_export, dock, work, order)))
    dialog.open_beside(dock)


def _export(dock: Dock, work: Corrections, order: Order) -> None:
    work.use_details(order.details)
    findings = work.findings
    model = work.document.model
    filing = work.document.filing_in(order.folder)

    def exporting() -> Work[list[str]]:
        yield Progress("Exporting", 0.3)
        return filing.export(findings, model, order.formats)

    def finish(remarks: list[str]) -> None:
        assert filing.record
        work.settle()  # which keeps where it went, so that a later export replaces these files
        names = [*filing.record.files, filing.folder.table.name]
        wrote = f"Wrote in {order.folder}: {', '.join(names)}."
        dock.job.say(" ".join([*remarks, wrote]), error=bool(remarks))

    dock.job.start(exporting(), finish, may_cancel=False)
