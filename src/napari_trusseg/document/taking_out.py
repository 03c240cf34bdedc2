"""Making a case of one frame of a loop, or of a live stream."""

from dataclasses import replace
from pathlib import Path

from napari_trusseg.cohort.saved_outline import restored
from napari_trusseg.data.edits import Edits
from napari_trusseg.document.history import State
from napari_trusseg.document.scan_document import ScanDocument
from napari_trusseg.io.masks import write_pixels
from napari_trusseg.models.model import Model
from napari_trusseg.pipeline.segmentation import segment
from napari_trusseg.results.frames import frame_of
from napari_trusseg.results.result import Result


def frame_document(loop: ScanDocument, number: int) -> ScanDocument:
    """Take a frame out, with the outline that it has in the loop, if the loop has any."""
    result = loop.fitting_result
    if result is None:
        return ScanDocument(frame_of(loop.scan, number, is_rescaled=False))
    frame = result.frame(number)
    document = ScanDocument(frame.scan)
    # It is segmented by itself, so that it opens again as it is without its loop.
    plane = frame.plane if frame.found else None
    alone = segment(frame.scan, loop.model, frame.method, plane=plane)
    if result.edits.are_made and frame.found:
        document.take(alone, loop.model)
        document.go_to(State(Edits(outline=frame.mask)))
    else:
        document.restore(restored(alone, frame.mask, frame.model), loop.model)
    return document


def document_of(live: Result, model: Model, file: Path) -> ScanDocument:
    """Save a live frame as a `file`, and make a case of it with the outline that was showing."""
    write_pixels(file, live.scan.pixels, live.scan, overwrite=False)
    header = replace(live.scan.header, files=(file,))
    scan = replace(live.scan, name=file.name, header=header)

    def refit(edits: Edits) -> Result:
        return replace(live.edited(edits), scan=scan, refitter=refit)

    document = ScanDocument(scan)
    document.restore(refit(Edits()), model)
    return document
