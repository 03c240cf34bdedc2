"""Undo and redo."""

from napari_trusseg.data.edits import Edits
from napari_trusseg.errors import TrussegError

UNDO = -1
REDO = 1


class History:
    """Every state of a scan's edits. Each holds all the edits so far, so it stands alone."""

    def __init__(self) -> None:
        self._states = [Edits()]
        self._place = 0
        self.count = 0
        """How many edits have been made, those that were undone too."""

    @property
    def present(self) -> Edits:
        """The edits in force."""
        return self._states[self._place]

    def record(self, edits: Edits) -> None:
        """Make `edits` the present, and forget whatever could have been redone."""
        self.count += 1
        self._place += 1
        self._states[self._place :] = [edits]

    def peek(self, way: int) -> Edits:
        """Return the edits that `UNDO` or `REDO` would bring."""
        if not 0 <= self._place + way < len(self._states):
            raise TrussegError(f"There is nothing to {'undo' if way == UNDO else 'redo'}.")
        return self._states[self._place + way]

    def step(self, way: int) -> None:
        """Go to the edits that `peek` returns."""
        self.peek(way)
        self._place += way
