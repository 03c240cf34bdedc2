"""The function that writes each format. All take the findings and a `Target`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from napari_trusseg.errors import TrussegError, quietly
from napari_trusseg.exporting.blanking import blanked_scan
from napari_trusseg.exporting.contours import write_contours, write_vertices
from napari_trusseg.exporting.formats import DERIVED, Format
from napari_trusseg.exporting.frames import write_frames
from napari_trusseg.exporting.overlay import draw_overlay
from napari_trusseg.exporting.packing import write_gzip
from napari_trusseg.exporting.report import Report
from napari_trusseg.exporting.report_html import write_html
from napari_trusseg.exporting.structures import write_labels, write_seg_nrrd
from napari_trusseg.io.masks import mask_suffix, write_mask, write_pixels
from napari_trusseg.io.stl import write_stl
from napari_trusseg.numerics.arrays import Mask
from napari_trusseg.results.findings import Findings
from napari_trusseg.results.two_views import TwoViews

if TYPE_CHECKING:  # pydicom is slow to import, so each DICOM format imports its own writer
    from napari_trusseg.exporting.dicom.referenced import Referenced

_PNG_LEVEL = 2  # three times as fast as the default, and speckle packs as well


class UnsuitableError(TrussegError):
    """One format cannot hold these findings, though others can."""


@dataclass(frozen=True)
class Target:
    """Where the files of a `format` go: in a `folder` of drafts, under a scan's `stem`."""

    format: Format
    folder: Path
    stem: str

    def paths(self, suffix: str | None = None) -> list[Path]:
        """Return a path for each of the format's endings, by default with its first suffix."""
        suffix = suffix or self.format.suffixes[0]
        return [self.folder / (self.stem + ending + suffix) for ending in self.format.endings]


def write_masks(findings: Findings, target: Target) -> None:
    """Write the gland, and any margin, in the type of file that suits the scan."""
    scan = findings.result.scan
    for path, mask in zip(target.paths(mask_suffix(scan)), _masks(findings), strict=False):
        write_mask(path, mask, scan)


def write_page(findings: Findings | TwoViews, target: Target) -> None:
    """Write the report as HTML."""
    (path,) = target.paths()
    write_html(path, Report.of(findings))


def write_sheet(findings: Findings | TwoViews, target: Target) -> None:
    """Write the report as PDF."""
    from napari_trusseg.exporting.report_pdf import write_pdf  # ReportLab is slow to import

    (path,) = target.paths()
    write_pdf(path, Report.of(findings))


def write_overlay(findings: Findings, target: Target) -> None:
    """Write a picture of the outline, and any margin, over the scan."""
    (path,) = target.paths()
    draw_overlay(findings.result, margin=findings.expanded).save(path, compress_level=_PNG_LEVEL)


def write_tables(findings: Findings, target: Target) -> None:
    """Write the contours of every structure, the vertices of the outline, and a loop's frames."""
    slices_path, vertices_path, frames_path = target.paths()
    write_contours(slices_path, findings)
    write_vertices(vertices_path, findings.result)
    if findings.result.frames:
        write_frames(frames_path, findings.result)


def write_surfaces(findings: Findings, target: Target) -> None:
    """Write the surface of the gland, and of any margin."""
    with _if_suitable(findings, target):
        for path, mask in zip(target.paths(), _masks(findings), strict=False):
            write_stl(path, mask, findings.result.scan)


def write_structure_set(findings: Findings, target: Target) -> None:
    """Write an RTSTRUCT, whose images need a place in the patient."""
    from napari_trusseg.exporting.dicom.rtstruct import write_rtstruct

    _write_dicom(findings, target, write_rtstruct, placed=True)


def write_segmentation(findings: Findings, target: Target) -> None:
    """Write a DICOM SEG."""
    from napari_trusseg.exporting.dicom.seg import write_seg

    _write_dicom(findings, target, write_seg, placed=False)


def write_label_map(findings: Findings, target: Target) -> None:
    """Write all structures as one mask, and the table of its values."""
    mask_path, _ = target.paths()
    _, table_path = target.paths(".csv")
    write_labels(mask_path, table_path, findings)


def write_slicer_segments(findings: Findings, target: Target) -> None:
    """Write a 3D Slicer segmentation."""
    (path,) = target.paths()
    with _if_suitable(findings, target):
        write_seg_nrrd(path, findings)


def write_scan(findings: Findings, target: Target) -> None:
    """Write the blanked scan, which for a sweep is in no other file."""
    (path,) = target.paths()
    plain = path.with_suffix("")
    write_pixels(plain, blanked_scan(findings.result), findings.result.scan)
    write_gzip(path, plain.read_bytes())
    plain.unlink()


def _write_dicom(
    findings: Findings,
    target: Target,
    write: Callable[[Path, Findings, "Referenced"], None],
    placed: bool,
) -> None:
    """Write a DICOM file, and the series that it refers to if the scan's own will not do."""
    from napari_trusseg.exporting.dicom.referenced import referenced_images

    (path,) = target.paths()
    series = target.folder / (target.stem + DERIVED)
    with _if_suitable(findings, target), quietly():
        images = referenced_images(findings, placed=placed)
        write(path, findings, images)
        if images.derived and not series.exists():
            images.save(series)


def _masks(findings: Findings) -> list[Mask]:
    """List the gland, and then the gland with its margins if it has any."""
    gland, expanded = findings.result.mask, findings.expanded
    return [gland] if expanded is None else [gland, expanded]


@contextmanager
def _if_suitable(findings: Findings, target: Target) -> Iterator[None]:
    """Guard a format that needs a gland and may need lengths, so that it fails alone."""
    try:
        if not findings.result.mask.any():
            raise TrussegError("The mask is empty.")
        yield
    except TrussegError as error:
        raise UnsuitableError(f"No {target.format.name} was written. {error}") from error
