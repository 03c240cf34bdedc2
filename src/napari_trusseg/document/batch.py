"""Segmenting a whole folder with the model that the user has chosen."""

from collections.abc import Sequence
from pathlib import Path

from napari_trusseg.cohort.folder import Folder
from napari_trusseg.cohort.run import Run, Tally
from napari_trusseg.cohort.tasks import Order
from napari_trusseg.document.model_choice import ModelChoice
from napari_trusseg.progress import Work


def segmenting(
    scans: Path | None, out: Path, choice: ModelChoice, formats: Sequence[str]
) -> Work[Tally]:
    """Segment a folder of `scans` into `out`, or with None the scans that `out` has already."""
    model = choice.model
    tally = Tally()
    order = Order(model.fingerprint, choice.other_than_default, formats=tuple(formats))
    run = Run(folder=Folder(out.absolute()), model=model, order=order, listener=tally)
    yield from run.again() if scans is None else run.over([scans])
    return tally
