"""One sitting at a case in review: the time and the edits that it adds to the case's log."""

from collections.abc import Callable
from dataclasses import replace
from time import monotonic

from napari_trusseg.cohort.record import ReviewLog
from napari_trusseg.document.scan_document import ScanDocument

LONGEST_PAUSE_S = 120.0
"""A longer time with no activity counts as this long, since the reader has likely gone away."""


class Sitting:
    """Follows a `document` from when it opens with the `log` of earlier sittings."""

    def __init__(
        self, document: ScanDocument, log: ReviewLog, clock: Callable[[], float] = monotonic
    ) -> None:
        self._document = document
        self._log = log
        self._clock = clock
        self._last_active = clock()
        self._edits_counted = document.edit_count

    def log(self) -> ReviewLog:
        """Note that the reader is active now, and return the log so far."""
        now = self._clock()
        self._log = replace(
            self._log,
            seconds=self._log.seconds + min(now - self._last_active, LONGEST_PAUSE_S),
            edits=self._log.edits + self._document.edit_count - self._edits_counted,
        )
        self._last_active = now
        self._edits_counted = self._document.edit_count
        return self._log
