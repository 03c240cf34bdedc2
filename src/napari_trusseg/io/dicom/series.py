"""Telling which DICOM files make one scan, by their UIDs and positions and not by their folders."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_trusseg.data.plane import Plane
from napari_trusseg.errors import TrussegError
from napari_trusseg.io.dicom.files import DicomFile, decoding, frames_in, read_dataset
from napari_trusseg.io.dicom.stacking import SAME_MM, have_places, heights_of
from napari_trusseg.numerics.arrays import Array

_FEWEST_LOOSE_SLICES = 3  # two images of different series are more likely two views
_ANOTHER_PLANE = 0.5  # difference between direction cosines, about 30 degrees
_SAME_DIRECTION = 0.01  # difference between direction cosines, about half a degree
_MOST_PLANES = 3  # transverse, sagittal and coronal; more are a sweep


@dataclass(frozen=True, eq=False)
class Entry:
    """A `file` that holds an image, with the `plane` of its first."""

    file: DicomFile
    plane: Plane

    @property
    def folder(self) -> str:
        """The folder that it lies in."""
        return str(self.file.parent)

    def tag(self, keyword: str) -> str:
        """Return an attribute of its header as text, which is empty if it has none."""
        return str(self.plane.header.get(keyword) or "")

    @cached_property
    def content(self) -> bytes:
        """A hash of its stored pixels. It is empty for a file that is damaged."""
        try:
            with decoding():
                return hashlib.sha256(read_dataset(self.file).PixelData).digest()
        except TrussegError:
            return b""


Group = list[Entry]

# What may tell apart two acquisitions that share a series, in the order in which it is tried.
_ACQUISITION_KEYS: tuple[Callable[[Entry], str], ...] = (
    lambda entry: entry.folder,
    lambda entry: entry.tag("AcquisitionNumber"),
    lambda entry: entry.tag("TemporalPositionIdentifier"),
)


def group_into_scans(entries: Sequence[Entry], stack: bool) -> Iterator[Group]:
    """Yield the files of each scan in the order in which they were taken.

    Slices with positions are always one scan. Those with none are so only with `stack`.
    """
    stills = []
    for entry in entries:
        if frames_in(entry.plane.header) > 1:
            yield [entry]
        else:
            stills.append(entry)
    for series in _series(stills, stack):
        for parallel in _by_plane(series):
            for acquisition in _by_acquisition(parallel):
                if stack or _is_placed(acquisition):
                    yield sorted(acquisition, key=_order_taken)
                else:
                    yield from _one_by_one(acquisition)


def _series(entries: Sequence[Entry], stack: bool) -> Iterator[Group]:
    """Group by series, and then join the images that are alone in theirs.

    Some exporters and anonymisers give each slice UIDs of its own. Such slices are one volume if
    they have positions in one frame of reference. With `stack`, sharing a folder is enough.
    """
    loose = []
    for series in _grouped(entries, _series_key):
        if _has_several_images(series):
            yield series
        else:
            loose += series

    lone = []
    for together in _grouped(loose, _space_key):
        if _is_placed(together) and len(together) >= _FEWEST_LOOSE_SLICES:
            yield together
        else:
            lone += together
    yield from _grouped(lone, _folder_key) if stack else _one_by_one(lone)


def _has_several_images(series: Group) -> bool:
    """Tell whether a series is more than one image and copies of it."""
    if len({entry.tag("SOPInstanceUID") for entry in series}) > 1 or _is_placed(series):
        return True
    return len(series) > 1 and len({entry.content for entry in series}) > 1


def _series_key(entry: Entry) -> Hashable:
    series = entry.tag("SeriesInstanceUID") or entry.folder
    return entry.tag("PatientID"), entry.tag("StudyInstanceUID"), series


def _space_key(entry: Entry) -> Hashable:
    has_frame = entry.plane.place is not None and entry.tag("FrameOfReferenceUID")
    space = entry.tag("FrameOfReferenceUID") if has_frame else entry.folder
    return (space, *map(entry.tag, ("PatientID", "StudyInstanceUID", "Rows", "Columns")))


def _folder_key(entry: Entry) -> Hashable:
    return (entry.folder, *map(entry.tag, ("PatientID", "PatientName", "Rows", "Columns")))


def _by_plane(series: Group) -> list[Group]:
    """Split a series that holds a sagittal view or two beside its transverse slices."""
    if not _is_placed(series) or any(entry.plane.place is None for entry in series):
        return [series]
    parts: list[Group] = []
    for entry in series:
        for part in parts:
            if np.abs(_axes_of(part[0]) - _axes_of(entry)).max() < _ANOTHER_PLANE:
                part.append(entry)
                break
        else:
            parts.append([entry])
    is_sweep = len(parts) > _MOST_PLANES or any(map(_fans_out, parts))
    return [series] if is_sweep else parts


def _axes_of(entry: Entry) -> Array:
    """Return the directions (2, 3) along an image's rows and down its columns."""
    place = entry.plane.place
    assert place is not None
    return place[1:]


def _fans_out(part: Group) -> bool:
    axes = np.array([_axes_of(entry) for entry in part])
    return bool(np.ptp(axes, axis=0).max() > _SAME_DIRECTION)


def _by_acquisition(series: Group) -> list[Group]:
    """Split a series that has different images at one position, if that leaves no such pair.

    That happens when a gland is scanned twice, and when an anonymiser gives everyone one UID.
    """
    if not _clashes(series):
        return [series]
    for key in _ACQUISITION_KEYS:
        parts = _grouped(series, key)
        if all(len(part) > 1 for part in parts) and not any(map(_clashes, parts)):
            return parts
    by_folder = _grouped(series, lambda entry: entry.folder)
    return by_folder if all(len(part) > 1 for part in by_folder) else [series]


def _clashes(series: Group) -> bool:
    """Tell whether different images have one position, or one number if they have no position."""
    slots: Sequence[Hashable] = [entry.plane.instance for entry in series]
    if _is_placed(series):
        try:
            slots = np.rint(heights_of([entry.plane for entry in series]) / SAME_MM).tolist()
        except TrussegError:
            return True
    slot_of = dict(zip(series, slots, strict=True))
    rivals = (group for group in _grouped(series, slot_of.__getitem__) if len(group) > 1)
    return any(len({entry.content for entry in group}) > 1 for group in rivals)


def _is_placed(entries: Group) -> bool:
    return have_places([entry.plane for entry in entries])


def _order_taken(entry: Entry) -> tuple[int, list[int]]:
    numbers_in_name = [int(digits) for digits in re.findall(r"\d+", entry.file.name)]
    return entry.plane.instance, numbers_in_name


def _one_by_one(entries: Iterable[Entry]) -> list[Group]:
    return [[entry] for entry in entries]


def _grouped(entries: Iterable[Entry], key: Callable[[Entry], Hashable]) -> list[Group]:
    groups: dict[Hashable, Group] = defaultdict(list)
    for entry in entries:
        groups[key(entry)].append(entry)
    return list(groups.values())
