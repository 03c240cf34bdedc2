"""``trusseg segment``."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from napari_trusseg.cli import options
from napari_trusseg.cli.terminal import complain, run, say
from napari_trusseg.errors import TrussegError, naming
from napari_trusseg.progress import Progress, Work

if TYPE_CHECKING:
    from napari_trusseg.cohort.record import Record
    from napari_trusseg.cohort.tasks import Outcome
    from napari_trusseg.io.sources import Source


def _option(panel: str, text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, **more)


def segment(
    inputs: Annotated[list[Path], typer.Argument(help="Scans, or folders of them.")],
    out: Annotated[Path, typer.Option(help="The folder for the masks and results.csv.")],
    model: Annotated[Path | None, typer.Option(help="By default the built-in one.")] = None,
    method: options.Method = None,
    spacing: options.Spacing = None,
    step: options.Step = None,
    force_spacing: options.ForceSpacing = False,
    cine: options.Cine = False,
    stack: Annotated[
        bool, typer.Option("--stack", help="A folder's pictures are the slices of one scan.")
    ] = False,
    series: options.Series = None,
    formats: Annotated[
        str,
        _option(
            "Export",
            "Any of mask, csv, stl, png, html, seg and rtstruct.",
            "--format",
            metavar="F,...",
        ),
    ] = "mask",
    psa: Annotated[
        str | None, _option("Export", "In ng/mL, or a CSV with the columns scan and psa.")
    ] = None,
    margin: Annotated[
        str | None, _option("Export", "Such as 3 or 3,posterior=0.", metavar="MM[,SIDE=MM...]")
    ] = None,
    patient_left: Annotated[
        str | None,
        _option(
            "Export",
            "The image's side that is the patient's left.",
            metavar="left|right|top|bottom",
        ),
    ] = None,
    base_end: Annotated[
        str | None,
        _option("Export", "The slice towards which the base lies.", metavar="first|last"),
    ] = None,
    jobs: Annotated[int, _option("Cohorts", "Scans to work on at once.", min=1)] = 1,
    scheduler: Annotated[
        str | None, _option("Cohorts", "Run on this Dask cluster.", metavar="ADDRESS")
    ] = None,
    changes: options.Changes = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Outline the prostate in each scan. One that fails does not stop the others."""
    from napari_trusseg.cohort import table, tasks
    from napari_trusseg.cohort.folder import Folder
    from napari_trusseg.cohort.record import Recipe
    from napari_trusseg.findings import Details
    from napari_trusseg.io.exports import check_formats
    from napari_trusseg.io.files import require_writable
    from napari_trusseg.measure.margins import Margins
    from napari_trusseg.model import Model, built_in_model, check_method
    from napari_trusseg.sides import Sides

    check_formats(wanted := tuple(name.strip().lower() for name in formats.split(",")))
    check_method(method)
    given = options.parse_given(spacing, force_spacing, step, cine)
    sides = Sides(patient_left, base_end)  # type: ignore[arg-type]
    details = Details(None, Margins.parse(margin or "0"), sides)
    loaded = Model.load(model) if model else built_in_model()
    loaded = loaded.with_settings(options.parse_settings(changes, base=loaded.settings))
    folder, recipe = Folder(out.absolute()), Recipe(loaded.fingerprint, method, given, wanted)
    records = folder.sound_records()
    found = _sources(inputs, out, stack or step is not None, series, records)
    sources = tasks.keep_stems(tasks.name_sources(found), folder, records)
    values = _psa_values(psa, sources)

    require_writable(out)
    table.earlier_rows(folder.table)  # so that one that cannot be read stops the run at its start
    folder.keep_model(loaded)
    work = [
        tasks.Task(
            folder,
            source,
            stem,
            replace(recipe, details=replace(details, psa=values.get(stem))),
            overwrite,
        )
        for stem, source in sources.items()
    ]
    outcomes: dict[object, Outcome] = {}
    try:
        run(_collect(tasks.run_tasks(work, jobs, scheduler), len(work), outcomes))
    finally:
        rows = [outcomes[stem].row for stem in sources if stem in outcomes]
        done = {row["stem"] for row in rows if row["status"] != "failed"}
        written = (record.row for record in records if record.stem in done)
        if rows and (kept := table.add_rows(folder.table, rows, written)):
            say(f"The table had been edited, so it was kept as {kept}")

    for news, count in Counter(each.news for each in outcomes.values() if each.news).items():
        say(f"{count} of {len(rows)} were {news}.")
    counts = Counter("ok" if row.get("review") == "accepted" else row["status"] for row in rows)
    say(
        f"{counts['ok']} ok, {counts['review']} to review, {counts['failed']} failed. "
        f"See {out / folder.table.name}"
    )
    if any(outcome.problems for outcome in outcomes.values()):
        raise typer.Exit(1)


def _sources(
    inputs: Sequence[Path], out: Path, stack: bool, series: int | None, records: "Sequence[Record]"
) -> "Iterator[Source]":
    from napari_trusseg.io.sources import Source, choose_source, find_sources

    for given in inputs:
        try:
            found = find_sources(given, stack, skip=out.resolve())
            if given.is_dir() and given.resolve() == out.resolve():
                found = _without_exports(found, given, records)
            if series is not None and given.is_dir():
                with naming(given):
                    found = [s for s in found if s.series == series] or [
                        choose_source(found, series)
                    ]
        except TrussegError as error:
            found = [Source.failed(given, str(error))]
        yield from found


def _without_exports(
    found: "Sequence[Source]", out: Path, records: "Sequence[Record]"
) -> "list[Source]":
    """Pick the scans in the output folder, and name any others that no run has written."""
    from napari_trusseg.cohort.folder import REPLACED
    from napari_trusseg.io.exports import is_output

    tops = {source: source.files[0].relative_to(out).parts[0] for source in found}
    exports = {name for name in tops.values() if name == REPLACED or is_output(out / name)}
    if others := exports.difference([REPLACED], *(record.files for record in records)):
        say(f"Left out, as they are named like exports: {', '.join(sorted(others))}")
    return [source for source, name in tops.items() if name not in exports]


def _psa_values(psa: str | None, sources: "dict[str, Source]") -> dict[str, float]:
    """Read ``--psa`` into a value for each stem that has one."""
    from napari_trusseg.cohort.table import read_psa
    from napari_trusseg.measure.size import parse_psa

    if psa is None:
        return {}
    if not Path(psa).suffix[1:].isalpha():
        if len(sources) > 1:
            raise TrussegError("For several scans, give --psa a CSV with the columns scan and psa.")
        return dict.fromkeys(sources, parse_psa(psa))
    values = read_psa(Path(psa), sources)
    if missing := [stem for stem in sources if stem not in values]:
        say(f"{psa} has no PSA for: {', '.join(missing)}")
    return values


def _collect(
    coming: "Iterator[Outcome]", count: int, outcomes: "dict[object, Outcome]"
) -> Work[None]:
    """Add to `outcomes` as they come, so that an interrupt loses none."""
    for outcome in coming:
        outcomes[outcome.row["stem"]] = outcome
        for problem in outcome.problems:
            complain(problem)
        yield Progress(f"{len(outcomes)} of {count}: {outcome.row['scan']}", len(outcomes) / count)
