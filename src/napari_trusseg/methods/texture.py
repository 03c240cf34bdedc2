"""`texture`, for volumes: the method of Zhan and Shen (2003)."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from napari_trusseg.arrays import Array, Mask
from napari_trusseg.cases import Case, by_patient
from napari_trusseg.deform.loop import Proposal, deform
from napari_trusseg.deform.priors import ShapePrior
from napari_trusseg.deform.texture.classifiers import (
    Classifiers,
    learn_classifiers,
    observe_texture,
)
from napari_trusseg.deform.texture.gabor import SIZES_MM, gabor_features
from napari_trusseg.deform.texture.search import REACH, SurfaceSearch
from napari_trusseg.deform.texture.shell import shell_around
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.methods.base import Outcome, PoseModel, Request, name_of, require_in_view
from napari_trusseg.pose import blocks
from napari_trusseg.pose.boundary_map import BoundaryMap
from napari_trusseg.pose.patterns import learn_patterns, observe_boundary
from napari_trusseg.pose.search import learn_pose_prior
from napari_trusseg.probe.stack import find_stack
from napari_trusseg.probe.view import Scale
from napari_trusseg.probe.volume import VOXEL_MM, ProbeVolume, make_probe_volume
from napari_trusseg.progress import Progress, Work, as_part
from napari_trusseg.settings import Settings, SurfaceSettings
from napari_trusseg.shapes.correspondence import corresponding_surface
from napari_trusseg.shapes.distribution import learn_shape_model
from napari_trusseg.shapes.surface import (
    DIRECTIONS,
    MID_POSTERIOR,
    Surface,
    mirror_order,
    patch_of_vertices,
)
from napari_trusseg.stages import BoundaryStep, GaborStep, ProbeStep, Step, SurfaceStep, TissueStep
from napari_trusseg.verdict import judge

HIERARCHY = ((3, 42, 14.0), (2, 162, 10.0), (1, 642, 7.0), (0, 642, 7.0))
"""From coarse to fine: the filters' level, the driving vertices, and how many mm each carries."""


@dataclass(frozen=True, eq=False)
class TextureModel(PoseModel):
    """What `texture` learns."""

    classifiers: Classifiers

    @classmethod
    def learn(cls, cases: Sequence[Case], settings: Settings) -> Work["TextureModel"]:
        """Learn from outlined volumes, and from their mirror images across and along the probe."""
        stacks = []
        for number, case in enumerate(cases):
            yield Progress(
                f"Finding the probe in {name_of(case, number)}", 0.1 * number / len(cases)
            )
            with naming(name_of(case, number)):
                stacks.append(find_stack(case.scan))
        scale = Scale.of_cases([stack.mean for stack in stacks], [stack.view for stack in stacks])
        patient_of = {case: n for n, own in enumerate(by_patient(cases).values()) for case in own}

        rng, share = np.random.default_rng(0), 1 / (4 * len(cases))
        shapes, boundaries, textures = [], [], []
        for number, (case, stack) in enumerate(zip(cases, stacks, strict=True)):
            progress = Progress(
                f"Sampling {name_of(case, number)}", 0.1 + 0.5 * number / len(cases)
            )
            yield progress
            with naming(name_of(case, number)):
                whole = make_probe_volume(stack, scale.mm_per_row(stack.mean, stack.view))
                outline, drawn = corresponding_surface(
                    case.whole_mask, whole.from_scan, whole.reach
                )
                _require_solid(case.whole_mask, Surface(whole.to_scan(outline)))
                require_in_view(outline, whole.seen(outline[drawn]), stack.view)
            patient = patient_of[case] if max(patient_of.values()) else number
            for volume, vertices, observed in _mirror_images(whole, outline, drawn):
                yield progress
                shapes.append(vertices)
                boundaries.append(
                    observe_boundary(partial(blocks.cut_blocks, volume), vertices, rng)
                )
                boundaries[-1][0, ~observed] = np.nan
                textures.append(
                    observe_texture(
                        volume, vertices, observed, patient, share, settings.texture, rng
                    )
                )

        yield Progress("Learning the shape model", 0.6)
        shape_model = learn_shape_model(np.array(shapes), MID_POSTERIOR)
        pose_prior = learn_pose_prior(shape_model.mean, np.array(shapes))
        yield Progress("Learning the boundary patterns", 0.65)
        sector_of = patch_of_vertices(blocks.SECTORS)
        patterns = learn_patterns(np.array(boundaries), sector_of, settings.patterns)
        classifiers = yield from as_part(learn_classifiers(textures, settings.texture), "", 0.7, 1)
        return cls(scale, shape_model, pose_prior, patterns, classifiers)

    def steps(self, request: Request) -> Generator[Step, None, Outcome]:
        """Segment a volume."""
        scan, settings = request.scan, request.settings
        if request.start is not None and len(request.start) != len(DIRECTIONS):
            raise TrussegError("The initial surface must be the vertices of an earlier result.")
        stack = find_stack(scan, request.probe)
        volume = make_probe_volume(stack, self.scale.mm_per_row(stack.mean, stack.view))
        yield ProbeStep(volume, stack.view)

        evidence = blocks.match_blocks(volume, self.patterns)
        yield BoundaryStep(volume, evidence)

        given = None if request.start is None else volume.from_scan(request.start)
        yield (posed := self.place(volume, evidence, settings, given))

        history, pins = [posed.vertices], volume.from_scan(request.pins)
        for step in self._deform(volume, evidence, posed.vertices, pins, settings.surface):
            if isinstance(step, SurfaceStep):
                history.append(step.vertices)
            yield step

        on_scan = tuple(map(volume.to_scan, history))
        mask = Surface(on_scan[-1]).to_mask(scan.pixels.shape)
        slices = np.moveaxis(mask, stack.view.probe.slice_axis, 0)
        slices[: stack.first] = slices[stack.last + 1 :] = False
        edges = slices[[stack.first, stack.last]], slices[:, [0, -1]], slices[:, :, [0, -1]]
        cut_off = any(edge.any() for edge in edges)
        verdict = judge(scan, stack.view, evidence, history[-1], volume.seen(history[-1]), cut_off)
        return Outcome(mask, on_scan, stack.view, verdict)

    def is_whole(self, settings: Settings) -> bool:
        """Tell whether the arrays fit each other and the settings."""
        return (
            self._has_sizes((len(DIRECTIONS), 3), (blocks.SECTORS, *blocks.BLOCK_SHAPE))
            and self.classifiers.is_whole()
            and self.classifiers.ends.shape[1] == settings.texture.patches
        )

    def _deform(
        self,
        volume: ProbeVolume,
        evidence: BoundaryMap,
        vertices: Array,
        pins: Array,
        settings: SurfaceSettings,
    ) -> Iterator[Step]:
        for number, (level, driving, carry) in enumerate(HIERARCHY, 1):
            prior = ShapePrior.around(vertices, self.shapes, carry).pinned(pins)
            step = max(SIZES_MM[level], VOXEL_MM)
            shell = shell_around(volume, prior.start, (REACH + settings.sphere_radius) * step, step)
            features = gabor_features(volume, level, shell.points)
            yield GaborStep(volume, shell, features)

            patches = self.classifiers.patch_of[shell.nearest]
            probability = self.classifiers.probability(level, patches, features)
            yield TissueStep(volume, shell, patches, probability)

            def refit(proposal: Proposal, prior: ShapePrior = prior) -> Array:
                return prior.through(prior.refit(proposal), pins)

            reliability = self.classifiers.reliability[level, self.classifiers.patch_of]
            excess = shell.raster(probability - 0.5)
            search = SurfaceSearch(
                excess, reliability, evidence, self.shapes.mean, driving, level <= 1, settings
            )
            *_, (_, vertices) = deform(
                prior.start, search.propose, refit, settings.level_iterations
            )
            yield SurfaceStep(volume, number, driving, vertices)


def _require_solid(mask: Mask, surface: Surface) -> None:
    enclosed = surface.to_mask(mask.shape)
    if enclosed[mask].mean() < 0.8 or mask[enclosed].mean() < 0.5:
        raise TrussegError(
            "The mask is not one solid gland. Fill each outline, and draw on parallel slices."
        )


def _mirror_images(
    volume: ProbeVolume, vertices: Array, observed: Mask
) -> Iterator[tuple[ProbeVolume, Array, Mask]]:
    """Yield a case all four ways round, so that a model has no left, right, apex or base."""
    yield volume, vertices, observed
    for axis in (0, 2, 0):
        order, flip = mirror_order(axis), np.where(np.arange(3) == axis, -1, 1)
        volume, vertices, observed = volume.mirrored(axis), vertices[order] * flip, observed[order]
        yield volume, vertices, observed
