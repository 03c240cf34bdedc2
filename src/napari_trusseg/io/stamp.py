"""A line in the header of our own files that says how far their spacing can be trusted.

No format has a way to say that a length of 1 mm is true, or that a length is in doubt. The line
is ``trusseg:`` and a word for each array axis: a length in mm, the same with ``?`` after it if it
is in doubt, ``-`` if it is unknown, or ``t`` for time. It repeats the lengths because another
program may change the spacing and keep the line, which then does not count for that axis.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from napari_trusseg.data.geometry import Kind, Length, SpacingSource
from napari_trusseg.data.scan import Scan

COMMENT_FIELD = "ITK_FileNotes"
"""The field of NRRD and MetaImage that holds the line. ITK writes it as NIfTI's description."""

_WORD = r"(?:t|-|\d+(?:\.\d+)?(?:e[+-]\d+)?\??)"
_LINE = re.compile(rf"trusseg:((?: {_WORD})+)")
_TIME = "t"
_UNKNOWN = "-"
_DOUBTED = "?"
_ROUNDING = 1e-4  # relative difference between the line's six digits and the header's number
_UNCONFIRMED = "The file was saved before its spacing was confirmed. Confirm it, or give it."


@dataclass(frozen=True)
class Stamp:
    """The `words` of such a line."""

    words: tuple[str, ...]

    @classmethod
    def of(cls, scan: Scan) -> "Stamp":
        """Describe the axes of a scan."""
        lengths = list(scan.geometry.lengths)
        if scan.kind is Kind.VOLUME and scan.header.gaps:
            lengths[scan.geometry.step_axis] = replace(scan.geometry.step, doubt=scan.header.gaps)
        return cls.of_lengths(lengths, is_loop=scan.kind is Kind.CINE)

    @classmethod
    def of_lengths(cls, lengths: Sequence[Length], is_loop: bool = False) -> "Stamp":
        """Describe axes of these lengths, which in a loop come after that of time."""
        words = [_TIME] if is_loop else []
        for length in lengths:
            if length.mm is None:
                words.append(_UNKNOWN)
            elif length.doubt:
                words.append(f"{length.mm:.6g}{_DOUBTED}")
            else:
                words.append(f"{length.mm:.6g}")
        return cls(tuple(words))

    @classmethod
    def parse(cls, text: str, ndim: int) -> "Stamp | None":
        """Find the line in a header's `text`, if it has one for `ndim` axes."""
        found = _LINE.search(text)
        words = tuple(found[1].split()) if found else ()
        return cls(words) if len(words) == ndim else None

    def __str__(self) -> str:
        return f"trusseg: {' '.join(self.words)}"

    @property
    def is_loop(self) -> bool:
        """Whether the first of three axes is time."""
        return len(self.words) == 3 and self.words[0] == _TIME

    @property
    def spacing(self) -> tuple[float, ...] | None:
        """The lengths, if every axis has one."""
        if {_TIME, _UNKNOWN} & set(self.words):
            return None
        return tuple(float(word.removesuffix(_DOUBTED)) for word in self.words)

    def with_step(self, mm: float) -> "Stamp":
        """Give the first of three axes another length, which is as doubtful as the old one."""
        first, *others = self.words
        doubt = _DOUBTED if first.endswith(_DOUBTED) else ""
        return Stamp((f"{mm:.6g}{doubt}", *others)) if len(others) == 2 else self

    def describes(self, spacing: Sequence[float]) -> bool:
        """Tell whether a file still has the `spacing` that we wrote."""
        return all(map(_is_written_as, self.words, spacing))

    def applied_to(
        self,
        lengths: Sequence[Length],
        stated: Sequence[float | None],
        source: SpacingSource = SpacingSource.FILE,
    ) -> tuple[Length, ...]:
        """Correct the `lengths` that were judged from the numbers `stated` in a header."""
        corrected = []
        for word, length, number in zip(self.words, lengths, stated, strict=True):
            if not _is_written_as(word, number):
                corrected.append(length)
            elif word in (_TIME, _UNKNOWN):
                corrected.append(Length())
            else:
                doubt = _UNCONFIRMED if word.endswith(_DOUBTED) else ""
                if length.mm:
                    corrected.append(Length(length.mm, length.source, doubt))
                else:  # a header with 1 on every axis was taken for unknown
                    corrected.append(Length(number, source, doubt))
        return tuple(corrected)


def _is_written_as(word: str, number: float | None) -> bool:
    """Tell whether a header has the `number` that we write for a `word`. For no length it is 1."""
    written = 1.0 if word in (_TIME, _UNKNOWN) else float(word.removesuffix(_DOUBTED))
    return number is not None and math.isclose(number, written, rel_tol=_ROUNDING)
