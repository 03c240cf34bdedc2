"""One scan's work in a cohort."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

from napari_trusseg.cohort.folder import Folder
from napari_trusseg.cohort.outlines import OutlineFile
from napari_trusseg.cohort.record import Recipe, Record, Review
from napari_trusseg.cohort.reopening import reopen
from napari_trusseg.cohort.saving import ChangedMeanwhileError, save_case
from napari_trusseg.cohort.table import failed_row, with_remark
from napari_trusseg.data.given import Given
from napari_trusseg.errors import TrussegError, describe_fault, naming
from napari_trusseg.io.scans import read_source
from napari_trusseg.io.sources import Source
from napari_trusseg.io.table import Row
from napari_trusseg.pipeline.from_mask import from_mask
from napari_trusseg.pipeline.segmentation import segment
from napari_trusseg.probe.geometry import ScanPlane
from napari_trusseg.results.details import Details
from napari_trusseg.results.findings import Findings
from napari_trusseg.results.margins import Margins
from napari_trusseg.results.provenance import GIVEN
from napari_trusseg.results.sides import Sides
from napari_trusseg.results.verdict import Status


@dataclass(frozen=True)
class Order:
    """What a run asks for a scan.

    What it leaves unsaid stays as an earlier run was told, but for the model, the method and the
    outline.

    Attributes
    ----------
    model : str
        The fingerprint of a model that the folder has.
    method : str or None
    plane : ScanPlane or None
    given : Given
    formats : tuple of str
    psa : float or None
    psa_problem : str
        Why the scan's listed PSA cannot be used. It then has none.
    margins : Margins or None
    sides : Sides
    spare_rectum : bool
        It goes with the margins.
    outline : OutlineFile or None
        What to take in place of segmenting.
    overwrite : bool
        Whether to start afresh, whatever the folder holds of the scan.
    """

    model: str
    method: str | None = None
    plane: ScanPlane | None = None
    given: Given = field(default_factory=Given)
    formats: tuple[str, ...] = ("mask",)
    psa: float | None = None
    psa_problem: str = ""
    margins: Margins | None = None
    sides: Sides = field(default_factory=Sides)
    spare_rectum: bool = False
    outline: OutlineFile | None = None
    overwrite: bool = False

    def recipe_after(self, earlier: Recipe) -> Recipe:
        """Return the recipe that this order makes of an `earlier` one."""
        before = earlier.details
        details = replace(
            before,
            psa=None if self.psa_problem else self.psa or before.psa,
            margins=before.margins if self.margins is None else self.margins,
            spare_rectum=self.spare_rectum or (self.margins is None and before.spare_rectum),
            sides=Sides(self.sides.left or before.sides.left, self.sides.base or before.sides.base),
        )
        formats = tuple(sorted({*self.formats, *earlier.formats}))
        given = earlier.given.updated(self.given)
        recipe = Recipe(
            self.model, self.method, given, formats, details, self.plane or earlier.plane
        )
        if self.outline:
            return replace(recipe, method=GIVEN, outline=self.outline.content())
        return recipe


@dataclass(frozen=True)
class Outcome:
    """A scan's `row`, any `problems` to tell, and the `news` of what became of earlier work."""

    row: Row
    problems: tuple[str, ...] = ()
    news: str = ""
    has_failed: bool = False

    @property
    def needs_review(self) -> bool:
        """Whether it has a doubtful result, which nobody has accepted yet."""
        is_doubtful = self.row["status"] == Status.REVIEW
        return (
            is_doubtful and not self.has_failed and not Review(str(self.row["review"])).is_decided
        )

    @property
    def is_excluded(self) -> bool:
        """Whether the user has left it out of the study."""
        return not self.has_failed and self.row["review"] == Review.EXCLUDED


@dataclass(frozen=True)
class Task:
    """Brings the files of `source` in `folder` up to date with `order`."""

    folder: Folder
    source: Source
    stem: str
    order: Order

    def __call__(self) -> Outcome:
        """Never raise, so that one bad file fails alone."""
        try:
            record, news = self._update()
        except TrussegError as error:
            return self.failure(str(error))
        except OSError as error:
            return self.failure(f"{self.source.path}: {error.strerror or error}.")
        except Exception as error:
            return self.failure(f"{self.source.path}: {describe_fault(error)}")
        return Outcome(record.row, tuple(f"{record.name}: {why}" for why in record.left_out), news)

    def failure(self, problem: str) -> Outcome:
        """Give the table the reason without any folder, as those are often named after patients."""
        reason = problem.replace(f"{self.source.path}: ", f"{self.source.name}: ")
        reason = reason.replace(str(self.folder.path / "_")[:-1], "")
        row = failed_row(self.source.name, self.stem, reason, self.order.model)
        with suppress(TrussegError, OSError):
            if old := self.folder.record(self.stem):
                row = with_remark(row, "The files of this name are those of an earlier scan.")
                if old.content == self.source.content():
                    row = with_remark(old.row, f"This row is from an earlier run. {reason}")
        return Outcome(row, (problem,), has_failed=True)

    def _update(self) -> tuple[Record, str]:
        folder, order = self.folder, self.order
        self.source.require_readable()
        new = folder.new_record(self.source, self.stem, Recipe(order.model, formats=()))
        old = None if order.overwrite else folder.record(self.stem)
        same_scan = old if old and old.content == new.content else None
        existing_formats = tuple(folder.formats_of(self.stem))
        earlier = replace((same_scan or new).recipe, formats=existing_formats)
        with naming(self.source.name):
            new = replace(new, recipe=order.recipe_after(earlier), log=(same_scan or new).log)

        if same_scan and same_scan.review:
            return self._export_reviewed(same_scan, new), "kept as you reviewed them"
        if same_scan and self._is_written(same_scan, new):
            return same_scan, "already done"
        saved = save_case(folder, new, self._segment(new.recipe), order.overwrite)
        return saved, _news(old, new)

    def _is_written(self, old: Record, new: Record) -> bool:
        """Tell whether the files of `old` are all there, and are what `new` asks for."""
        is_same = old.recipe == new.recipe and old.sources == new.sources
        return is_same and self.folder.is_intact(old)

    def _segment(self, recipe: Recipe) -> Findings:
        if not self.folder.has_model(recipe.model):
            raise TrussegError("This worker lacks the model. Install one version everywhere.")
        scan = read_source(self.source, recipe.given)
        model = self.folder.model(recipe.model)
        if self.order.outline:
            result = from_mask(scan, self.order.outline.read(scan), model, recipe.plane)
        else:
            result = segment(scan, model, recipe.method, plane=recipe.plane)
        findings = Findings(result, recipe.details)
        with naming(self.source.name):
            findings.row()  # which refuses margins that the scan cannot have
        return findings

    def _export_reviewed(self, old: Record, new: Record) -> Record:
        """Keep the user's outline, and write it with any new formats, spacing or details."""
        made = old.recipe
        recipe = replace(
            new.recipe, model=made.model, method=made.method, plane=made.plane, outline=made.outline
        )
        wanted = replace(old, sources=new.sources, recipe=recipe)
        has_final_files = old.review.is_decided and old.row.get("review") == old.review
        if has_final_files and self._is_written(old, wanted):
            return old
        try:
            record, findings = reopen(self.folder, wanted)
            return save_case(self.folder, record, findings, keep=False, last_seen=record)
        except ChangedMeanwhileError:  # the user is at work on it, and their window will export it
            return self.folder.record(self.stem) or old


def _news(old: Record | None, new: Record) -> str:
    if old is None:
        return ""
    if old.content != new.content:
        had_options = old.recipe.given != Given() or old.recipe.details != Details()
        forgotten = ", without the options that you gave for the earlier one" if had_options else ""
        return f"redone, as the scan had changed{forgotten}"
    if (old.recipe.model, old.recipe.method) != (new.recipe.model, new.recipe.method):
        return "redone with this model and method"
    if old.recipe.outline != new.recipe.outline:
        return "redone, as the outline had changed"
    return "redone with these options and those that you gave before"
