"""`texture`, for volumes: the method of Zhan and Shen (2003)."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from napari_trusseg.data.cases import by_patient
from napari_trusseg.deform.loop import deform
from napari_trusseg.deform.priors import ShapePrior
from napari_trusseg.methods.base import Fit, PatternModel, PoseModel, Request
from napari_trusseg.methods.examples import Example
from napari_trusseg.methods.steps import BoundaryStep, GaborStep, Step, SurfaceStep, TissueStep
from napari_trusseg.methods.texture import blocks
from napari_trusseg.methods.texture.classifiers import (
    Classifiers,
    learn_classifiers,
    observe_texture,
)
from napari_trusseg.methods.texture.gabor import SIZES_MM, gabor_features
from napari_trusseg.methods.texture.shell import shell_around
from napari_trusseg.methods.texture.surface_search import REACH, SurfaceSearch
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.pose.boundary_map import BoundaryMap
from napari_trusseg.pose.patterns import learn_patterns, observe_boundary
from napari_trusseg.probe.volume import VOXEL_MM, ProbeStack, ProbeVolume, make_probe_volume
from napari_trusseg.progress import Progress, Work, as_part
from napari_trusseg.settings import Settings, SurfaceSettings
from napari_trusseg.shapes.surface import (
    patch_of_vertices,
)

HIERARCHY = ((3, 42, 14.0), (2, 162, 10.0), (1, 642, 7.0), (0, 642, 7.0))
"""From coarse to fine: the filters' level, the driving vertices, and how many mm each carries."""


@dataclass(frozen=True, eq=False)
class TextureModel(PatternModel):
    """What `texture` learns."""

    classifiers: Classifiers

    @classmethod
    def learn(
        cls, poses: PoseModel, examples: Sequence[Example], settings: Settings
    ) -> Work["TextureModel"]:
        """Learn from outlined volumes, and from their mirror images across and along the probe."""
        patients = by_patient(example.case for example in examples).values()
        patient_of = {case: number for number, own in enumerate(patients) for case in own}
        rng, share = np.random.default_rng(0), 1 / (4 * len(examples))
        boundaries, textures = [], []
        for number, example in enumerate(examples):
            assert isinstance(example.frame, ProbeStack)
            volume = make_probe_volume(example.frame)
            patient = patient_of[example.case] if len(patients) > 1 else number
            for axis, vertices, observed in example.mirror_images():
                yield Progress(f"Sampling {example.name}", 0.6 * number / len(examples))
                volume = volume if axis is None else volume.mirrored(axis)
                boundaries.append(
                    observe_boundary(partial(blocks.cut_blocks, volume), vertices, rng)
                )
                boundaries[-1][0, ~observed] = np.nan
                textures.append(
                    observe_texture(
                        volume, vertices, observed, patient, share, settings.texture, rng
                    )
                )

        yield Progress("Learning the boundary patterns", 0.6)
        sector_of = patch_of_vertices(blocks.SECTORS)
        patterns = learn_patterns(np.array(boundaries), sector_of, settings.patterns)
        classifiers = yield from as_part(learn_classifiers(textures, settings.texture), "", 0.7, 1)
        return cls(**vars(poses), patterns=patterns, classifiers=classifiers)

    def steps(self, request: Request) -> Generator[Step, None, Fit]:
        """Segment a volume."""
        yield (probed := self.find_frame(request))
        assert isinstance(probed.frame, ProbeStack)
        volume = make_probe_volume(probed.frame)

        evidence = blocks.match_blocks(volume, self.patterns)
        yield BoundaryStep(volume, evidence)

        yield (posed := self.place(volume, evidence, request))

        history = [posed.vertices]
        for step in self._deform(volume, evidence, posed.vertices, request.settings.surface):
            if isinstance(step, SurfaceStep):
                history.append(step.vertices)
            yield step
        return Fit(probed.frame, probed.view, evidence, tuple(history))

    def is_valid(self, settings: Settings) -> bool:
        """Tell whether the arrays fit each other and the settings."""
        return (
            self._has_outline(3)
            and self._has_patterns((blocks.SECTORS, *blocks.BLOCK_SHAPE))
            and self.classifiers.is_valid()
            and self.classifiers.ends.shape[1] == settings.texture.patches
        )

    def _deform(
        self,
        volume: ProbeVolume,
        evidence: BoundaryMap,
        vertices: Array,
        settings: SurfaceSettings,
    ) -> Iterator[Step]:
        for number, (level, driving, carry) in enumerate(HIERARCHY, 1):
            prior = ShapePrior.around(vertices, self.shapes, carry)
            step = max(SIZES_MM[level], VOXEL_MM)
            shell = shell_around(volume, prior.start, (REACH + settings.sphere_radius) * step, step)
            features = gabor_features(volume, level, shell.points)
            yield GaborStep(volume, shell, features)

            patches = self.classifiers.patch_of[shell.nearest]
            probability = self.classifiers.probability(level, patches, features)
            yield TissueStep(volume, shell, patches, probability)

            reliability = self.classifiers.reliability[level, self.classifiers.patch_of]
            excess = shell.raster(probability - 0.5)
            search = SurfaceSearch(
                excess, reliability, evidence, self.shapes.mean, driving, level <= 1, settings
            )
            *_, (_, vertices) = deform(
                prior.start, search.propose, prior.refit, settings.level_iterations
            )
            yield SurfaceStep(volume, number, driving, vertices)
