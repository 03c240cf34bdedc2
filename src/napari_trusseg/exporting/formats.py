"""The one table of export formats, which the API, the commands and the docks all read.

A new format is a row here and a function in `writers`. This module imports nothing heavy, so that
``--help`` can list the formats at once.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from napari_trusseg.errors import TrussegError


@dataclass(frozen=True, kw_only=True)
class Format:
    """One way to save findings.

    Attributes
    ----------
    name : str
        What ``formats=`` and ``--format`` call it.
    label, about : str
        Its tick box in the Measure dock, and that box's tooltip.
    endings : tuple of str
        How the stems of its files end. The first is the file that "Save Selected Layers" keeps.
    suffixes : tuple of str
        Those that its files may have.
    writer : str
        The name of its function in `writers`.
    is_report : bool
        Whether one file describes both of two views. Other formats get files for each.
    is_dicom : bool
        Whether it needs the scan's place in the patient, and names the patient.
    """

    name: str
    label: str
    about: str
    endings: tuple[str, ...]
    suffixes: tuple[str, ...]
    writer: str
    is_report: bool = False
    is_dicom: bool = False

    @property
    def names_people(self) -> bool:
        """Whether its files show the patient ID or the operator."""
        return self.is_report or self.is_dicom

    def file_names(self, stem: str) -> list[str]:
        """List every name that a file of this format may have, for a scan with this `stem`."""
        return [stem + ending + suffix for ending in self.endings for suffix in self.suffixes]


_TABLE = (
    Format(
        name="mask",
        label="Mask",
        about="On the scan's own grid.",
        endings=("_mask", "_margin_mask"),
        suffixes=(".png", ".nii", ".nii.gz", ".nrrd"),
        writer="write_masks",
    ),
    Format(
        name="html",
        label="Report",
        about="One HTML page with the views and the measures.",
        endings=("_report",),
        suffixes=(".html",),
        writer="write_page",
        is_report=True,
    ),
    Format(
        name="pdf",
        label="Report as PDF",
        about="The same on one page of A4, with a line to sign.",
        endings=("_report",),
        suffixes=(".pdf",),
        writer="write_sheet",
        is_report=True,
    ),
    Format(
        name="png",
        label="Overlay",
        about="A picture of the outline over the scan.",
        endings=("_overlay",),
        suffixes=(".png",),
        writer="write_overlay",
    ),
    Format(
        name="csv",
        label="Contours",
        about="As CSV, in array indices and in mm, and the size of each frame of a loop.",
        endings=("_slices", "_contour", "_frames"),
        suffixes=(".csv",),
        writer="write_tables",
    ),
    Format(
        name="stl",
        label="STL",
        about="A volume's surface, in mm.",
        endings=("_surface", "_margin_surface"),
        suffixes=(".stl",),
        writer="write_surfaces",
    ),
    Format(
        name="rtstruct",
        label="RTSTRUCT",
        about="A DICOM structure set, with the margin and your structures.",
        endings=("_rtstruct",),
        suffixes=(".dcm",),
        writer="write_structure_set",
        is_dicom=True,
    ),
    Format(
        name="seg",
        label="DICOM SEG",
        about="A DICOM segmentation, with the margin and your structures.",
        endings=("_seg",),
        suffixes=(".dcm",),
        writer="write_segmentation",
        is_dicom=True,
    ),
    Format(
        name="labels",
        label="Label map",
        about="All structures in one NIfTI mask, with a table of their values.",
        endings=("_structures", "_structure_names"),
        suffixes=(".nii.gz", ".csv"),
        writer="write_label_map",
    ),
    Format(
        name="slicer",
        label="3D Slicer",
        about="A .seg.nrrd with every structure by its name. They may overlap.",
        endings=("_slicer.seg",),
        suffixes=(".nrrd",),
        writer="write_slicer_segments",
    ),
    Format(
        name="scan",
        label="Scan",
        about="The scan on its mask's grid, such as a sweep's volume, blanked outside its fan.",
        endings=("_blanked",),
        suffixes=(".nii.gz",),
        writer="write_scan",
    ),
)

FORMATS = {each.name: each for each in _TABLE}

DERIVED = "_images"
"""How the name of the folder of a derived DICOM series ends."""


def check_formats(names: Iterable[str]) -> None:
    """Refuse a format that does not exist."""
    for name in names:
        if name not in FORMATS:
            raise TrussegError(f"There is no format {name!r}. Use {', '.join(FORMATS)}.")
