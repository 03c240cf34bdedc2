"""A study's report: one HTML page that needs no other file, and its tables and figures beside it.

It names the cases, and no patient or folder.
"""

import base64
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from string import Template

import numpy as np
from PIL.Image import Image

from napari_trusseg import __version__
from napari_trusseg.errors import naming
from napari_trusseg.io.files import (
    put_in_place,
    refuse_to_replace,
    require_closed,
    scratch_in,
    suffix_of,
)
from napari_trusseg.io.table import Row, printable, table_bytes
from napari_trusseg.results.provenance import NOTICE
from napari_trusseg.validation import figures
from napari_trusseg.validation.statistics import RESAMPLES
from napari_trusseg.validation.tables import Comparisons, paired_volumes

_PAGE = Template("""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>Agreement with the reference outlines</title>
<style>
body { font: 11pt/1.4 sans-serif; max-width: 250mm; margin: 1em auto; padding: 0 1em;
       color: black; background: white; overflow-wrap: break-word }
img { max-width: 100% }
figure { display: inline-block; width: 120mm; max-width: 100%; margin: 0 2mm 1em 0 }
figure.case { width: auto }
table { border-collapse: collapse; margin: 1em 0; font-size: 10pt }
caption { text-align: left; font-weight: bold }
th, td { padding: 0.15em 0.7em; text-align: right; border-bottom: 1px solid #ddd }
th:first-child, td:first-child { text-align: left; padding-left: 0 }
</style>
<h1>Agreement with the reference outlines</h1>
$body
<p><small>Made by napari-trusseg $version. $notice.</small></p>
</html>
""")
_OF_INTERVALS = (
    f"Brackets hold 95% percentile intervals, from {RESAMPLES:,} resamples of the patients. With "
    "few patients they are too narrow. An empty prediction has no distances, so it is missing "
    "from those rows."
)
_OF_DIFFERENCES = (
    "Only the cases in both sets count. p is from Wilcoxon's signed-rank test on each patient's "
    "mean difference. It is two-sided, and not corrected for the number of metrics."
)
_OF_VOLUMES = (
    "The bias is the mean of predicted minus reference, and the limits of agreement lie 1.96 SD to "
    "each side of it. ICC(2,1) measures absolute agreement. Each volume counts as one observation."
)
_TITLES = {
    "hausdorff": "Hausdorff distance",
    "hd95": "HD95",
    "volume_error": "Relative size error",
    "volume_ml": "Predicted volume",
    "true_volume_ml": "Reference volume",
    "volume_difference_ml": "Volume difference",
    "absolute_volume_difference_ml": "Absolute volume difference",
    "volume_bias_ml": "Bias (mL)",
    "volume_lower_limit_ml": "Lower limit of agreement (mL)",
    "volume_upper_limit_ml": "Upper limit of agreement (mL)",
    "volume_icc": "ICC(2,1)",
}
_OUTLINE_COLOURS = ("yellow", "orange")  # of the first set and the second, in an overlay
_SMALLEST_P = 0.001
_BESIDE_THE_PAGE = (
    "cases.csv", "statistics.csv", "volumes.csv", "differences.csv",
    "dice.svg", "differences.svg", "bland_altman_1.svg", "bland_altman_2.svg",
)  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class ReportedSet:
    """What a report says of one set of predictions."""

    name: str
    comparisons: Comparisons
    cases: Sequence[Row]
    statistics: Sequence[Row]
    volumes: Sequence[Row]
    remarks: Sequence[str]


@dataclass(frozen=True)
class Report:
    """One or two `sets`, the `differences` between two, and `pictures` by the case's name."""

    sets: Sequence[ReportedSet]
    differences: Sequence[Row]
    pictures: Mapping[str, Image]


def page_at(path: Path) -> Path:
    """Return the page of the report that is asked for at `path`: a folder, or the page itself."""
    return path if suffix_of(path) == ".html" else path / "report.html"


def save_report(report: Report, path: Path, overwrite: bool) -> Path:
    """Write all of a report's files or none, and return the page."""
    page = page_at(path)
    svgs = _figures(report)
    files = {f"{page.stem}_{name}": content for name, content in (_tables(report) | svgs).items()}
    body = "\n".join(_body(report, svgs))
    text = _PAGE.substitute(body=body, version=__version__, notice=NOTICE)
    files[page.name] = printable(text).encode()

    with naming(page.parent), scratch_in(page.parent) as scratch:
        for name, content in files.items():
            (scratch / name).write_bytes(content)
            if not overwrite:
                with naming(name):
                    refuse_to_replace(page.with_name(name), scratch / name)
        parts = [page.with_name(f"{page.stem}_{ending}") for ending in _BESIDE_THE_PAGE]
        require_closed([page, *parts])
        if overwrite:  # an earlier report may have had more parts
            for part in parts:
                part.unlink(missing_ok=True)
        for name in files:
            put_in_place(scratch / name, page.parent)
    return page


def _tables(report: Report) -> dict[str, bytes]:
    sets = report.sets
    tables = {
        "cases.csv": [{"set": each.name, **row} for each in sets for row in each.cases],
        "statistics.csv": [{"set": each.name, **row} for each in sets for row in each.statistics],
        "volumes.csv": [{"set": each.name, **row} for each in sets for row in each.volumes],
        "differences.csv": report.differences,
    }
    return {name: table_bytes(rows) for name, rows in tables.items() if rows}


def _figures(report: Report) -> dict[str, bytes]:
    dice = {
        each.name: np.array([case.whole.dice for case in each.comparisons.values()])
        for each in report.sets
    }
    drawn = {"dice.svg": figures.dice_distribution(dice)}
    volumes = {each.name: paired_volumes(each.comparisons) for each in report.sets}
    plots = figures.bland_altman(volumes)
    for number, each in enumerate(report.sets, start=1):
        if each.name in plots:
            drawn[f"bland_altman_{number}.svg"] = plots[each.name]
    if report.differences:
        ours, theirs = (each.comparisons for each in report.sets)
        gains = [ours[name].whole.dice - theirs[name].whole.dice for name in ours if name in theirs]
        drawn["differences.svg"] = figures.paired_differences(np.array(gains), _minus(report))
    return {name: figures.as_svg(figure) for name, figure in drawn.items()}


def _body(report: Report, svgs: Mapping[str, bytes]) -> Iterator[str]:
    for each in report.sets:
        yield _element("p", f"{each.name}. {' '.join(each.remarks)}")
    yield _element("p", _OF_INTERVALS)
    yield _svg(svgs["dice.svg"], "The distribution of Dice")

    if report.differences:
        yield _svg(svgs["differences.svg"], "Each case's difference in Dice")
        yield _element("h2", "Paired comparison")
        yield _element("p", _OF_DIFFERENCES)
        yield _metric_table(_minus(report), report.differences)

    yield _element("h2", "Metrics")
    for each in report.sets:
        yield _metric_table(each.name, each.statistics)
        yield _folded("Each case", _case_table(each))

    yield _element("h2", "Volumes")
    has_volumes = any(each.volumes for each in report.sets)
    yield _element("p", _OF_VOLUMES if has_volumes else "No case is a calibrated volume.")
    for number, each in enumerate(report.sets, start=1):
        if each.volumes:
            plot = _svg(svgs[f"bland_altman_{number}.svg"], "A Bland-Altman plot of the volumes")
            yield f"<figure>{plot}{_volume_table(each)}</figure>"

    yield from _worst_cases(report)


def _worst_cases(report: Report) -> Iterator[str]:
    yield _element("h2", "Worst cases")
    colours = zip(report.sets, _OUTLINE_COLOURS, strict=False)
    legend = "".join(f" {colour.capitalize()}: {each.name}." for each, colour in colours)
    yield _element("p", f"Green: the reference.{legend} A scan that was not found is black.")
    for name, picture in report.pictures.items():
        scores = [
            f"{each.comparisons[name].whole.dice:.3f} ({each.name})"
            for each in report.sets
            if name in each.comparisons
        ]
        png = io.BytesIO()
        picture.save(png, "PNG")
        image = _image(png.getvalue(), "image/png", f"The outlines of {name}")
        caption = _element("figcaption", f"{name}: Dice {', '.join(scores)}")
        yield f'<figure class="case">{image}{caption}</figure>'


def _metric_table(caption: str, rows: Sequence[Row]) -> str:
    """Tabulate the whole gland's metrics, and those of the thirds in a part that folds away."""
    header = ["Metric", "Cases", "Mean", "SD", "Median", "Lowest", "Highest"]
    if "p_value" in rows[0]:
        header.append("p")
    of_thirds = [row for row in rows if "_third_" in str(row["metric"])]
    of_whole = [row for row in rows if row not in of_thirds]
    tables = _table(caption, header, map(_metric_cells, of_whole))
    if of_thirds:
        by_thirds = _table(caption, header, map(_metric_cells, of_thirds))
        tables += _folded("By thirds of the gland", by_thirds)
    return tables


def _metric_cells(row: Row) -> list[str]:
    title = _title(row["metric"])
    places = 2 if row["unit"] else 3
    cells = [
        f"{title} ({row['unit']})" if row["unit"] else title,
        str(row["cases"]),
        _estimate(row["mean"], row["mean_low"], row["mean_high"], places),
        _number(row["sd"], places),
        _estimate(row["median"], row["median_low"], row["median_high"], places),
        _number(row["minimum"], places),
        _number(row["maximum"], places),
    ]
    if "p_value" in row:
        p_value = row["p_value"]
        is_tiny = isinstance(p_value, float) and p_value < _SMALLEST_P
        cells.append(f"< {_SMALLEST_P}" if is_tiny else _number(p_value, 3))
    return cells


def _case_table(reported: ReportedSet) -> str:
    metrics = ["dice", "mean_surface_distance", "hd95"]
    header = ["Case", *map(_title, metrics), "Unit", "Predicted (mL)", "Reference (mL)"]
    lines = (
        [
            str(row["scan"]),
            *(_number(row[metric], 3) for metric in metrics),
            str(row["unit"]),
            _number(row["volume_ml"], 2),
            _number(row["true_volume_ml"], 2),
        ]
        for row in reported.cases
    )
    return _table(reported.name, header, lines)


def _volume_table(reported: ReportedSet) -> str:
    lines = []
    for row in reported.volumes:
        places = 3 if row["statistic"] == "volume_icc" else 2
        estimate = _estimate(row["value"], row["low"], row["high"], places)
        lines.append([_title(row["statistic"]), estimate])
    return _table(reported.name, ["Statistic", "Value"], lines)


def _minus(report: Report) -> str:
    return " minus ".join(each.name for each in report.sets)


def _title(key: object) -> str:
    part, _, metric = str(key).rpartition("_third_")
    title = _TITLES.get(metric, metric.replace("_", " ").capitalize())
    return f"{title}, {part} third" if part else title


def _estimate(value: object, low: object, high: object, places: int) -> str:
    if low is None:
        return _number(value, places)
    return f"{_number(value, places)} [{_number(low, places)}, {_number(high, places)}]"


def _number(value: object, places: int) -> str:
    return "" if value is None else f"{value:z.{places}f}"


def _table(caption: str, header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    rows = ["".join(_element("th", title) for title in header)]
    rows += ["".join(_element("td", cell) for cell in line) for line in lines]
    content = "\n".join(f"<tr>{row}</tr>" for row in rows)
    return f"<table>{_element('caption', caption)}\n{content}</table>"


def _folded(title: str, content: str) -> str:
    return f"<details>{_element('summary', title)}{content}</details>"


def _svg(content: bytes, description: str) -> str:
    return _image(content, "image/svg+xml", description)


def _image(content: bytes, media_type: str, description: str) -> str:
    encoded = base64.b64encode(content).decode()
    return f'<img alt="{escape(description)}" src="data:{media_type};base64,{encoded}">'


def _element(tag: str, text: str) -> str:
    return f"<{tag}>{escape(text)}</{tag}>"
