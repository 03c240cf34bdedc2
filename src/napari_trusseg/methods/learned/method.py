"""`learned`, for frames and volumes: a network regresses the boundary from the whole image."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import ndimage
from scipy.special import softmax

from napari_trusseg.deform.loop import deform
from napari_trusseg.deform.priors import ShapePrior
from napari_trusseg.deform.search import NormalSearch
from napari_trusseg.deform.tissue_map import TissueMap, map_tissue
from napari_trusseg.methods.base import Fit, PoseModel, Request
from napari_trusseg.methods.examples import Example
from napari_trusseg.methods.learned.augmentation import draw_examples
from napari_trusseg.methods.learned.pictures import pictures_of, positions_of, truth_of
from napari_trusseg.methods.steps import (
    BoundaryStep,
    PoseStep,
    SearchStep,
    StartsStep,
    Step,
    TissueMapStep,
)
from napari_trusseg.network.fitting import fit
from napari_trusseg.network.unet import Network
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.pose.boundary_map import BoundaryMap
from napari_trusseg.pose.starts import starts_in
from napari_trusseg.probe.frame import ProbeFrame
from napari_trusseg.probe.volume import ProbeStack
from napari_trusseg.progress import Work
from napari_trusseg.settings import NetworkSettings, Settings
from napari_trusseg.shapes.alignment import fit_pose
from napari_trusseg.shapes.regions import largest_region

_RATE, _RATE_FROM_NOTHING = 0.004, 0.008
_FULL_RATE_STEPS = 600  # a shorter training takes smaller steps too, or it overfits its few cases
_FEWEST_STEPS, _STEPS_A_PICTURE = 100, 25
_REACHES_MM = (14.0, 8.0, 5.0)


@dataclass(frozen=True, eq=False)
class LearnedModel(PoseModel):
    """What `learned` learns."""

    network: Network

    @classmethod
    def learn(
        cls,
        poses: PoseModel,
        examples: Sequence[Example],
        settings: NetworkSettings,
        start: Network | None,
    ) -> Work["LearnedModel"]:
        """Train the network on from `start`, or else from nothing."""
        pictures, truths = map(np.concatenate, zip(*map(_training_sample, examples), strict=True))
        steps, rate = settings.training_steps, _RATE_FROM_NOTHING
        if start:
            steps = min(steps, _FEWEST_STEPS + _STEPS_A_PICTURE * len(pictures))
            rate = _RATE * min(steps / _FULL_RATE_STEPS, 1) ** 0.5
        draw = partial(draw_examples, pictures, truths, settings.augmentation)
        network = yield from fit(start or Network.random(), draw, steps, rate)
        return cls.of(poses, network)

    @classmethod
    def of(cls, poses: PoseModel, network: Network) -> "LearnedModel":
        """Join a network to the shapes and poses of another model."""
        return cls(poses.scale, poses.shapes, poses.pose_prior, network)

    def map_tissue(self, frame: ProbeFrame | ProbeStack, settings: Settings) -> TissueMap:
        """Run the network."""
        return map_tissue(self.network, pictures_of(frame), settings.learned.mirror)

    def steps(self, request: Request) -> Generator[Step, None, Fit]:
        """Segment a frame or a volume."""
        yield (probed := self.find_frame(request))
        frame = probed.frame
        tissue = self.map_tissue(frame, request.settings)
        yield TissueMapStep(frame, tissue)

        edges, count = tissue.edges, len(self.shapes.mean)
        yield BoundaryStep(
            frame, BoundaryMap(edges.pixels[None], np.zeros(count, int), edges.corner, edges.step)
        )

        if request.start is None:
            yield (tried := self._try_starts(frame, tissue, request.settings.learned.starts))
            pose = fit_pose(self.shapes.mean, np.tensordot(tried.chances, tried.outlines, 1))
            yield (posed := PoseStep(frame, pose, pose.apply(self.shapes.mean)))
        else:
            yield (posed := self.given_pose(frame, request.start))

        history, around = [posed.vertices], ShapePrior.around(posed.vertices, self.shapes)
        for reach in _REACHES_MM:
            prior, search = (
                replace(around, start=history[-1]),
                NormalSearch(tissue, frame, reach),
            )
            for proposal, moved in deform(prior.start, search.propose, prior.refit, 2):
                yield SearchStep(frame, search.strips(history[-1]), proposal, moved)
                history.append(moved)
        return Fit(frame, probed.view, tissue, tuple(history))

    def is_valid(self, ndim: int) -> bool:
        """Tell whether the arrays are those of a model for `ndim` dimensions."""
        return self._has_outline(ndim) and self.network.is_valid()

    def _try_starts(
        self, frame: ProbeFrame | ProbeStack, tissue: TissueMap, count: int
    ) -> StartsStep:
        """Search once from each start, and weigh it by its boundary and the prior on its pose."""
        usual = self.posed(self.shapes.mean, self.pose_prior.mean)
        search = NormalSearch(tissue, frame, _REACHES_MM[0])
        starts = starts_in(tissue.probability, usual, count)
        prior = ShapePrior.around(starts[0], self.shapes)
        outlines = [replace(prior, start=s).refit(search.propose(s)) for s in starts]
        chances = softmax([self.plausibility(outline, search) for outline in outlines])
        return StartsStep(
            frame, np.array(outlines), chances, search.strips(starts[chances.argmax()])
        )


def _training_sample(example: Example) -> tuple[Array, Array]:
    """Return a case's pictures and their truths, but none from beyond a flat end of its mask."""
    frame, mask = example.frame, largest_region(example.case.whole_mask)
    if isinstance(frame, ProbeFrame):
        return pictures_of(frame)[None], truth_of(frame, ndimage.binary_fill_holes(mask))[None]
    truths, along = truth_of(frame, mask), positions_of(frame)
    areas = truths.sum(axis=(1, 2), dtype=float)
    guessed = np.abs(along[:, None] - example.vertices[~example.observed, 0]).min(1, initial=9) < 3
    known = ~guessed | (areas > 0.3 * areas.max())
    return pictures_of(frame)[known], truths[known]
