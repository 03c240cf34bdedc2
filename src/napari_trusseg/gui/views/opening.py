"""Opening what the user chose or dropped: scans, or outlines of the scan that is showing."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from napari_trusseg.cohort.folder import Folder
from napari_trusseg.document.importing import Offered, Role, imported, outlines_in, read_outlines
from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.controls.labels import plain_label
from napari_trusseg.gui.images.reading import read_scans
from napari_trusseg.gui.session.corrections import Corrections
from napari_trusseg.gui.session.runs import Run
from napari_trusseg.gui.session.session import Session
from napari_trusseg.progress import finish


def open_paths(parent: QWidget, session: Session, paths: Sequence[Path]) -> None:
    """Open the scans among some files and folders, and then offer the outlines among them."""
    for path in paths:
        if path.is_dir() and _holds_only_results(Folder(path)):
            raise TrussegError(
                f"{path.name}: This is a folder of results. Use Open folder in the Review dock."
            )
    outlines = {path: offered for path in paths if (offered := _offered_in(path))}
    scans = [path for path in paths if path not in outlines]
    if outlines and not scans and session.image is None:
        raise TrussegError(f"{next(iter(outlines)).name}: This is an outline. Open its scan first.")
    for scan in read_scans(scans):
        session.open(scan)
    for path, offered in outlines.items():
        ImportDialog(parent, session, path, offered).open()


def offer_outlines(parent: QWidget, session: Session, path: Path) -> None:
    """Ask what to do with the outlines in a file."""
    offered = outlines_in(path)
    if not offered:
        raise TrussegError(f"{path.name}: This holds no outline. Use Open for a scan.")
    ImportDialog(parent, session, path, offered).open()


def are_outlines(paths: Sequence[Path]) -> bool:
    """Tell whether every one of some files holds outlines, and no scan."""
    return bool(paths) and all(map(_offered_in, paths))


def _holds_only_results(folder: Folder) -> bool:
    """Tell whether a folder has results, and none of their scans."""
    records = folder.sound_records()
    files = (file for record in records for file in folder.source_of(record).files)
    return bool(records) and not any(file.is_relative_to(folder.path.resolve()) for file in files)


def _offered_in(path: Path) -> list[Offered]:
    with suppress(TrussegError):  # reading it as a scan then gives the reason
        return outlines_in(path)
    return []


class ImportDialog(QDialog):
    """Asks what each of the outlines in a file is for, and brings them onto the selected scan."""

    def __init__(
        self, parent: QWidget, session: Session, path: Path, offered: Sequence[Offered]
    ) -> None:
        super().__init__(parent.window(), windowTitle="Bring in outlines")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._session = session
        self._work = session.corrections()
        self._path = path
        self.roles: dict[Offered, QComboBox] = {}
        form = QFormLayout(rows := QWidget())
        for each in offered:
            role = QComboBox(toolTip="What to do with this outline.")
            role.addItems(list(Role))
            role.setCurrentText(self._usual_role(each))
            self.roles[each] = role
            name = plain_label(each.name)
            name.setWordWrap(False)
            name.setMinimumWidth(0)
            form.addRow(name, role)
        scroll = QScrollArea(widgetResizable=True)
        scroll.setWidget(rows)
        self.problem = plain_label(is_warning=True)
        standard = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(standard.Ok | standard.Cancel)
        buttons.accepted.connect(self._bring_in)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        layout.addWidget(plain_label(f"From {path.name} onto {self._work.board.image.name}:"))
        for widget in (scroll, self.problem, buttons):
            layout.addWidget(widget)
        self.setMinimumWidth(460)

    def _usual_role(self, offered: Offered) -> Role:
        """Never suggest replacing an outline that is showing."""
        if not offered.is_gland:
            return Role.STRUCTURE
        is_taken = any(self.roles[each].currentText() == Role.GLAND for each in self.roles)
        return Role.REFERENCE if is_taken or self._work.scene.result else Role.GLAND

    def _bring_in(self) -> None:
        roles = {each: Role(box.currentText()) for each, box in self.roles.items()}
        try:
            bring_in(self._session, self._work, self._path, roles)
        except (TrussegError, OSError) as error:
            self.problem.setText(str(error))
            return
        self.accept()


def bring_in(session: Session, work: Corrections, path: Path, roles: dict[Offered, Role]) -> None:
    """Add outlines as one step to undo. The scan is segmented first, to find its probe."""
    outlines = read_outlines(path, roles, work.document.scan)
    if not outlines:
        return
    if work.document.fitting_result is None:
        run = Run(session, work)
        finish(run.advance(), run.show)
    findings = work.findings
    work.change_state(lambda state: imported(state, findings, outlines))
    session.desk.show_scan()
