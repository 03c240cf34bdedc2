"""How an outline settles over the steps of a method."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from napari_trusseg.measure.agreement import dice
from napari_trusseg.methods.steps import MethodStep, Step
from napari_trusseg.numerics.arrays import Mask
from napari_trusseg.shapes.outline import outline_of


@dataclass(frozen=True)
class Convergence:
    """The mean `movements` in mm to each outline after the first, and the `dices` of them all."""

    movements: list[float]
    dices: list[float]

    @classmethod
    def of(cls, steps: Sequence[Step], reference: Mask | None) -> "Convergence":
        """Follow the steps that have an outline. Without a `reference` there is no Dice."""
        outlines = [
            (step.frame, step.outline)
            for step in steps
            if isinstance(step, MethodStep) and step.outline is not None
        ]
        moves = (after - before for (_, before), (_, after) in pairwise(outlines))
        movements = [float(np.linalg.norm(move, axis=1).mean()) for move in moves]
        if reference is None:
            return cls(movements, [])
        masks = (outline_of(frame.to_scan(mm)).to_mask(reference.shape) for frame, mm in outlines)
        return cls(movements, [dice(mask, reference) for mask in masks])
