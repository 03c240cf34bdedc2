"""`mrf`, for frames: the method of Vafaie (2012)."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from napari_trusseg.deform.loop import deform
from napari_trusseg.deform.priors import ShapePrior
from napari_trusseg.methods.base import Fit, PatternModel, PoseModel, Request
from napari_trusseg.methods.examples import Example
from napari_trusseg.methods.mrf.band import band_around
from napari_trusseg.methods.mrf.labelling import GLAND, OTHER, relabel
from napari_trusseg.methods.mrf.matching import correlate, graded_map, thresholded_map
from napari_trusseg.methods.mrf.mixture import fit_mixture
from napari_trusseg.methods.mrf.strips import cut_strips, cut_templates, pattern_shape
from napari_trusseg.methods.mrf.tissue_score import (
    WEIGHTS_SHAPE,
    TissueModel,
    learn_tissue,
    observe_tissue,
)
from napari_trusseg.methods.mrf.windows import WindowSearch
from napari_trusseg.methods.steps import (
    BoundaryStep,
    IterationStep,
    LabelsStep,
    Step,
    StripsStep,
    ThresholdStep,
)
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.pose.boundary_map import BoundaryMap
from napari_trusseg.pose.patterns import learn_patterns, observe_boundary
from napari_trusseg.probe.frame import ProbeFrame
from napari_trusseg.progress import Progress, Work
from napari_trusseg.settings import DeformationSettings, Settings
from napari_trusseg.shapes.landmarks import find_landmarks
from napari_trusseg.shapes.sectors import VERTICES, sector_of_vertices


@dataclass(frozen=True, eq=False)
class MrfModel(PatternModel):
    """What `mrf` learns."""

    tissue: TissueModel

    @classmethod
    def learn(
        cls, poses: PoseModel, examples: Sequence[Example], settings: Settings
    ) -> Work["MrfModel"]:
        """Learn from outlined frames, and from their mirror images."""
        rng, boundaries, tissues = np.random.default_rng(0), [], []
        for number, example in enumerate(examples):
            yield Progress(f"Sampling {example.name}", 0.7 * number / len(examples))
            frame = example.frame
            assert isinstance(frame, ProbeFrame)
            for axis, shape, _ in example.mirror_images():
                frame = frame if axis is None else frame.mirrored()
                cut = partial(cut_templates, frame, settings.patterns)
                boundaries.append(observe_boundary(cut, shape, rng))
                tissues.append(observe_tissue(frame, shape, rng))

        yield Progress("Learning the boundary patterns", 0.7)
        sector_of = sector_of_vertices(settings.patterns.sectors)
        patterns = learn_patterns(np.array(boundaries), sector_of, settings.patterns)
        yield Progress("Learning the tissue score", 0.9)
        return cls(**vars(poses), patterns=patterns, tissue=learn_tissue(np.concatenate(tissues)))

    def steps(self, request: Request) -> Generator[Step, None, Fit]:
        """Segment a frame."""
        yield (probed := self.find_frame(request))
        frame, settings = probed.frame, request.settings
        assert isinstance(frame, ProbeFrame)

        strips = cut_strips(frame, settings.patterns, settings.pose)
        response = correlate(strips.pixels, self.patterns.matched)
        yield StripsStep(frame, strips, response)

        evidence = graded = graded_map(frame, strips, response, self.patterns)
        if settings.pose.boundary_map == "thresholded":
            evidence = thresholded_map(strips, response, settings.pose.sensitivity)
        yield BoundaryStep(frame, evidence)

        yield (posed := self.place(frame, evidence, request))

        history = [posed.vertices]
        for step in self._deform(frame, evidence, posed.vertices, settings.deformation):
            if isinstance(step, IterationStep):
                history.append(step.vertices)
            yield step
        return Fit(frame, probed.view, graded, tuple(history))

    def is_valid(self, settings: Settings) -> bool:
        """Tell whether the arrays fit each other and the settings."""
        return (
            self._has_outline(2)
            and self._has_patterns((settings.patterns.sectors, *pattern_shape(settings.patterns)))
            and self.tissue.weights.shape == WEIGHTS_SHAPE
        )

    def _deform(
        self,
        frame: ProbeFrame,
        evidence: BoundaryMap,
        initial: Array,
        settings: DeformationSettings,
    ) -> Iterator[Step]:
        prior = ShapePrior.around(initial, self.shapes)
        refit = prior.refit if settings.refit == "shape" else prior.refit_affine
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
