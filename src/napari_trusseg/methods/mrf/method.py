"""`mrf`, for frames: the method of Vafaie (2012), from top to bottom.

1. Radial strips are cut from the probe outwards (`strips`), and correlated with boundary patterns
   (`matching`) that were learned by ILS-DLA (`pose.dictionary`).
2. The mean shape is placed on the resulting map (`pose.search`).
3. A band round it (`band`) is thresholded by a mixture of two Gaussians (`mixture`).
4. A Markov random field smooths those labels (`labelling`).
5. Windows along the contour look for the change of label, and the contour follows (`windows`).
"""

from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Self

import numpy as np

from napari_trusseg.data.geometry import Kind
from napari_trusseg.deform.loop import deform
from napari_trusseg.deform.priors import ShapePrior
from napari_trusseg.methods.mrf.band import Band, band_around
from napari_trusseg.methods.mrf.labelling import GLAND, OTHER, relabel
from napari_trusseg.methods.mrf.matching import correlate, graded_map, thresholded_map
from napari_trusseg.methods.mrf.mixture import fit_mixture
from napari_trusseg.methods.mrf.steps import IterationStep, LabelsStep, StripsStep, ThresholdStep
from napari_trusseg.methods.mrf.strips import cut_strips, cut_templates, pattern_shape
from napari_trusseg.methods.mrf.tissue_score import (
    WEIGHTS_SHAPE,
    TissueModel,
    learn_tissue,
    observe_tissue,
)
from napari_trusseg.methods.mrf.windows import WindowSearch
from napari_trusseg.methods.papers import PatternMethod
from napari_trusseg.methods.poses import PoseModel
from napari_trusseg.methods.protocol import Fit, Request, Stored, TrainingSet
from napari_trusseg.methods.steps import BoundaryStep, Stage, Step
from napari_trusseg.numerics.arrays import MmPoints
from napari_trusseg.pose.boundary_map import BoundaryMap
from napari_trusseg.pose.patterns import learn_patterns, observe_boundary
from napari_trusseg.probe.frame import ProbeFrame
from napari_trusseg.progress import Progress, Work
from napari_trusseg.settings import DeformationSettings, Settings
from napari_trusseg.shapes.landmarks import find_landmarks
from napari_trusseg.shapes.sectors import VERTICES, sector_of_vertices

# The share of training that is done by the end of each part.
_SAMPLED, _PATTERNS_LEARNED = 0.7, 0.9


@dataclass(frozen=True, eq=False)
class Mrf(PatternMethod):
    """Boundary patterns, and a `tissue` score that tells gland from other tissue."""

    name: ClassVar[str] = "mrf"
    paper: ClassVar[str] = "Vafaie 2012"
    kinds: ClassVar[tuple[str, ...]] = (Kind.FRAME,)
    settings_groups: ClassVar[Mapping[Stage, str]] = {
        Stage.TRAINING: "patterns",
        Stage.POSE: "pose",
        Stage.DEFORMATION: "deformation",
    }

    tissue: TissueModel

    @classmethod
    def learn(cls, training: TrainingSet[Self]) -> Work[Self]:
        """Learn from outlined frames, and from their mirror images."""
        settings = training.settings.patterns
        rng = np.random.default_rng(0)
        boundaries, tissues = [], []
        for number, example in enumerate(training.examples):
            yield Progress(f"Sampling {example.name}", _SAMPLED * number / len(training.examples))
            frame = example.frame.transverse
            for axis, shape, _ in example.mirror_images():
                frame = frame if axis is None else frame.mirrored()
                cut = partial(cut_templates, frame, settings)
                boundaries.append(observe_boundary(cut, shape, rng))
                tissues.append(observe_tissue(frame, shape, rng))

        yield Progress("Learning the boundary patterns", _SAMPLED)
        sector_of = sector_of_vertices(settings.sectors)
        patterns = learn_patterns(np.array(boundaries), sector_of, settings)
        yield Progress("Learning the tissue score", _PATTERNS_LEARNED)
        return cls(training.poses, patterns, learn_tissue(np.concatenate(tissues)))

    def steps(self, request: Request) -> Generator[Step, None, Fit]:
        """Segment a frame."""
        frame = request.frame.transverse
        settings = request.settings

        strips = cut_strips(frame, settings.patterns, settings.pose)
        response = correlate(strips.pixels, self.patterns.matched)
        yield StripsStep(frame, strips, response)

        graded = graded_map(frame, strips, response, self.patterns)
        evidence = graded
        if settings.pose.boundary_map == "thresholded":
            evidence = thresholded_map(strips, response, settings.pose.sensitivity)
        yield BoundaryStep(frame, evidence)

        posed = self.place(request, evidence)
        yield posed

        history = [posed.vertices]
        for step in self._deform(frame, evidence, posed.vertices, settings.deformation):
            if isinstance(step, IterationStep):
                history.append(step.vertices)
            yield step
        return Fit(graded, tuple(history))

    def to_stored(self) -> Stored:
        """Give the patterns and the weights of the tissue score."""
        return Stored(self.pattern_arrays() | {"tissue/weights": self.tissue.weights})

    @classmethod
    def from_stored(cls, poses: PoseModel, stored: Stored) -> Self:
        """Undo `to_stored`."""
        tissue = TissueModel(stored.arrays["tissue/weights"])
        return cls(poses, cls.patterns_from(stored.arrays), tissue)

    def is_valid(self, settings: Settings) -> bool:
        """Tell whether the arrays fit the settings."""
        shape = (settings.patterns.sectors, *pattern_shape(settings.patterns))
        return self.has_patterns(shape) and self.tissue.weights.shape == WEIGHTS_SHAPE

    def _deform(
        self,
        frame: ProbeFrame,
        evidence: BoundaryMap,
        vertices: MmPoints,
        settings: DeformationSettings,
    ) -> Iterator[Step]:
        gland_width = np.ptp(vertices[:, 1])
        length = gland_width * settings.window_length
        width = gland_width * settings.window_width
        band = band_around(vertices, length / 2)
        thresholded = self._threshold(frame, vertices, band, settings)
        yield thresholded

        log_odds = band.image(thresholded.mixture.log_odds(thresholded.values))
        labels = relabel(thresholded.labels, log_odds, settings.temperature)
        yield LabelsStep(frame, labels)

        prior = ShapePrior.around(vertices, self.poses.shapes)
        refit = prior.refit if settings.refit == "shape" else prior.refit_affine
        indices = np.arange(VERTICES) if settings.landmarks == "all" else find_landmarks(vertices)
        search = WindowSearch(labels, evidence, settings.pattern_weight, indices, length, width)
        for proposal, moved in deform(vertices, search.propose, refit, settings.iterations):
            yield IterationStep(frame, search.rectangles(vertices), proposal, moved)
            vertices = moved

    def _threshold(
        self, frame: ProbeFrame, vertices: MmPoints, band: Band, settings: DeformationSettings
    ) -> ThresholdStep:
        """Give each pixel of the band its first label. The thesis thresholds the grey values."""
        if settings.tissue == "learned":
            quantity = "chance of lying outside the gland"
            values = self.tissue.score(frame, vertices, band)
            mixture = fit_mixture(values, tied=True)
        else:
            quantity = "grey value, in deviations from the mean"
            values = frame.pixels[band.sites]
            mixture = fit_mixture(frame.pixels[frame.in_view])
        labels = band.image(np.where(values > mixture.threshold, OTHER, GLAND))
        return ThresholdStep(frame, band, values, mixture, labels, quantity)
