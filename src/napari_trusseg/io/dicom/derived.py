"""How a series that we derive is turned against its source, and how its UID records that.

The UID of its frame of reference is made from the source's pixels, the turn and the spacing. So
outlines on the series can be put back on the source, even after a planning system has edited them.
"""

import hashlib
from dataclasses import dataclass
from itertools import permutations, product

import numpy as np
from pydicom.uid import UID

from napari_trusseg.data.scan import Scan
from napari_trusseg.numerics.arrays import Array

MAKER = "napari-trusseg"
"""The manufacturer that our DICOM files name."""

_ROOT = "2.25."  # of UIDs that are a number of 128 bits (PS3.5 B.2)
_UID_BYTES = 16
_SIGNATURE = b"TRUS"  # the first bytes of that number, by which we know our own


@dataclass(frozen=True)
class Turn:
    """Puts an array's axes in another `order`, and then reverses those that are `flipped`."""

    order: tuple[int, ...]
    flipped: tuple[bool, ...]

    @classmethod
    def onto(cls, directions: Array) -> "Turn":
        """Return the turn whose axes run in these `directions`, each along one array axis."""
        order = np.abs(directions).argmax(axis=1)
        flipped = directions.sum(axis=1) < 0
        return cls(tuple(order.tolist()), tuple(flipped.tolist()))

    def apply(self, array: Array) -> Array:
        """View an array as a stack of turned slices. A frame is a stack of one."""
        turned = self._flip(array.transpose(self.order))
        return turned.reshape(-1, *turned.shape[-2:])

    def undo(self, stack: Array) -> Array:
        """Return what `apply` makes this `stack` from."""
        turned = stack if len(self.order) == 3 else stack[0]
        return self._flip(turned).transpose(np.argsort(self.order))

    def spacing(self, spacing: tuple[float, ...]) -> tuple[float, ...]:
        """Return the mm along the turned axes."""
        return tuple(spacing[axis] for axis in self.order)

    def _flip(self, array: Array) -> Array:
        return np.flip(array, axis=tuple(np.flatnonzero(self.flipped)))


def frame_uid(scan: Scan, turn: Turn) -> UID:
    """Return the frame of reference of the series that `turn` derives from `scan`."""
    return _frame_uid(_content(scan), turn, scan.spacing)


def is_derived_frame(uid: str) -> bool:
    """Tell whether a frame of reference is that of any series that we derived."""
    number = uid.removeprefix(_ROOT)
    hash_bits = 8 * (_UID_BYTES - len(_SIGNATURE))
    return number.isdecimal() and int(number) >> hash_bits == int.from_bytes(_SIGNATURE)


def turn_of_frame(uid: str, scan: Scan) -> Turn | None:
    """Return the turn that derived the series in this frame of reference, if from `scan`."""
    content = _content(scan)
    ndim = scan.pixels.ndim
    for order in permutations(range(ndim)):
        for flipped in product((False, True), repeat=ndim):
            turn = Turn(order, flipped)
            if _frame_uid(content, turn, scan.spacing) == uid:
                return turn
    return None


def _content(scan: Scan) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(scan.pixels).data).digest()


def _frame_uid(content: bytes, turn: Turn, spacing: tuple[float, ...] | None) -> UID:
    lengths = [f"{mm:.5g}" for mm in spacing or ()]
    hashed = hashlib.sha256(content + repr((turn.order, turn.flipped, lengths)).encode()).digest()
    number = int.from_bytes((_SIGNATURE + hashed)[:_UID_BYTES])
    return UID(f"{_ROOT}{number}")
