"""`mrf`, for frames: the method of Vafaie (2012)."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from napari_trusseg.arrays import Array
from napari_trusseg.cases import Case
from napari_trusseg.deform.loop import Proposal, deform
from napari_trusseg.deform.mrf.band import band_around
from napari_trusseg.deform.mrf.labelling import GLAND, OTHER, relabel
from napari_trusseg.deform.mrf.mixture import fit_mixture
from napari_trusseg.deform.mrf.tissue import (
    WEIGHTS_SHAPE,
    TissueModel,
    learn_tissue,
    observe_tissue,
)
from napari_trusseg.deform.mrf.windows import WindowSearch
from napari_trusseg.deform.priors import ShapePrior
from napari_trusseg.errors import naming
from napari_trusseg.methods.base import Outcome, PoseModel, Request, name_of, require_in_view
from napari_trusseg.pose.boundary_map import BoundaryMap
from napari_trusseg.pose.matching import correlate, graded_map, thresholded_map
from napari_trusseg.pose.patterns import learn_patterns, observe_boundary
from napari_trusseg.pose.search import learn_pose_prior
from napari_trusseg.pose.strips import cut_strips, cut_templates, pattern_shape
from napari_trusseg.probe.frame import ProbeFrame, make_probe_frame
from napari_trusseg.probe.view import Scale, find_view
from napari_trusseg.progress import Progress, Work
from napari_trusseg.settings import DeformationSettings, Settings
from napari_trusseg.shapes.contour import Contour
from napari_trusseg.shapes.distribution import learn_shape_model
from napari_trusseg.shapes.landmarks import find_landmarks
from napari_trusseg.shapes.sectors import VERTICES, sector_of_vertices
from napari_trusseg.stages import (
    BoundaryStep,
    IterationStep,
    LabelsStep,
    ProbeStep,
    Step,
    StripsStep,
    ThresholdStep,
)
from napari_trusseg.verdict import judge


@dataclass(frozen=True, eq=False)
class MrfModel(PoseModel):
    """What `mrf` learns."""

    tissue: TissueModel

    @classmethod
    def learn(cls, cases: Sequence[Case], settings: Settings) -> Work["MrfModel"]:
        """Learn from outlined frames, and from their mirror images."""
        views = []
        for number, case in enumerate(cases):
            yield Progress(
                f"Finding the probe in {name_of(case, number)}", 0.3 * number / len(cases)
            )
            with naming(name_of(case, number)):
                views.append(find_view(case.scan))
        scale = Scale.of_cases([case.scan for case in cases], views)

        rng = np.random.default_rng(0)
        shapes, boundaries, tissues = [], [], []
        for number, (case, view) in enumerate(zip(cases, views, strict=True)):
            yield Progress(f"Sampling {name_of(case, number)}", 0.3 + 0.5 * number / len(cases))
            with naming(name_of(case, number)):
                frame = make_probe_frame(case.scan, view, scale.mm_per_row(case.scan, view))
                vertices = _corresponding(frame, Contour.from_mask(case.mask).vertices)
                require_in_view(vertices, frame.seen(vertices), view)
            mirror_image = np.roll(vertices[::-1], 1, axis=0) * [1, -1]
            for image, shape in ((frame, vertices), (frame.mirrored(), mirror_image)):
                shapes.append(shape)
                cut = partial(cut_templates, image, settings.patterns)
                boundaries.append(observe_boundary(cut, shape, rng))
                tissues.append(observe_tissue(image, shape, rng))

        yield Progress("Learning the shape model", 0.8)
        shape_model = learn_shape_model(np.array(shapes))
        pose_prior = learn_pose_prior(shape_model.mean, np.array(shapes))
        yield Progress("Learning the boundary patterns", 0.85)
        sector_of = sector_of_vertices(settings.patterns.sectors)
        patterns = learn_patterns(np.array(boundaries), sector_of, settings.patterns)
        yield Progress("Learning the tissue score", 0.95)
        return cls(scale, shape_model, pose_prior, patterns, learn_tissue(np.concatenate(tissues)))

    def steps(self, request: Request) -> Generator[Step, None, Outcome]:
        """Segment a frame."""
        scan, settings = request.scan, request.settings
        view = find_view(scan, request.probe)
        frame = make_probe_frame(scan, view, self.scale.mm_per_row(scan, view))
        yield ProbeStep(frame, view)

        strips = cut_strips(frame, settings.patterns, settings.pose)
        response = correlate(strips.pixels, self.patterns.matched)
        yield StripsStep(frame, strips, response)

        evidence = graded = graded_map(frame, strips, response, self.patterns)
        if settings.pose.boundary_map == "thresholded":
            evidence = thresholded_map(strips, response, settings.pose.sensitivity)
        yield BoundaryStep(frame, evidence)

        given = None if request.start is None else _corresponding(frame, request.start)
        yield (posed := self.place(frame, evidence, settings, given))

        history, pins = [posed.vertices], frame.from_scan(request.pins)
        for step in self._deform(frame, evidence, posed.vertices, pins, settings.deformation):
            if isinstance(step, IterationStep):
                history.append(step.vertices)
            yield step

        on_scan = tuple(map(frame.to_scan, history))
        verdict = judge(scan, view, graded, history[-1], frame.seen(history[-1]))
        return Outcome(Contour(on_scan[-1]).to_mask(scan.pixels.shape), on_scan, view, verdict)

    def is_whole(self, settings: Settings) -> bool:
        """Tell whether the arrays fit each other and the settings."""
        patterns = (settings.patterns.sectors, *pattern_shape(settings.patterns))
        return (
            self._has_sizes((VERTICES, 2), patterns) and self.tissue.weights.shape == WEIGHTS_SHAPE
        )

    def _deform(
        self,
        frame: ProbeFrame,
        evidence: BoundaryMap,
        initial: Array,
        pins: Array,
        settings: DeformationSettings,
    ) -> Iterator[Step]:
        prior = ShapePrior.around(initial, self.shapes).pinned(pins)
        fit = prior.refit if settings.refit == "shape" else prior.refit_affine

        def refit(proposal: Proposal) -> Array:
            return prior.through(fit(proposal), pins)

        vertices = prior.start
        indices = np.arange(VERTICES) if settings.landmarks == "all" else find_landmarks(vertices)
        size = np.ptp(vertices[:, 1])
        length, width = size * settings.window_length, size * settings.window_width
        band = band_around(vertices, length / 2)
        if settings.tissue == "learned":
            values = self.tissue.score(frame, vertices, band)
            mixture = fit_mixture(values, tied=True)
        else:
            values = frame.pixels[band.sites]
            mixture = fit_mixture(frame.pixels[frame.in_view])
        labels = band.image(np.where(values > mixture.threshold, OTHER, GLAND))
        yield ThresholdStep(frame, band, values, mixture, labels)

        labels = relabel(labels, band.image(mixture.log_odds(values)), settings.temperature)
        yield LabelsStep(frame, labels)

        search = WindowSearch(labels, evidence, settings.pattern_weight, indices, length, width)
        for proposal, moved in deform(vertices, search.propose, refit, settings.iterations):
            yield IterationStep(frame, search.rectangles(vertices), proposal, moved)
            vertices = moved


def _corresponding(frame: ProbeFrame, polygon: Array) -> Array:
    return Contour(frame.from_scan(polygon)).corresponding(VERTICES).vertices
