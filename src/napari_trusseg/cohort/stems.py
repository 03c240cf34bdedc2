"""Giving each scan the stem that its files start with, which it keeps from run to run."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import PurePath

from napari_trusseg.cohort.folder import Folder
from napari_trusseg.cohort.record import Record, location_of
from napari_trusseg.errors import TrussegError
from napari_trusseg.io.dataset import free_name
from napari_trusseg.io.files import writing
from napari_trusseg.io.sources import Source

_CLAIMS = ".stems"
_LONGEST_STEM = 80


def claim_stems(sources: Iterable[Source], folder: Folder) -> dict[str, Source]:
    """Return the scans by stem. The stems are noted at once, so no other run takes the same."""
    wanted = _wanted_stems(sources)
    with folder.locked():
        records = {record.stem: record for record in folder.sound_records()}
        owners = _live_claims(folder) | {stem: each.location for stem, each in records.items()}
        chosen = _earlier_stems(wanted, folder, owners, records)
        taken = {stem.casefold() for stem in (*owners, *chosen.values())}
        for stem, source in wanted.items():
            if stem in chosen:
                continue
            chosen[stem] = stem
            if stem.casefold() in taken and not _has_moved(source, records.get(stem), chosen):
                longer = f"{source.path.absolute().parent.name}_{stem}"
                chosen[stem] = free_name(longer[-_LONGEST_STEM:], [*taken, *wanted])
            taken.add(chosen[stem].casefold())

        claimed = {chosen[stem]: source for stem, source in wanted.items()}
        owners |= {stem: _location(source, folder) for stem, source in claimed.items()}
        with writing(folder.hidden(_CLAIMS)) as draft:
            draft.write_bytes(json.dumps(owners, indent=1).encode())
    return claimed


def _wanted_stems(sources: Iterable[Source]) -> dict[str, Source]:
    """Give each scan a stem of its own. Those that share one get their folders' names in front."""
    groups: dict[str, dict[object, Source]] = defaultdict(dict)
    for source in sources:
        identity = source.files[0].resolve(), source.members
        groups[source.stem.casefold()].setdefault(identity, source)
    stems = {}
    for group in groups.values():
        if len(group) == 1:
            (source,) = group.values()
            stems[source.stem] = source
    for group in groups.values():
        if len(group) > 1:
            namesakes = [group[identity] for identity in sorted(group, key=str)]
            for source, stem in zip(namesakes, _longer_stems(namesakes), strict=True):
                stems[free_name(stem[-_LONGEST_STEM:], stems)] = source
    return stems


def _longer_stems(namesakes: list[Source]) -> Iterator[str]:
    """Tell scans of one stem apart by their folders, or within one folder by their extensions."""
    folders = [source.path.absolute().parent for source in namesakes]
    for source, folder, parts in zip(namesakes, folders, _own_parts(folders), strict=True):
        is_alone = folders.count(folder) == 1
        own = source.stem if is_alone else source.name.replace(".", "_")
        yield "_".join([*parts, own])


def _own_parts(folders: Sequence[PurePath]) -> list[tuple[str, ...]]:
    """Return the names on the way to each folder, from the last one that all of them share."""
    first = folders[0]
    for shared in (first, *first.parents):
        if all(folder.is_relative_to(shared) for folder in folders):
            return [folder.relative_to(shared).parts for folder in folders]
    # They are on several drives, whose names have signs that a file's name cannot.
    return [(*re.findall(r"\w+", folder.drive), *folder.parts[1:]) for folder in folders]


def _earlier_stems(
    wanted: dict[str, Source], folder: Folder, owners: dict[str, str], records: dict[str, Record]
) -> dict[str, str]:
    """Map each wanted stem to the one that its scan has in the folder, if it has one."""
    by_files = defaultdict(list)
    by_location = defaultdict(list)
    for stem, record in records.items():
        by_files[record.sources, record.members].append(stem)
    for stem, location in owners.items():
        by_location[location].append(stem)

    chosen: dict[str, str] = {}
    used = set()
    of_files = {s: by_files[folder.paths_to(each), each.members] for s, each in wanted.items()}
    of_location = {s: by_location[_location(each, folder)] for s, each in wanted.items()}
    for stem, earlier in (*of_files.items(), *of_location.items()):
        free = [each for each in earlier if each not in used]
        if free and stem not in chosen:
            chosen[stem] = stem if stem in free else min(free, key=len)
            used.add(chosen[stem])
    return chosen


def _has_moved(source: Source, record: Record | None, chosen: dict[str, str]) -> bool:
    """Tell whether `source` is the scan of `record` at another place."""
    if record is None or list(chosen.values()).count(record.stem) > 1:
        return False
    with suppress(TrussegError, OSError):
        return source.content() == record.content
    return False


def _live_claims(folder: Folder) -> dict[str, str]:
    """Return the location under each stem that a run has claimed, if anything still lies there."""
    try:
        claims: dict[str, str] = json.loads(folder.hidden(_CLAIMS).read_bytes())
    except (OSError, ValueError):
        return {}
    here = folder.path.resolve()
    return {stem: at for stem, at in claims.items() if (here / at.rpartition("|")[0]).exists()}


def _location(source: Source, folder: Folder) -> str:
    return location_of(folder.paths_to(source), source.name)
