"""What training learns."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property
from os import PathLike
from pathlib import Path
from typing import cast

from napari_trusseg.data.geometry import Kind, shape_text
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.methods.learned.method import Learned
from napari_trusseg.methods.poses import PoseModel
from napari_trusseg.methods.protocol import Method, Stored, TrainedMethod, unit_of
from napari_trusseg.methods.registry import OWN_METHODS, all_methods, instance_of, method_named
from napari_trusseg.models import archive
from napari_trusseg.models.schema import Manifest, PartEntry
from napari_trusseg.numerics.arrays import Array, read_only
from napari_trusseg.pictured import Pictured
from napari_trusseg.probe.finder import Finder
from napari_trusseg.settings import Settings

BUILT_IN = Path(__file__).parent / "built-in.trusseg"

Parts = Mapping[tuple[str, Kind], TrainedMethod]
"""Trained methods, by their name and the kind of scan that they learned from."""

_NDIM = {Kind.FRAME: 2, Kind.VOLUME: 3}


@dataclass(frozen=True)
class Card:
    """All that a model says about itself. It holds no name, path or identifier.

    Attributes
    ----------
    settings : Settings
    cases, patients : int
        How many it was trained on.
    dice : float or None
        The mean cross-validated score, if that step was run.
    base : str or None
        The fingerprint of the model that it was adapted from.
    """

    settings: Settings
    cases: int
    patients: int
    dice: float | None = None
    base: str | None = None

    def __str__(self) -> str:
        text = f"{self.cases} cases of {self.patients} patients"
        if self.base:
            text += f", adapted from model {self.base}"
        if self.dice is not None:
            text += f", cross-validated Dice {self.dice:.3f}"
        return text


@dataclass(frozen=True, eq=False)
class Model(Pictured):
    """What each method learned from some cases. Get one from `train`, `load` or `built_in_model`.

    Attributes
    ----------
    card : Card
    parts : mapping
        The trained methods, by their name and their kind of scan. Their arrays are read-only.
    fingerprint : str
        A short hash, which tells results of different models apart. It is kept in the model's
        file, so a score or a later release's new setting does not change it.
    """

    card: Card
    parts: Parts
    fingerprint: str

    @classmethod
    def of(cls, card: Card, parts: Parts) -> "Model":
        """Make a model of newly trained methods.

        Parameters
        ----------
        card : Card
        parts : mapping

        Returns
        -------
        Model
        """
        entries, arrays = _stored(parts)
        fixed = {name: read_only(array) for name, array in arrays.items()}
        parts = _parts_from(entries, fixed, card.settings)
        contents = [
            *map(archive.array_bytes, arrays.values()),
            json.dumps([entry.description for entry in entries], sort_keys=True).encode(),
            _changes(Settings(), card.settings),
        ]
        return cls(card, parts, archive.short_hash(contents))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Model":
        """Read a model file of any release.

        Parameters
        ----------
        path : path

        Returns
        -------
        Model

        Examples
        --------
        >>> import napari_trusseg as ts
        >>> ts.built_in_model().save("copy.trusseg")
        >>> ts.Model.load("copy.trusseg").fingerprint == ts.built_in_model().fingerprint
        True
        """
        with naming(path):
            manifest, arrays = archive.read_archive(Path(path))
            with archive.explaining_damage():
                parts = _parts_from(manifest.parts, arrays, manifest.settings)
        card = Card(
            manifest.settings, manifest.cases, manifest.patients, manifest.dice, manifest.base
        )
        return cls(card, parts, manifest.fingerprint)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as one file, replacing any that is there.

        Parameters
        ----------
        path : path
            By custom it ends in ``.trusseg``.
        """
        entries, arrays = _stored(self.parts)
        manifest = Manifest(
            fingerprint=self.fingerprint,
            cases=self.card.cases,
            patients=self.card.patients,
            dice=self.card.dice,
            base=self.card.base,
            settings=self.settings,
            parts=entries,
        )
        with naming(path):
            archive.write_archive(Path(path), manifest, arrays)

    @property
    def settings(self) -> Settings:
        """The settings that the model was trained with, and segments with."""
        return self.card.settings

    @cached_property
    def weights_hash(self) -> str:
        """A hash of what it learned, whatever its settings and its card."""
        _, arrays = _stored(self.parts)
        return archive.short_hash(map(archive.array_bytes, arrays.values()))

    def with_settings(self, settings: Settings) -> "Model":
        """Change the settings of the pose and the deformation. That voids a recorded score.

        Parameters
        ----------
        settings : Settings

        Returns
        -------
        Model

        Raises
        ------
        TrussegError
            If they differ in what training fixes.
        """
        if settings != settings.as_trained_with(self.settings):
            raise TrussegError(
                "Training fixes the network, pattern and SVM settings. Train again to change them."
            )
        if settings == self.settings:
            return self
        fingerprint = archive.short_hash(
            [self.fingerprint.encode(), _changes(self.settings, settings)]
        )
        return Model(replace(self.card, settings=settings, dice=None), self.parts, fingerprint)

    def with_score(self, dice: float) -> "Model":
        """Record a score on the card.

        Parameters
        ----------
        dice : float
            The mean over a cross-validation.

        Returns
        -------
        Model
        """
        return replace(self, card=replace(self.card, dice=dice))

    def methods_for(self, kind: str) -> dict[str, TrainedMethod]:
        """List what the model has for a kind of scan.

        Parameters
        ----------
        kind : "frame", "cine" or "volume"

        Returns
        -------
        dict
            The trained methods by name. The first is the default.
        """
        unit = unit_of(Kind(kind))
        return {name: part for (name, own), part in self.parts.items() if own is unit}

    def serving(self, kind: str) -> "Model":
        """Find the model that segments a kind of scan for this one.

        Parameters
        ----------
        kind : "frame", "cine" or "volume"

        Returns
        -------
        Model
            This one, or the built-in one if this was trained on no such scan.
        """
        return self if self.methods_for(kind) else built_in_model()

    def method_for(self, scan: Scan, name: str | None) -> Method:
        """Find what segments a scan.

        Parameters
        ----------
        scan : Scan
        name : str or None
            None stands for the default.

        Returns
        -------
        Method

        Raises
        ------
        TrussegError
            If the method does not fit the scan, or the model lacks it.
        """
        check_method(name, scan)
        if name and not issubclass(method_named(name), TrainedMethod):
            return instance_of(method_named(name))
        trained = self.serving(scan.kind).methods_for(scan.kind)
        if name and name not in trained:
            raise TrussegError(
                f"The model was trained without {name}. Use {', '.join(trained)}, or train again."
            )
        return trained[name or next(iter(trained))]

    def poses_for(self, method: Method, kind: Kind) -> PoseModel:
        """Find the shapes and poses that a method works with.

        Parameters
        ----------
        method : Method
        kind : Kind

        Returns
        -------
        PoseModel
            Its own if it was trained. Otherwise the default method's, here or built in.
        """
        if isinstance(method, TrainedMethod):
            return method.poses
        trained = self.serving(kind).methods_for(kind)
        return next(iter(trained.values())).poses

    def network_for(self, kind: Kind) -> Learned | None:
        """Find the network that judges the outlines of every method.

        Parameters
        ----------
        kind : Kind

        Returns
        -------
        Learned or None
        """
        return cast("Learned | None", self.methods_for(kind).get(Learned.name))

    def finder_for(self, kind: Kind) -> Finder:
        """Find the network that locates the gland and the probe for every method.

        Parameters
        ----------
        kind : Kind

        Returns
        -------
        Finder
            The model's own, or else the built-in one.
        """
        learned = self.network_for(kind)
        return learned.finder if learned and learned.finder else built_in_model().finder_for(kind)

    def __repr__(self) -> str:
        kinds = " and ".join(sorted({f"{kind}s" for _, kind in self.parts}))
        return f"<Model {self.fingerprint} for {kinds}: {self.card}>"


@cache
def built_in_model() -> Model:
    """Return the model that ships with the package. It was trained on phantoms alone.

    Returns
    -------
    Model

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> list(ts.built_in_model().methods_for("frame"))
    ['learned', 'mrf']
    """
    return Model.load(BUILT_IN)


def check_method(name: str | None, scan: Scan | None = None) -> None:
    """Refuse a method that does not exist, or does not fit `scan`. None stands for the default."""
    if name is None:
        return
    kinds = method_named(name).kinds
    if scan and unit_of(scan.kind) not in kinds:
        fitting = [each.name for each in all_methods().values() if unit_of(scan.kind) in each.kinds]
        raise TrussegError(
            f"This is a {scan.kind} of {shape_text(scan.pixels.shape)}, and {name} is a method "
            f"for {kinds[0]}s. Use {' or '.join(fitting)}."
        )


def _stored(parts: Parts) -> tuple[tuple[PartEntry, ...], dict[str, Array]]:
    """Return the entries and the arrays of a model's file, with the most accurate method first."""
    ranks = {method.name: rank for rank, method in enumerate(OWN_METHODS)}
    entries = []
    arrays: dict[str, Array] = {}
    for name, kind in sorted(parts, key=lambda key: (ranks.get(key[0], len(ranks)), key)):
        part = parts[name, kind]
        stored = part.to_stored()
        folder = f"{name}_{kind}s"
        entries.append(PartEntry(name, kind, folder, dict(stored.description)))
        own = part.poses.to_arrays() | dict(stored.arrays)
        arrays |= {f"{folder}/{member}": array for member, array in own.items()}
    return tuple(entries), arrays


def _parts_from(
    entries: Iterable[PartEntry], arrays: Mapping[str, Array], settings: Settings
) -> Parts:
    parts = {}
    for entry in entries:
        with naming("The model needs a package that is not installed"):
            method = method_named(entry.method)
        if not issubclass(method, TrainedMethod) or entry.kind not in method.kinds:
            raise ValueError(f"{entry.method} is not trained on {entry.kind}s")
        prefix = f"{entry.folder}/"
        own = {
            name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)
        }
        part = method.from_stored(PoseModel.from_arrays(own), Stored(own, entry.description))
        if not (part.poses.is_valid(_NDIM[entry.kind]) and part.is_valid(settings)):
            raise TrussegError("The model is damaged: its arrays do not fit its settings.")
        parts[entry.method, entry.kind] = part
    if not parts:
        raise ValueError("it has no method")
    return parts


def _changes(before: Settings, after: Settings) -> bytes:
    """Spell out the settings that differ, so that one that is added later changes no hash."""
    old, new = (
        {k: v for group in asdict(s).values() for k, v in group.items()} for s in (before, after)
    )
    return json.dumps({name: new[name] for name in sorted(new) if new[name] != old[name]}).encode()
