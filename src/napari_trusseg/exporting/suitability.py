"""Telling before an export whether a format can hold the findings."""

from collections.abc import Callable

from napari_trusseg.data.geometry import Kind
from napari_trusseg.data.scan import NEEDS_LENGTHS
from napari_trusseg.errors import TrussegError
from napari_trusseg.exporting.dicom.referenced import plan_images
from napari_trusseg.results.findings import Findings


def why_unsuitable(name: str, findings: Findings) -> str:
    """Return why the format of this `name` would be left out, or nothing if it would not."""
    try:
        if name in _NEEDS:
            if not findings.result.found:
                raise TrussegError("The mask is empty.")
            _NEEDS[name](findings)
    except TrussegError as error:
        return str(error)
    return ""


def _require_volume(findings: Findings) -> None:
    scan = findings.result.scan
    if scan.kind is not Kind.VOLUME:
        raise TrussegError("Only a volume has a surface.")
    if not scan.is_metric:
        raise TrussegError(NEEDS_LENGTHS)


_NEEDS: dict[str, Callable[[Findings], object]] = {
    "stl": _require_volume,
    "rtstruct": lambda findings: plan_images(findings, placed=True),
    "seg": lambda findings: plan_images(findings, placed=False),
}
