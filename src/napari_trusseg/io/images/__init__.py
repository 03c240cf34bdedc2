"""Image files other than DICOM. A reader says what a file holds, and `stored` interprets it."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from napari_trusseg.errors import TrussegError, quietly
from napari_trusseg.io.files import require_content, suffix_of
from napari_trusseg.io.images.stored import StoredImage

TYPES = "DICOM, PNG, JPEG, BMP, TIFF, NIfTI, NRRD, MetaImage, MP4 or AVI"

# A reader is imported when it is needed, so that reading a PNG does not load SimpleITK.
_READERS = {
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".bmp"), "picture"),
    **dict.fromkeys((".tif", ".tiff"), "tiff"),
    **dict.fromkeys((".nii", ".nii.gz"), "nifti"),
    **dict.fromkeys((".nrrd", ".nhdr"), "nrrd"),
    **dict.fromkeys((".mha", ".mhd"), "metaimage"),
    **dict.fromkeys((".mp4", ".m4v", ".mov", ".avi", ".mkv", ".mpg", ".mpeg"), "video"),
}
SUFFIXES = tuple(_READERS)
PICTURE_SUFFIXES = tuple(suffix for suffix in SUFFIXES if _READERS[suffix] in ("picture", "tiff"))
DETACHED_SUFFIXES = (".nhdr", ".mhd")
"""The extensions of headers whose pixels lie in another file."""


def read_image(path: Path) -> StoredImage:
    """Read a file that is not DICOM."""
    require_content(path)
    if suffix_of(path) not in _READERS:
        raise TrussegError(f"This type of file is not read. Use {TYPES}.")
    reader_name = _READERS[suffix_of(path)]
    module = import_module(f"{__name__}.{reader_name}")
    read: Callable[[Path], StoredImage] = module.read
    try:
        with quietly():
            return read(path)
    except TrussegError:
        raise
    except PermissionError as error:
        raise TrussegError(f"Cannot read the file: {error.strerror}.") from error
    except FileNotFoundError as error:
        raise TrussegError(
            f"Its pixels are in {Path(error.filename).name}, which is missing. Keep the two files "
            "together."
        ) from error
    except MemoryError as error:
        raise TrussegError("There is not enough memory to read the file.") from error
    except Exception as error:  # a damaged file can make a library raise nearly anything
        raise TrussegError(
            "The file is truncated, damaged or not what its extension says. Copy or export it "
            "again."
        ) from error
