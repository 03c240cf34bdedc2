"""Every choice that a user can change, with its default, its range and its help text.

The docks, ``--set`` on the command line and the model file are all built from these classes.
"""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Literal

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError
from pydantic.dataclasses import dataclass

from napari_trusseg.errors import TrussegError

_STRICT = ConfigDict(extra="forbid", validate_default=True)


@dataclass(frozen=True, config=_STRICT)
class PatternSettings:
    """How boundary patterns are learned. Changing these takes a new training."""

    sectors: int = Field(
        default=12, ge=2, le=16, description="Patterns around the gland; 2 is upper and lower."
    )
    pattern_length_mm: float = Field(
        default=10, ge=4, le=30, description="Extent of a pattern along its strip."
    )
    strip_width_mm: float = Field(
        default=12, ge=4, le=30, description="Width of a strip, and so of a pattern."
    )
    atoms: int = Field(default=8, ge=1, le=32, description="Size of each ILS-DLA dictionary.")
    sparsity: int = Field(
        default=4, ge=1, le=32, description="Most atoms that may describe one template."
    )
    whiten: bool = Field(
        default=True, description="Discount what a pattern shares with the tissue around it."
    )


@dataclass(frozen=True, config=_STRICT)
class PoseSettings:
    """How the mean shape is first placed. Strips, thresholds and tilt apply to frames alone."""

    strip_angles: Literal["fan", "15-165"] = Field(
        default="fan", description="Cover the fan that was found, or 15 to 165 degrees."
    )
    boundary_map: Literal["graded", "thresholded"] = Field(
        default="graded",
        description="Keep each pattern's whole response, or add up the peaks of all patterns.",
    )
    sensitivity: float = Field(
        default=0.9, ge=0, le=1, description="k of a thresholded map; higher keeps fewer peaks."
    )
    normalise: bool = Field(
        default=True, description="Score the mean along an outline, not the sum, which size sways."
    )
    estimate: Literal["mean", "best"] = Field(
        default="mean", description="Average the poses by their probability, or take the best."
    )
    prior_weight: float = Field(
        default=1, ge=0, le=10, description="Pull towards the training cases' size and position."
    )
    probe_distance_mm: float = Field(
        default=25, ge=5, le=60, description="Farthest that the gland may start from the probe."
    )
    tilt_degrees: float = Field(default=20, ge=0, le=45, description="Largest rotation tried.")


@dataclass(frozen=True, config=_STRICT)
class DeformationSettings:
    """How the contour then moves to the boundary."""

    tissue: Literal["learned", "intensity"] = Field(
        default="learned", description="Label a learned tissue score, or the grey values."
    )
    temperature: float = Field(
        default=0.75, ge=0.05, le=10, description="T of the MRF; lower gives smoother labels."
    )
    landmarks: Literal["all", "20"] = Field(
        default="all", description="Search at every vertex, or at the 20 landmarks."
    )
    window_length: float = Field(
        default=0.45, ge=0.1, le=0.8, description="Along the normal, in gland widths."
    )
    window_width: float = Field(
        default=0.08, ge=0.01, le=0.3, description="Along the contour, in gland widths."
    )
    pattern_weight: float = Field(
        default=1,
        ge=0,
        le=10,
        description="Say of the boundary map in a window, beside the labels.",
    )
    refit: Literal["shape", "affine"] = Field(
        default="shape",
        description="Bend as the training shapes do, or only shift, turn and stretch.",
    )
    iterations: int = Field(
        default=15,
        ge=1,
        le=100,
        description="Most window searches, if the contour does not settle.",
    )


@dataclass(frozen=True, config=_STRICT)
class TextureSettings:
    """How the SVMs of a volume model are learned. Changing these takes a new training."""

    patches: int = Field(default=12, ge=6, le=42, description="Parts of the surface, one SVM each.")
    gap: float = Field(
        default=0.5,
        ge=0,
        le=3,
        description="Voxels each side of the boundary that give no samples.",
    )
    kernel_width: float = Field(
        default=1.5, ge=0.2, le=10, description="Of the Gaussian kernel; wider is smoother."
    )
    cost: float = Field(
        default=1, ge=0.01, le=10, description="C of the SVMs; higher follows the samples closer."
    )


@dataclass(frozen=True, config=_STRICT)
class SurfaceSettings:
    """How a surface moves to the boundary."""

    sum_weight: float = Field(
        default=2, ge=0, le=10, description="Say of T_Sum: half of a vertex's sphere is gland."
    )
    distance_weight: float = Field(
        default=1, ge=0, le=10, description="Say of T_Dist: both classes lie equally far."
    )
    internal_weight: float = Field(
        default=0.2, ge=0, le=10, description="Say of the likeness to the mean shape."
    )
    map_weight: float = Field(
        default=1, ge=0, le=10, description="Say of the boundary map, beside the SVMs."
    )
    sphere_radius: float = Field(
        default=2, ge=1, le=4, description="Of a vertex's sphere, in voxels of each level."
    )
    level_iterations: int = Field(
        default=4, ge=1, le=30, description="Most searches at each level."
    )


@dataclass(frozen=True, config=_STRICT)
class NetworkSettings:
    """How the network of `learned` is trained. Changing these takes a new training."""

    training_steps: int = Field(
        default=600,
        ge=0,
        le=20_000,
        description="Most steps of 8 pictures. At 0, only the papers' methods are trained.",
    )
    first_filters: Literal["built-in", "random"] = Field(
        default="built-in", description="Start from the built-in model's filters, or from nothing."
    )
    augmentation: float = Field(
        default=1, ge=0, le=2, description="How much the pictures are warped and relit."
    )


@dataclass(frozen=True, config=_STRICT)
class LearnedSettings:
    """How `learned` segments."""

    mirror: bool = Field(default=True, description="Average the answers to a scan and its mirror.")
    starts: int = Field(default=4, ge=1, le=4, description="Outlines that the pose is tried from.")


@dataclass(frozen=True, config=_STRICT)
class Settings:
    """All settings. Names are unique across the groups."""

    patterns: PatternSettings = PatternSettings()
    pose: PoseSettings = PoseSettings()
    deformation: DeformationSettings = DeformationSettings()
    texture: TextureSettings = TextureSettings()
    surface: SurfaceSettings = SurfaceSettings()
    network: NetworkSettings = NetworkSettings()
    learned: LearnedSettings = LearnedSettings()

    def as_trained_with(self, trained: "Settings") -> "Settings":
        """Return a copy in which what training fixes is that of `trained`."""
        return replace(
            self, patterns=trained.patterns, texture=trained.texture, network=trained.network
        )

    def changed(self, changes: Mapping[str, object]) -> "Settings":
        """Return a copy with the named settings changed. Values may be text, as typed."""
        groups = asdict(self)
        group_of = {name: group for group in groups.values() for name in group}
        for name, value in changes.items():
            if name not in group_of:
                raise TrussegError(f"There is no setting {name!r}. Use {', '.join(group_of)}.")
            group_of[name][name] = value
        try:
            return TypeAdapter(Settings).validate_python(groups)
        except ValidationError as error:
            first = error.errors()[0]
            raise TrussegError(f"Setting {first['loc'][-1]}: {first['msg']}.") from error


PUBLISHED = Settings(
    PatternSettings(
        sectors=2, pattern_length_mm=14, strip_width_mm=8, atoms=1, sparsity=1, whiten=False
    ),
    PoseSettings(
        strip_angles="15-165",
        boundary_map="thresholded",
        normalise=False,
        estimate="best",
        prior_weight=0,
        tilt_degrees=0,
    ),
    DeformationSettings(
        tissue="intensity",
        landmarks="20",
        window_length=0.25,
        window_width=0.044,
        pattern_weight=0,
        refit="affine",
    ),
    network=NetworkSettings(training_steps=0),
)
"""The choices of Vafaie (2012).

Its 120 x 21 pixel window is restated for a gland 480 pixels wide. It gives no pattern size, and
this one suits its other choices best.
"""
