"""`texture`, for volumes: the method of Zhan and Shen (2003), from top to bottom.

1. The mean surface is placed by matching blocks of the boundary (`blocks`, `pose.search`). The
   paper does not say how it places its surface.
2. In a shell round the surface (`shell`), two banks of Gabor filters describe each voxel (`gabor`).
3. An SVM for each patch of the surface says how probably each voxel is prostate (`classifiers`).
4. Driving vertices move to where the external and the internal energy are lowest
   (`external_energy`, `internal_energy`, `surface_search`).
5. Steps 2 to 4 are repeated from coarse to fine, by the `HIERARCHY`.
"""

from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, NamedTuple, Self

import numpy as np

from napari_trusseg.data.cases import by_patient
from napari_trusseg.data.geometry import Kind
from napari_trusseg.deform.loop import converge
from napari_trusseg.deform.priors import ShapePrior
from napari_trusseg.methods.papers import PatternMethod
from napari_trusseg.methods.poses import PoseModel
from napari_trusseg.methods.protocol import Fit, Request, Stored, TrainingSet
from napari_trusseg.methods.steps import BoundaryStep, Stage, Step
from napari_trusseg.methods.texture import blocks
from napari_trusseg.methods.texture.classifiers import (
    Classifiers,
    learn_classifiers,
    observe_texture,
)
from napari_trusseg.methods.texture.gabor import SIZES_MM, gabor_features
from napari_trusseg.methods.texture.shell import shell_around
from napari_trusseg.methods.texture.steps import GaborStep, SurfaceStep, TissueStep
from napari_trusseg.methods.texture.surface_search import REACH, SurfaceSearch
from napari_trusseg.numerics.arrays import MmPoints
from napari_trusseg.pose.boundary_map import BoundaryMap
from napari_trusseg.pose.patterns import learn_patterns, observe_boundary
from napari_trusseg.probe.frame import Workspace
from napari_trusseg.probe.volume import VOXEL_MM, ProbeStack, ProbeVolume, make_probe_volume
from napari_trusseg.progress import Progress, Work, as_part
from napari_trusseg.settings import Settings, SurfaceSettings
from napari_trusseg.shapes.surface import patch_of_vertices


class Level(NamedTuple):
    """One level of the hierarchical deformation.

    Attributes
    ----------
    filters : int
        The level of the pyramid that its Gabor filters read, with 0 the finest.
    driving : int
        How many vertices search.
    carry_mm : float
        How far round it each of them carries the surface along.
    is_fine : bool
        Whether its voxels are finer than the boundary map, which then gives way to a reliable SVM.
    """

    filters: int
    driving: int
    carry_mm: float
    is_fine: bool


HIERARCHY = (
    Level(filters=3, driving=42, carry_mm=14.0, is_fine=False),
    Level(filters=2, driving=162, carry_mm=10.0, is_fine=False),
    Level(filters=1, driving=642, carry_mm=7.0, is_fine=True),
    Level(filters=0, driving=642, carry_mm=7.0, is_fine=True),
)
"""From coarse to fine."""

_MIRROR_IMAGES = 4  # of each case: across the probe, along it, and both
_SAMPLED, _PATTERNS_LEARNED = 0.6, 0.7  # the share of training that is done by the end of each part
_CLASSIFIER_ARRAYS = ("means", "scales", "vectors", "weights", "ends", "intercepts", "reliability")


@dataclass(frozen=True, eq=False)
class Texture(PatternMethod):
    """Boundary patterns, and the `classifiers` of each patch at each level."""

    name: ClassVar[str] = "texture"
    paper: ClassVar[str] = "Zhan and Shen 2003"
    kinds: ClassVar[tuple[str, ...]] = (Kind.VOLUME,)
    settings_groups: ClassVar[Mapping[Stage, str]] = {
        Stage.TRAINING: "texture",
        Stage.POSE: "pose",
        Stage.DEFORMATION: "surface",
    }

    classifiers: Classifiers

    @classmethod
    def learn(cls, training: TrainingSet[Self]) -> Work[Self]:
        """Learn from outlined volumes, and from their mirror images across and along the probe."""
        examples, settings = training.examples, training.settings
        patients = by_patient(example.case for example in examples).values()
        patient_of = {case: number for number, own in enumerate(patients) for case in own}
        rng = np.random.default_rng(0)
        share = 1 / (_MIRROR_IMAGES * len(examples))
        boundaries, textures = [], []
        for number, example in enumerate(examples):
            volume = _resampled(example.frame)
            patient = patient_of[example.case] if len(patients) > 1 else number
            for axis, vertices, observed in example.mirror_images():
                yield Progress(f"Sampling {example.name}", _SAMPLED * number / len(examples))
                volume = volume if axis is None else volume.mirrored(axis)
                boundary = observe_boundary(partial(blocks.cut_blocks, volume), vertices, rng)
                boundary[0, ~observed] = np.nan
                boundaries.append(boundary)
                textures.append(
                    observe_texture(
                        volume, vertices, observed, patient, share, settings.texture, rng
                    )
                )

        yield Progress("Learning the boundary patterns", _SAMPLED)
        sector_of = patch_of_vertices(blocks.SECTORS)
        patterns = learn_patterns(np.array(boundaries), sector_of, settings.patterns)
        learning = learn_classifiers(textures, settings.texture)
        classifiers = yield from as_part(learning, "", _PATTERNS_LEARNED, 1)
        return cls(training.poses, patterns, classifiers)

    def steps(self, request: Request) -> Generator[Step, None, Fit]:
        """Segment a volume."""
        volume = _resampled(request.frame)
        evidence = blocks.match_blocks(volume, self.patterns)
        yield BoundaryStep(volume, evidence)

        posed = self.place(request, evidence)
        yield posed

        history = [posed.vertices]
        for step in self._deform(volume, evidence, posed.vertices, request.settings.surface):
            if isinstance(step, SurfaceStep):
                history.append(step.vertices)
            yield step
        return Fit(evidence, tuple(history))

    def to_stored(self) -> Stored:
        """Give the patterns and the SVMs."""
        of_svms = {
            f"classifiers/{name}": getattr(self.classifiers, name) for name in _CLASSIFIER_ARRAYS
        }
        return Stored(self.pattern_arrays() | of_svms)

    @classmethod
    def from_stored(cls, poses: PoseModel, stored: Stored) -> Self:
        """Undo `to_stored`."""
        of_svms = {name: stored.arrays[f"classifiers/{name}"] for name in _CLASSIFIER_ARRAYS}
        return cls(poses, cls.patterns_from(stored.arrays), Classifiers(**of_svms))

    def is_valid(self, settings: Settings) -> bool:
        """Tell whether the arrays fit each other and the settings."""
        return (
            self.has_patterns((blocks.SECTORS, *blocks.BLOCK_SHAPE))
            and self.classifiers.is_valid()
            and self.classifiers.ends.shape[1] == settings.texture.patches
        )

    def _deform(
        self,
        volume: ProbeVolume,
        evidence: BoundaryMap,
        vertices: MmPoints,
        settings: SurfaceSettings,
    ) -> Iterator[Step]:
        shapes, classifiers = self.poses.shapes, self.classifiers
        for number, level in enumerate(HIERARCHY, 1):
            voxel_mm = max(SIZES_MM[level.filters], VOXEL_MM)
            thickness_mm = (REACH + settings.sphere_radius) * voxel_mm
            shell = shell_around(volume, vertices, thickness_mm, voxel_mm)
            features = gabor_features(volume, level.filters, shell.points)
            yield GaborStep(volume, shell, features)

            patches = classifiers.patch_of[shell.nearest]
            probability = classifiers.probability(level.filters, patches, features)
            yield TissueStep(volume, shell, patches, probability)

            search = SurfaceSearch(
                shell.raster(probability - 0.5),
                classifiers.reliability[level.filters, classifiers.patch_of],
                evidence,
                shapes.mean,
                level.driving,
                level.is_fine,
                settings,
            )
            prior = ShapePrior.around(vertices, shapes, level.carry_mm)
            vertices = converge(vertices, search.propose, prior.refit, settings.level_iterations)
            yield SurfaceStep(volume, number, level.driving, vertices)


def _resampled(frame: Workspace) -> ProbeVolume:
    assert isinstance(frame, ProbeStack)  # since the method's only kind is a volume
    return make_probe_volume(frame)
