"""The steps that only `texture` has, and how they look."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from napari_trusseg import colours
from napari_trusseg.methods import figures
from napari_trusseg.methods.figures import Figure
from napari_trusseg.methods.steps import MethodStep, Step
from napari_trusseg.methods.texture.gabor import FEATURE_NAMES
from napari_trusseg.methods.texture.shell import Shell
from napari_trusseg.numerics.arrays import Array, MmPoints

_PATCH_COLOURS = (*colours.STRUCTURES, colours.GLAND, colours.INITIAL, colours.CONTOUR)


@dataclass(frozen=True, eq=False)
class _LevelStep(MethodStep):
    """A step that comes once at each level of the hierarchy."""

    def title(self, count: int) -> str:
        """Name the step and its level."""
        return f"{self.name}, level {count}"


@dataclass(frozen=True, eq=False)
class GaborStep(_LevelStep):
    """The `features` (site, 28) in the shell around a surface."""

    name = "Gabor features"
    share = 0.6
    choices = (*FEATURE_NAMES[1:], FEATURE_NAMES[0])
    shell: Shell
    features: Array

    def figures(self, so_far: Sequence[Step], choice: int) -> Iterator[Figure]:
        """Show the size of the feature that the user chose."""
        feature = self.features[:, FEATURE_NAMES.index(self.choices[choice])]
        yield figures.Heat("Gabor response", self.shell.raster(np.abs(feature)))


@dataclass(frozen=True, eq=False)
class TissueStep(_LevelStep):
    """For each site of the shell, its patch and that SVM's `probability` of prostate."""

    name = "tissue probability"
    share = 0.7
    shell: Shell
    patches: Array
    probability: Array

    def figures(self, so_far: Sequence[Step], choice: int) -> Iterator[Figure]:
        """Show which SVM judges each voxel, and its answer."""
        coloured = self.patches % len(_PATCH_COLOURS) + 1
        yield figures.Regions("patches", self.shell.raster(coloured), _PATCH_COLOURS)
        yield figures.Heat(self.name, self.shell.raster(self.probability))


@dataclass(frozen=True, eq=False)
class SurfaceStep(_LevelStep):
    """The surface at the end of level `number`, from 1, at which `driving` vertices searched."""

    name = "surface"
    share = 0.8
    number: int
    driving: int
    vertices: MmPoints

    def figures(self, so_far: Sequence[Step], choice: int) -> Iterator[Figure]:
        """Show the surface, and its edge in the slices."""
        role = self.title(self.number)
        yield figures.Mesh(role, self.vertices)
        yield figures.Outline("level contour", self.vertices, colours.GLAND, role)
