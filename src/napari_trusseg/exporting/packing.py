"""Packing speckle with gzip (RFC 1952), on several cores."""

import struct
import zlib
from pathlib import Path

from napari_trusseg.numerics.threads import in_parallel

_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"  # deflate, with no name, time or system
_PART_BYTES = 2**20


def write_gzip(path: Path, content: bytes) -> None:
    """Write one gzip stream, whose parts are packed apart as pigz packs them."""
    view = memoryview(content)

    def pack(start: int) -> bytes:
        # Speckle has no repeats to search for, but the blanking round it has runs.
        packer = zlib.compressobj(wbits=-zlib.MAX_WBITS, strategy=zlib.Z_RLE)
        stop = start + _PART_BYTES
        ending = zlib.Z_SYNC_FLUSH if stop < len(view) else zlib.Z_FINISH
        return packer.compress(view[start:stop]) + packer.flush(ending)

    parts = in_parallel(pack, range(0, len(view) or 1, _PART_BYTES))
    with path.open("wb") as file:
        file.writelines([_HEADER, *parts, struct.pack("<II", zlib.crc32(view), len(view) % 2**32)])
