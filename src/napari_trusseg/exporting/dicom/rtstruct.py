"""Writing an RT Structure Set (PS3.3 A.19)."""

from collections.abc import Iterator
from pathlib import Path

from PIL import ImageColor
from pydicom import Dataset
from pydicom.uid import UID, ImplicitVRLittleEndian, RTStructureSetStorage

from napari_trusseg.exporting.dicom.encoding import unchecked_item, write_dataset
from napari_trusseg.exporting.dicom.identity import decimal_text, item, new_instance
from napari_trusseg.exporting.dicom.referenced import Referenced, reference_to
from napari_trusseg.numerics.arrays import Mask
from napari_trusseg.results.findings import Findings
from napari_trusseg.results.provenance import NOTICE
from napari_trusseg.shapes.tracing import trace_keyholed

_STUDY_CLASS = UID("1.2.840.10008.3.1.2.3.1")  # retired, but what planning systems expect here


def write_rtstruct(path: Path, findings: Findings, images: Referenced) -> None:
    """Write every structure as closed contours on `images`, along the edges of its pixels."""
    first = images.planes[0].header
    frame = first.FrameOfReferenceUID
    references = [reference_to(plane) for plane in images.planes]
    series = item(SeriesInstanceUID=first.SeriesInstanceUID, ContourImageSequence=references)
    study = item(
        ReferencedSOPClassUID=_STUDY_CLASS,
        ReferencedSOPInstanceUID=first.StudyInstanceUID,
        RTReferencedSeriesSequence=[series],
    )
    dataset = new_instance(images.study, RTStructureSetStorage, "RTSTRUCT")
    dataset.update(
        item(
            SeriesNumber=9001,
            SeriesDescription=NOTICE,
            OperatorsName=findings.details.operator,
            FrameOfReferenceUID=frame,
            PositionReferenceIndicator="",
            StructureSetLabel="TRUS research",
            StructureSetDescription=findings.provenance,
            StructureSetDate=dataset.InstanceCreationDate,
            StructureSetTime=dataset.InstanceCreationTime,
            ApprovalStatus="UNAPPROVED",
            ReferencedFrameOfReferenceSequence=[
                item(FrameOfReferenceUID=frame, RTReferencedStudySequence=[study])
            ],
            StructureSetROISequence=[],
            ROIContourSequence=[],
            RTROIObservationsSequence=[],
        )
    )
    if images.is_respaced:
        dataset.StructureSetName = f"Planes {images.step:g} mm apart"
    _add_structures(dataset, findings, images, references)
    # With explicit VR, a contour's text could be no longer than 64 kB.
    dataset.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian
    write_dataset(path, dataset)


def _add_structures(
    dataset: Dataset, findings: Findings, images: Referenced, references: list[Dataset]
) -> None:
    """Give each structure its item in the three sequences that describe it."""
    colours = findings.colours
    for number, (name, mask) in enumerate(findings.structures.items(), 1):
        dataset.StructureSetROISequence.append(
            item(
                ROINumber=number,
                ROIName=name,
                ReferencedFrameOfReferenceUID=dataset.FrameOfReferenceUID,
                ROIGenerationAlgorithm=findings.made_by(name),
            )
        )
        dataset.ROIContourSequence.append(
            item(
                ReferencedROINumber=number,
                ROIDisplayColor=list(ImageColor.getrgb(colours[name])),
                ContourSequence=list(_contours(mask, images, references)),
            )
        )
        dataset.RTROIObservationsSequence.append(
            item(
                ObservationNumber=number,
                ReferencedROINumber=number,
                RTROIInterpretedType="PTV" if name == findings.details.margin_name else "ORGAN",
                ROIInterpreter="",
            )
        )


def _contours(mask: Mask, images: Referenced, references: list[Dataset]) -> Iterator[Dataset]:
    for index, ring in trace_keyholed(images.arrange(mask)):
        plane = images.planes[index]
        contour = unchecked_item(
            ContourImageSequence=[references[index]],
            ContourGeometricType="CLOSED_PLANAR",
            NumberOfContourPoints=len(ring),
        )
        # pydicom would parse and check each number. Implicit VR stores the bytes without the "OB".
        contour.add_new("ContourData", "OB", decimal_text(plane.to_mm(ring)))
        yield contour
