"""Writing the files of a series, whose images share nearly all their elements (PS3.10 7.1)."""

from collections.abc import Sequence
from pathlib import Path

from pydicom import DataElement, Dataset
from pydicom.dataelem import RawDataElement
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_data_element

# The preamble, the prefix, and all but the value of File Meta Information Group Length.
_START = bytes(128) + b"DICM" + b"\x02\0\0\0UL\x04\0"


def like(template: Dataset) -> Dataset:
    """Start a dataset that shares the elements of `template`. Setting one changes it in both."""
    return Dataset(dict(template.items()))


def write_series(folder: Path, images: Sequence[Dataset]) -> None:
    """Write what ``save_as`` would in explicit VR, but encode each shared element only once.

    Each image's ``file_meta`` must be complete, but for its group length.
    """
    first = images[0]
    encodings = first.SpecificCharacterSet
    shared = {id(element): _encoded(element, encodings) for element in (*first.file_meta, *first)}

    def encode(dataset: Dataset) -> bytes:
        elements = sorted(dataset.values(), key=lambda element: int(element.tag))
        return b"".join(shared.get(id(each)) or _encoded(each, encodings) for each in elements)

    folder.mkdir()
    for number, image in enumerate(images, 1):
        meta = encode(image.file_meta)
        content = _START + len(meta).to_bytes(4, "little") + meta + encode(image)
        (folder / f"{number:04d}.dcm").write_bytes(content)


def _encoded(element: DataElement | RawDataElement, encodings: str) -> bytes:
    stream = DicomBytesIO()
    stream.is_little_endian = True
    stream.is_implicit_VR = False
    write_data_element(stream, element, encodings)
    return stream.getvalue()
