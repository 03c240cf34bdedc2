"""The calibration in a PLUS configuration file."""

from pathlib import Path
from xml.etree import ElementTree

from napari_trusseg.data.plane import numbers_in
from napari_trusseg.data.scan import Box
from napari_trusseg.data.sweep import FixedTransform, PlusCalibration
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.io.files import require_content

_LARGEST_BYTES = 2**20


def read_calibration(path: Path) -> PlusCalibration:
    """Read the fixed transforms, and the clip rectangle and the ends of the reconstruction."""
    with naming(path):
        root = _root_of(path)
        transforms = tuple(map(_transform, root.iterfind("CoordinateDefinitions/Transform")))
        element = root.find(".//VolumeReconstruction")
        settings = {} if element is None else element.attrib
        return PlusCalibration(
            transforms=transforms,
            clip=_clip(settings),
            image=settings.get("ImageCoordinateFrame", PlusCalibration.image),
            reference=settings.get("ReferenceCoordinateFrame", ""),
        )


def _root_of(path: Path) -> ElementTree.Element:
    require_content(path)
    if path.stat().st_size > _LARGEST_BYTES:
        raise TrussegError(f"The file is over {_LARGEST_BYTES >> 20} MB, the limit.")
    try:
        root = ElementTree.parse(path).getroot()
    except OSError as error:
        raise TrussegError(f"Cannot read the file: {error.strerror}.") from error
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise TrussegError("The file is damaged, or is not XML.") from error
    if root.tag != "PlusConfiguration":
        raise TrussegError("This is no PLUS configuration file.")
    return root


def _transform(element: ElementTree.Element) -> FixedTransform:
    source = element.get("From", "")
    target = element.get("To", "")
    matrix = numbers_in(element.get("Matrix", "").split())
    if len(matrix) != 16:
        raise TrussegError(f"The transform from {source} to {target} needs 16 numbers.")
    return FixedTransform(source, target, tuple(matrix.tolist()))


def _clip(settings: dict[str, str]) -> Box | None:
    """Return the clip rectangle. A size of 0 stands for the whole frame."""
    origin = numbers_in(settings.get("ClipRectangleOrigin", "0 0").split())
    size = numbers_in(settings.get("ClipRectangleSize", "0 0").split())
    if len(origin) < 2 or len(size) < 2 or min(*origin, *size) < 0:
        raise TrussegError("The clip rectangle's origin and size each need two counts of pixels.")
    left, top = map(int, origin[:2])
    width, height = map(int, size[:2])
    return (top, top + height, left, left + width) if width and height else None
