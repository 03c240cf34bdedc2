"""Undo and redo."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from napari_trusseg.data.edits import Edits
from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Mask
from napari_trusseg.results.structures import Structure

UNDO = -1
REDO = 1


@dataclass(frozen=True, eq=False)
class State:
    """All that the user has drawn on a scan so far, so that it stands alone.

    Attributes
    ----------
    edits : Edits
        Of the gland.
    structures : mapping of str to Structure
    references : mapping of str to bool array
        Others' outlines of the gland, which are compared with it and never exported.
    """

    edits: Edits = field(default_factory=Edits)
    structures: Mapping[str, Structure] = field(default_factory=dict)
    references: Mapping[str, Mask] = field(default_factory=dict)

    @property
    def has_work(self) -> bool:
        """Whether there is anything in it."""
        return bool(self.edits.are_made or self.structures or self.references)


class History:
    """Every one of a scan's `states`, and the `place` of the one in force."""

    def __init__(self, states: Sequence[State] = (), place: int = 0) -> None:
        self.states = list(states) or [State()]
        self.place = place
        self.count = 0
        """How many edits have been made, those that were undone too."""

    @property
    def present(self) -> State:
        """The state in force."""
        return self.states[self.place]

    def record(self, state: State) -> None:
        """Make `state` the present, and forget whatever could have been redone."""
        self.count += 1
        self.place += 1
        self.states[self.place :] = [state]

    def can_step(self, way: int) -> bool:
        """Tell whether there is anything to `UNDO` or to `REDO`."""
        return 0 <= self.place + way < len(self.states)

    def peek(self, way: int) -> State:
        """Return the state that `UNDO` or `REDO` would bring."""
        if not self.can_step(way):
            raise TrussegError(f"There is nothing to {'undo' if way == UNDO else 'redo'}.")
        return self.states[self.place + way]

    def step(self, way: int) -> None:
        """Go to the state that `peek` returns."""
        self.peek(way)
        self.place += way
