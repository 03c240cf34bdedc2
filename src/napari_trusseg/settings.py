"""Every choice that a user can change, with its default, its range and its help text.

The docks, ``--set`` on the command line and the model file are all built from these classes.
Users read each description as a tooltip, and in the output of ``trusseg info``.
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
    """How the boundary patterns are learned (Vafaie, 3.1.2). A change needs a new training."""

    sectors: int = Field(
        default=12,
        ge=2,
        le=16,
        description="Number of boundary patterns around the gland in a frame. 2 gives one upper "
        "and one lower pattern. Raise it to fit each part of the boundary more closely, from fewer "
        "samples each.",
    )
    pattern_length_mm: float = Field(
        default=10,
        ge=4,
        le=30,
        description="Length of a boundary pattern along the beam, in a frame. Raise it to match "
        "more of the tissue on each side of the boundary.",
    )
    strip_width_mm: float = Field(
        default=12,
        ge=4,
        le=30,
        description="Width of a radial strip, and so of a boundary pattern, in a frame. Raise it "
        "to average more speckle, at the cost of detail along the boundary.",
    )
    atoms: int = Field(
        default=8,
        ge=1,
        le=32,
        description="Number of atoms in the dictionary (ILS-DLA) from which each pattern is made. "
        "Raise it to describe more varied training templates.",
    )
    sparsity: int = Field(
        default=4,
        ge=1,
        le=32,
        description="Largest number of atoms that may describe one training template. Raise it to "
        "reproduce the templates more exactly.",
    )
    whiten: bool = Field(
        default=True,
        description="Whiten each pattern, so that it responds to what sets the boundary apart "
        "from the tissue around it. If off, the pattern is matched as it was learned.",
    )


@dataclass(frozen=True, config=_STRICT)
class PoseSettings:
    """How the mean shape is first placed (Vafaie, 3.1).

    The settings of the strips, the threshold and the tilt apply only to frames.
    """

    strip_angles: Literal["fan", "15-165"] = Field(
        default="fan",
        description="Angles that the radial strips cover. 'fan' is the field of view that was "
        "detected. '15-165' is the fixed range in degrees that Vafaie uses.",
    )
    boundary_map: Literal["graded", "thresholded"] = Field(
        default="graded",
        description="How pattern matches become the boundary map. 'graded' keeps each pattern's "
        "whole response. 'thresholded' keeps only the peaks and adds them up, as Vafaie does.",
    )
    sensitivity: float = Field(
        default=0.9,
        ge=0,
        le=1,
        description="Threshold k of a thresholded boundary map (Vafaie, Eq. 3.6), from a strip's "
        "mean response at 0 to its highest at 1. Raise it to keep fewer peaks.",
    )
    normalise: bool = Field(
        default=True,
        description="Score a pose by the mean of the boundary map along its outline. If off, the "
        "sum is used, which also depends on the size of the outline.",
    )
    estimate: Literal["mean", "best"] = Field(
        default="mean",
        description="How the pose is chosen. 'mean' averages the poses, weighted by their "
        "probability. 'best' takes the one with the highest score.",
    )
    prior_weight: float = Field(
        default=1,
        ge=0,
        le=10,
        description="Weight of the prior on the pose. Raise it to stay closer to the size and "
        "position of the glands in the training cases. At 0, only the image counts.",
    )
    probe_distance_mm: float = Field(
        default=25,
        ge=5,
        le=60,
        description="Largest distance from the probe to the near edge of the gland. Raise it to "
        "search deeper, where the bladder may be mistaken for the gland.",
    )
    tilt_degrees: float = Field(
        default=20,
        ge=0,
        le=45,
        description="Largest rotation of the mean shape that is tried, each way, in a frame. "
        "Raise it to find a more tilted gland, with a slower search.",
    )


@dataclass(frozen=True, config=_STRICT)
class DeformationSettings:
    """How `mrf` moves the contour to the boundary (Vafaie, 3.2)."""

    tissue: Literal["learned", "intensity"] = Field(
        default="learned",
        description="What the pixels are labelled by. 'learned' is a tissue score from the "
        "training cases. 'intensity' is the grey value, with the gland taken to be the darker.",
    )
    temperature: float = Field(
        default=0.75,
        ge=0.05,
        le=10,
        description="Temperature T of the Markov random field (Vafaie, Eq. 3.21). Raise it to let "
        "each pixel depend less on its neighbours, which gives less smooth labels.",
    )
    landmarks: Literal["all", "20"] = Field(
        default="all",
        description="Where the search windows are placed. 'all' puts one at every vertex of the "
        "contour. '20' puts them at Vafaie's 20 landmarks.",
    )
    window_length: float = Field(
        default=0.45,
        ge=0.1,
        le=0.8,
        description="Length of a search window across the contour, as a fraction of the gland's "
        "width. Raise it to look for the boundary farther from the contour.",
    )
    window_width: float = Field(
        default=0.08,
        ge=0.01,
        le=0.3,
        description="Width of a search window along the contour, as a fraction of the gland's "
        "width. Raise it to average the labels over a longer piece of the boundary.",
    )
    pattern_weight: float = Field(
        default=1,
        ge=0,
        le=10,
        description="Weight of the boundary map in a search window. Raise it to follow the "
        "boundary patterns more closely. At 0, only the MRF labels count.",
    )
    refit: Literal["shape", "affine"] = Field(
        default="shape",
        description="How the contour is fitted to the boundary points. 'shape' lets it bend as "
        "the training shapes do. 'affine' only shifts, rotates and stretches it.",
    )
    iterations: int = Field(
        default=15,
        ge=1,
        le=100,
        description="Largest number of times that the window search and the refit are repeated. "
        "Raise it if the contour is still moving at the end.",
    )


@dataclass(frozen=True, config=_STRICT)
class TextureSettings:
    """How the SVMs of `texture` are learned (Zhan and Shen, 2.2). A change needs a new training."""

    patches: int = Field(
        default=12,
        ge=6,
        le=42,
        description="Number of parts that the surface is divided into, each with its own SVM. "
        "Raise it to make each SVM more local, with a slower training.",
    )
    gap: float = Field(
        default=0.5,
        ge=0,
        le=3,
        description="Distance on each side of the true boundary that gives no training samples, "
        "in voxels of each level. Raise it if the training outlines are imprecise.",
    )
    kernel_width: float = Field(
        default=1.5,
        ge=0.2,
        le=10,
        description="Width of the SVMs' Gaussian kernel, relative to the spread of the features. "
        "Raise it to make the classification smoother.",
    )
    cost: float = Field(
        default=1,
        ge=0.01,
        le=10,
        description="Cost C of a misclassified training sample in the SVMs. Raise it to fit the "
        "samples more closely, at the risk of overfitting.",
    )


@dataclass(frozen=True, config=_STRICT)
class SurfaceSettings:
    """How `texture` moves the surface to the boundary (Zhan and Shen, 2.3)."""

    sum_weight: float = Field(
        default=2,
        ge=0,
        le=10,
        description="Weight of T_Sum (Zhan and Shen, Eq. 5), which is lowest where half of the "
        "sphere around a vertex is prostate. Raise it to follow the SVMs more closely.",
    )
    distance_weight: float = Field(
        default=1,
        ge=0,
        le=10,
        description="Weight of T_Dist (Zhan and Shen, Eq. 5), which is lowest where the centres of "
        "the prostate and of the other tissue in the sphere lie equally far from the vertex. Raise "
        "it to follow the SVMs more closely.",
    )
    internal_weight: float = Field(
        default=0.2,
        ge=0,
        le=10,
        description="Weight of the internal energy, which is lowest where the surface curves as "
        "the mean shape does. Raise it to keep the surface more like the mean shape.",
    )
    map_weight: float = Field(
        default=1,
        ge=0,
        le=10,
        description="Weight of the boundary map in the search. Raise it to follow the boundary "
        "patterns more closely. At 0, only the SVMs move the surface.",
    )
    sphere_radius: float = Field(
        default=2,
        ge=1,
        le=4,
        description="Radius of the sphere in which the tissue around a vertex is judged, in voxels "
        "of each level. Raise it to average over more tissue, with less detail.",
    )
    level_iterations: int = Field(
        default=4,
        ge=1,
        le=30,
        description="Largest number of searches at each level, from coarse to fine. Raise it if "
        "the surface is still moving when a level ends.",
    )


@dataclass(frozen=True, config=_STRICT)
class NetworkSettings:
    """How the network of `learned` is trained. A change needs a new training."""

    training_steps: int = Field(
        default=1000,
        ge=0,
        le=20_000,
        description="Largest number of training steps, each on 8 images. Raise it to train for "
        "longer, though a few cases stop sooner. At 0, only the papers' methods are trained.",
    )
    first_filters: Literal["built-in", "random"] = Field(
        default="built-in",
        description="The filters that training starts from. 'built-in' fine-tunes the network of "
        "the built-in model. 'random' trains a new network, which needs more steps.",
    )
    augmentation: float = Field(
        default=1,
        ge=0,
        le=2,
        description="Strength of the random changes to the shape and the grey values of the "
        "training images. Raise it to train on more varied images.",
    )


@dataclass(frozen=True, config=_STRICT)
class LearnedSettings:
    """How `learned` segments a scan."""

    mirror: bool = Field(
        default=True,
        description="Run the network on the scan and on its mirror image, and average the two "
        "results. If off, the network runs once, which is faster.",
    )
    starts: int = Field(
        default=1,
        ge=1,
        le=4,
        description="Number of initial outlines from which the pose is searched for. Raise it to "
        "depend less on the first guess, with a slower search.",
    )


@dataclass(frozen=True, config=_STRICT)
class Settings:
    """All settings of training and segmentation, in groups.

    Settings cannot be modified. Use `changed` to get a copy with other values. No two groups
    share the name of a setting, so the name alone is enough. ``trusseg info MODEL`` lists every
    setting with its meaning.

    Parameters
    ----------
    patterns : PatternSettings, optional
        How `mrf` and `texture` learn their boundary patterns. Training fixes these.
    pose : PoseSettings, optional
        How `mrf` and `texture` first place the mean shape.
    deformation : DeformationSettings, optional
        How `mrf` moves the contour to the boundary.
    texture : TextureSettings, optional
        How `texture` learns its SVMs. Training fixes these.
    surface : SurfaceSettings, optional
        How `texture` moves the surface to the boundary.
    network : NetworkSettings, optional
        How the network of `learned` is trained. Training fixes these.
    learned : LearnedSettings, optional
        How `learned` segments a scan.

    See Also
    --------
    PUBLISHED : The settings that Vafaie (2012) published.
    Model.with_settings : Segment with other settings than a model's own.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> ts.Settings().deformation.temperature
    0.75
    """

    patterns: PatternSettings = PatternSettings()
    pose: PoseSettings = PoseSettings()
    deformation: DeformationSettings = DeformationSettings()
    texture: TextureSettings = TextureSettings()
    surface: SurfaceSettings = SurfaceSettings()
    network: NetworkSettings = NetworkSettings()
    learned: LearnedSettings = LearnedSettings()

    def as_trained_with(self, trained: "Settings") -> "Settings":
        """Return a copy that takes the groups which training fixes from other settings.

        Parameters
        ----------
        trained : Settings
            The settings that a model was trained with.

        Returns
        -------
        Settings
            These settings, with the `patterns`, `texture` and `network` of `trained`.
        """
        return replace(
            self, patterns=trained.patterns, texture=trained.texture, network=trained.network
        )

    def changed(self, changes: Mapping[str, object]) -> "Settings":
        """Return a copy in which some settings have new values.

        Parameters
        ----------
        changes : mapping of str to object
            The new value of each setting, by its name without the group. A value may be text,
            as it is typed on the command line.

        Returns
        -------
        Settings
            The copy. All other settings keep their values.

        Raises
        ------
        TrussegError
            If a name is unknown, or if a value has the wrong type or is out of range.

        Examples
        --------
        >>> import napari_trusseg as ts
        >>> settings = ts.Settings().changed({"sectors": 8, "temperature": "1.5"})
        >>> settings.patterns.sectors, settings.deformation.temperature
        (8, 1.5)
        """
        groups = asdict(self)
        group_of = {name: group for group in groups.values() for name in group}
        for name, value in changes.items():
            if name not in group_of:
                raise TrussegError(f"There is no setting {name!r}. Use {', '.join(group_of)}.")
            group = group_of[name]
            group[name] = value
        try:
            return TypeAdapter(Settings).validate_python(groups)
        except ValidationError as error:
            problem = error.errors()[0]
            setting = problem["loc"][-1]
            raise TrussegError(f"Setting {setting}: {problem['msg']}.") from error


PUBLISHED = Settings(
    patterns=PatternSettings(
        sectors=2, pattern_length_mm=14, strip_width_mm=8, atoms=1, sparsity=1, whiten=False
    ),
    pose=PoseSettings(
        strip_angles="15-165",
        boundary_map="thresholded",
        normalise=False,
        estimate="best",
        prior_weight=0,
        tilt_degrees=0,
    ),
    deformation=DeformationSettings(
        tissue="intensity",
        landmarks="20",
        window_length=0.25,
        window_width=0.044,
        pattern_weight=0,
        refit="affine",
    ),
    network=NetworkSettings(training_steps=0),
)
"""The `Settings` with which `mrf` follows Vafaie (2012) as published.

Pass them to `train`. No network is trained, so the model has only the papers' methods.

Notes
-----
The thesis's search window of 120 by 21 pixels is restated for a gland that is 480 pixels wide.
The thesis gives no pattern size, and 14 by 8 mm suits its other choices best. Zhan and Shen (2003)
give no values, so the `texture` and `surface` groups keep their defaults.

Examples
--------
>>> import napari_trusseg as ts
>>> ts.PUBLISHED.patterns.sectors, ts.PUBLISHED.deformation.tissue
(2, 'intensity')
"""
