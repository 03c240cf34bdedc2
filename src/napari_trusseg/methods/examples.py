"""Training cases in the probe frame, with corresponding vertices. Every method learns from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from napari_trusseg.data.cases import Case
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.methods.base import PoseModel
from napari_trusseg.numerics.arrays import Array, Mask
from napari_trusseg.pose.search import learn_pose_prior
from napari_trusseg.probe.frame import ProbeFrame, make_probe_frame
from napari_trusseg.probe.split_screen import outlined_view
from napari_trusseg.probe.stack import Stack, find_stack
from napari_trusseg.probe.view import Scale, View, find_view
from napari_trusseg.probe.volume import ProbeStack, make_probe_stack
from napari_trusseg.progress import Progress, Work
from napari_trusseg.shapes.contour import Contour
from napari_trusseg.shapes.correspondence import corresponding_surface
from napari_trusseg.shapes.distribution import learn_shape_model
from napari_trusseg.shapes.outline import mirror_order, reflected
from napari_trusseg.shapes.sectors import VERTICES
from napari_trusseg.shapes.surface import MID_POSTERIOR, Surface

_BASE_CASES = 6  # the shapes of a model that is adapted count as this many of the user's


@dataclass(frozen=True, eq=False)
class Example:
    """A case's outline in its probe frame. Vertices on a cut-off end are not `observed`."""

    case: Case
    name: str
    frame: ProbeFrame | ProbeStack
    vertices: Array
    observed: Mask

    def mirror_images(self) -> Iterator[tuple[int | None, Array, Mask]]:
        """Yield the outline each way round, so that a model has no left, right, apex or base.

        Each comes with the axis on which the one before was reflected to give it.
        """
        vertices, observed = self.vertices, self.observed
        yield None, vertices, observed
        for axis in (1,) if vertices.shape[1] == 2 else (0, 2, 0):
            order = mirror_order(vertices.shape[1], axis)
            vertices, observed = reflected(vertices[order], axis), observed[order]
            yield axis, vertices, observed


def prepare(cases: Sequence[Case], base: PoseModel | None) -> Work[tuple[PoseModel, list[Example]]]:
    """Bring cases of one kind into the probe frame, and learn their shapes, and any `base`'s."""
    names = [case.name or f"case {number}" for number, case in enumerate(cases, 1)]
    cases = [replace(case, scan=outlined_view(case.scan, case.mask)) for case in cases]
    found: list[View | Stack] = []
    for name, case in zip(names, cases, strict=True):
        yield Progress(f"Finding the probe in {name}", 0.6 * len(found) / len(cases))
        with naming(name):
            found.append(find_view(case.scan) if case.mask.ndim == 2 else find_stack(case.scan))
    scale = Scale.of_cases(
        [f.mean if isinstance(f, Stack) else c.scan for c, f in zip(cases, found, strict=True)],
        [f.view if isinstance(f, Stack) else f for f in found],
    )
    if base and not (base.scale.calibrated and scale.calibrated):
        scale = base.scale

    examples: list[Example] = []
    for name, case, seen in zip(names, cases, found, strict=True):
        yield Progress(f"Reading the outline of {name}", 0.6 + 0.4 * len(examples) / len(cases))
        with naming(name):
            examples.append(_example(case, name, seen, scale))
    shapes = np.array([shape for each in examples for _, shape, _ in each.mirror_images()])
    if base:
        shapes = np.vstack(
            [shapes, shapes, base.guesses(2 * _BASE_CASES * len(shapes) // len(cases))]
        )
    shape_model = learn_shape_model(shapes, MID_POSTERIOR if shapes.shape[2] == 3 else 0)
    return PoseModel(scale, shape_model, learn_pose_prior(shape_model.mean, shapes)), examples


def _example(case: Case, name: str, found: View | Stack, scale: Scale) -> Example:
    frame: ProbeFrame | ProbeStack
    if isinstance(found, Stack):
        frame, view = make_probe_stack(found, scale), found.view
        vertices, observed = corresponding_surface(case.whole_mask, frame.from_scan, frame.reach)
        _require_solid(case.whole_mask, Surface(frame.to_scan(vertices)))
    else:
        frame, view = make_probe_frame(case.scan, found, scale.mm_per_row(case.scan, found)), found
        traced = Contour(frame.from_scan(Contour.from_mask(case.mask).vertices))
        vertices, observed = traced.corresponding(VERTICES).vertices, np.ones(VERTICES, bool)
    if vertices[:, -2].mean() <= 0 or frame.seen(vertices[observed]).mean() < 0.5:
        raise TrussegError(
            f"The outline does not lie in the fan of the probe found at the {view.probe.side}. "
            "Check that the mask belongs to this image, and marks the gland and not the background."
        )
    return Example(case, name, frame, vertices, observed)


def _require_solid(mask: Mask, surface: Surface) -> None:
    enclosed = surface.to_mask(mask.shape)
    if enclosed[mask].mean() < 0.8 or mask[enclosed].mean() < 0.5:
        raise TrussegError(
            "The mask is not one solid gland. Fill each outline, and draw on parallel slices."
        )
