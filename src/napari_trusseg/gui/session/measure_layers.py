"""Keeps the calipers, the sides and the margin of every scan in step with its outline."""

from contextlib import suppress
from weakref import WeakKeyDictionary

from qtpy.QtCore import QObject

from napari_trusseg.errors import TrussegError
from napari_trusseg.gui.layers.board import Board
from napari_trusseg.gui.layers.measure_drawings import CALIPERS, MARGIN, SIDES, draw_findings
from napari_trusseg.gui.session.session import Session
from napari_trusseg.results.findings import Findings

_ROLES = (CALIPERS, SIDES, MARGIN)


class MeasureLayers(QObject):
    """Belongs to the session, so these layers follow edits when their dock is hidden or gone."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self._drawn: WeakKeyDictionary[Board, Findings | None] = WeakKeyDictionary()
        session.touched.connect(self._follow_edits)

    @classmethod
    def of(cls, session: Session) -> "MeasureLayers":
        """Return the one that a session has."""
        return session.findChild(cls) or cls(session)

    def update(self, board: Board) -> Findings:
        """Measure a scan's final mask, and draw whatever has changed. Return the findings."""
        drawn = self._drawn.get(board)
        try:
            findings = self._session.corrections(board).findings
            if drawn and _have_same_outline(drawn, findings):
                return drawn if not (drawn.others or findings.others) else findings
            drawings = {drawing.role: drawing for drawing in draw_findings(findings)}
        except TrussegError:
            self._drawn[board] = None
            for role in _ROLES:
                board.clear(role)
            raise
        self._drawn[board] = findings
        for role in _ROLES:
            if role in drawings:
                board.show(drawings[role])
            else:
                board.clear(role)
        return findings

    def _follow_edits(self) -> None:
        image = self._session.image
        for board in self._session.boards:
            if board.image is image and board in self._drawn:
                with suppress(TrussegError):
                    self.update(board)


def _have_same_outline(first: Findings, second: Findings) -> bool:
    return first.result is second.result and first.details == second.details
