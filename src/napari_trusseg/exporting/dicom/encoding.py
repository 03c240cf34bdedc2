"""Writing DICOM files (PS3.10 7.1) whose images or items share most of their elements.

It writes what pydicom's ``save_as`` would, but encodes each element only once.
"""

import struct
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from pydicom import DataElement, Dataset
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import RawDataElement
from pydicom.dataset import validate_file_meta
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import correct_ambiguous_vr_element, write_data_element
from pydicom.tag import BaseTag, ItemTag, Tag

from napari_trusseg.numerics.threads import in_parallel

# The preamble, the prefix, and all but the value of File Meta Information Group Length.
_START = bytes(128) + b"DICM" + b"\x02\0\0\0UL\x04\0"
_CHARACTER_SET, _PIXEL_DATA = Tag("SpecificCharacterSet"), Tag("PixelData")
_ENCODING = "ISO_IR 192"  # UTF-8, which all of our files state

# What precedes the values that we frame ourselves, by their VR. They are most of an export's.
_LONG_HEAD = struct.Struct("<HH2sxxI")
_HEADS = {
    "": struct.Struct("<HH0sI"),
    "UI": struct.Struct("<HH2sH"),
    "OB": _LONG_HEAD,
    "SQ": _LONG_HEAD,
}


def like(template: Dataset) -> Dataset:
    """Start a dataset that shares the elements of `template`.

    Change it by ``update`` with a dataset, or by ``pop``. Assigning a value would change both.
    """
    return Dataset(dict(template.items()))


def unchecked_item(**values: object) -> Dataset:
    """Make a dataset of values that are fit to be written, far faster than pydicom would."""
    elements: dict[BaseTag, DataElement | RawDataElement] = {}
    for keyword, value in values.items():
        tag, representation = _entry_of(keyword)
        elements[tag] = DataElement(tag, representation, value, already_converted=True)
    return Dataset(elements)


@cache
def _entry_of(keyword: str) -> tuple[BaseTag, str]:
    """Return an element's tag and its VR. Where that may be OB or OW, our bytes are OB."""
    return Tag(keyword), dictionary_VR(keyword).removesuffix(" or OW")


def complete_file_meta(dataset: Dataset) -> None:
    """Name a dataset's class, its instance and the implementation in its ``file_meta``."""
    meta = dataset.file_meta
    meta.MediaStorageSOPClassUID = dataset.SOPClassUID
    meta.MediaStorageSOPInstanceUID = dataset.SOPInstanceUID
    meta.pop("FileMetaInformationGroupLength", None)  # which is written last
    validate_file_meta(meta)


def write_dataset(path: Path, dataset: Dataset) -> None:
    """Write one file, in the little-endian transfer syntax that its ``file_meta`` names."""
    complete_file_meta(dataset)
    encoder = _Encoder(dataset.file_meta.TransferSyntaxUID.is_implicit_VR)
    path.write_bytes(_head(dataset, _Encoder()) + encoder.encode(dataset))


def write_series(folder: Path, images: Sequence[Dataset]) -> None:
    """Write images, each with a complete ``file_meta``, in explicit VR."""
    folder.mkdir()
    encoder = _Encoder()

    def write(number: int) -> None:
        image = images[number]
        content = _head(image, encoder) + encoder.encode(image)
        (folder / f"{number + 1:04d}.dcm").write_bytes(content)

    in_parallel(write, range(len(images)))


def _head(dataset: Dataset, encoder: "_Encoder") -> bytes:
    meta = encoder.encode(dataset.file_meta)
    return _START + struct.pack("<I", len(meta)) + meta


class _Encoder:
    """Encodes datasets, and remembers the bytes of their elements. Those must not change."""

    def __init__(self, is_implicit: bool = False) -> None:
        self._is_implicit = is_implicit
        self._bytes: dict[int, bytes] = {}
        self._elements: list[DataElement] = []  # which are kept, so that no id is used again

    def encode(self, dataset: Dataset) -> bytes:
        parts = []
        for element in sorted(dataset.values(), key=lambda element: int(element.tag)):
            parts.append(self._bytes.get(id(element)) or self._new(dataset[element.tag], dataset))
        return b"".join(parts)

    def _new(self, element: DataElement, dataset: Dataset) -> bytes:
        if element.VR == "SQ":
            items = b"".join(_framed(ItemTag, "", self.encode(item)) for item in element.value)
            content = self._with_head(element, items)
        elif element.VR == "OB" and not element.is_undefined_length:
            content = self._with_head(element, element.value or b"")
        elif element.VR == "UI" and isinstance(element.value, str):
            content = self._with_head(element, element.value.encode())
        elif element.tag == _CHARACTER_SET:  # an item that was copied may state its source's
            content = self._plain(DataElement(_CHARACTER_SET, "CS", _ENCODING))
        else:
            content = self._plain(correct_ambiguous_vr_element(element, dataset, True))
        if element.tag != _PIXEL_DATA:  # which is large, and never shared
            self._elements.append(element)
            self._bytes[id(element)] = content
        return content

    def _with_head(self, element: DataElement, value: bytes) -> bytes:
        return _framed(element.tag, "" if self._is_implicit else element.VR, value)

    def _plain(self, element: DataElement | RawDataElement) -> bytes:
        stream = DicomBytesIO()
        stream.is_little_endian = True
        stream.is_implicit_VR = self._is_implicit
        write_data_element(stream, element, _ENCODING)
        return stream.getvalue()


def _framed(tag: int, representation: str, value: bytes) -> bytes:
    """Put a tag, any VR and an even length round a value (PS3.5 6.2, 7.1 and 7.5)."""
    group, element = divmod(tag, 2**16)
    padding = bytes(len(value) % 2)
    length = len(value) + len(padding)
    head = _HEADS[representation].pack(group, element, representation.encode(), length)
    return b"".join([head, value, padding])
