"""Learning a model from outlined frames."""

from collections.abc import Iterable, Sequence

import numpy as np

from napari_trusseg.arrays import Array
from napari_trusseg.cases import Case, by_patient
from napari_trusseg.deform.mrf.tissue import learn_tissue, observe_tissue
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.model import Card, Model
from napari_trusseg.pose.patterns import learn_patterns, observe_boundary
from napari_trusseg.pose.search import learn_pose_prior
from napari_trusseg.probe.frame import ProbeFrame, make_probe_frame, sample_mm
from napari_trusseg.probe.view import Scale, View, find_view
from napari_trusseg.progress import Progress, Work, finish
from napari_trusseg.scan import require_frame
from napari_trusseg.settings import Settings
from napari_trusseg.shapes.contour import Contour
from napari_trusseg.shapes.distribution import learn_shape_model
from napari_trusseg.shapes.sectors import VERTICES

FEWEST_CASES = 2


def train(cases: Iterable[Case], settings: Settings | None = None) -> Model:
    """Learn the shape model, the boundary patterns and the tissue score.

    Every case is also used mirrored, so a model has no left or right.

    Raises
    ------
    TrussegError
        If there are fewer than two cases, or one cannot be used. The message names it.
    """
    return finish(training(list(cases), settings or Settings()))


def training(cases: Sequence[Case], settings: Settings) -> Work[Model]:
    """Do the work of `train`, reporting progress."""
    if len(cases) < FEWEST_CASES:
        raise TrussegError(
            f"Too few cases: training needs at least {FEWEST_CASES}, and has {len(cases)}."
        )
    names = [case.name or f"case {number}" for number, case in enumerate(cases, 1)]
    views = []
    for number, (name, case) in enumerate(zip(names, cases, strict=True)):
        yield Progress(f"Finding the probe in {name}", 0.3 * number / len(cases))
        with naming(name):
            require_frame(case.scan)
            views.append(find_view(case.scan))
    scale = Scale.of_cases([case.scan for case in cases], views)

    rng = np.random.default_rng(0)
    shapes, boundaries, tissues = [], [], []
    for number, (name, case, view) in enumerate(zip(names, cases, views, strict=True)):
        yield Progress(f"Sampling {name}", 0.3 + 0.5 * number / len(cases))
        with naming(name):
            frame, vertices = _in_probe_frame(case, view, scale)
        mirror_image = np.roll(vertices[::-1], 1, axis=0) * [1, -1]
        for image, shape in ((frame, vertices), (frame.mirrored(), mirror_image)):
            shapes.append(shape)
            boundaries.append(observe_boundary(image, shape, settings.patterns, rng))
            tissues.append(observe_tissue(image, shape, rng))

    yield Progress("Learning the shape model", 0.8)
    shape_model = learn_shape_model(np.array(shapes))
    pose_prior = learn_pose_prior(shape_model.mean, np.array(shapes))
    yield Progress("Learning the boundary patterns", 0.85)
    patterns = learn_patterns(np.array(boundaries), settings.patterns)
    yield Progress("Learning the tissue score", 0.95)
    tissue = learn_tissue(np.concatenate(tissues))
    card = Card(settings, scale, len(cases), len(by_patient(cases)))
    return Model(card, shape_model, pose_prior, patterns, tissue)


def _in_probe_frame(case: Case, view: View, scale: Scale) -> tuple[ProbeFrame, Array]:
    frame = make_probe_frame(case.scan, view, scale.mm_per_row(case.scan, view))
    outline = Contour(frame.from_scan(Contour.from_mask(case.mask).vertices))
    vertices = outline.corresponding(VERTICES).vertices
    if outline.centroid[0] <= 0 or sample_mm(frame.in_view, vertices).mean() < 0.5:
        raise TrussegError(
            f"The outline does not lie in the fan of the probe found at the {view.probe.side}. "
            "Check that the mask belongs to this image, and marks the gland and not the background."
        )
    return frame, vertices
