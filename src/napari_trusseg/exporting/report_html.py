"""The report as a web page, which prints on one sheet of A4 or Letter."""

import base64
import io
from html import escape
from pathlib import Path
from string import Template

from napari_trusseg.exporting.report import SIGNING, Report, Table

_PAGE = Template("""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>$title</title>
<style>
@page { margin: 12mm }
body { font: 9pt/1.2 sans-serif; max-width: 186mm; margin: 0 auto; overflow-wrap: anywhere }
h1 { font-size: 14pt; margin: 3mm 0 }
p { margin: 2mm 0; white-space: pre-wrap }
img { display: block; max-width: 100%; max-height: 66mm }
.row { display: flex; gap: 8mm; align-items: flex-start; margin: 3mm 0 }
table { border-collapse: collapse; font-size: 8.5pt }
caption { font-weight: bold; text-align: left; white-space: nowrap; padding-bottom: 1mm }
th { text-align: left; font-weight: normal; color: #555; padding: 0 5mm 0 0 }
td { text-align: right; white-space: nowrap; padding: 0 }
.review { color: #b34700 }
.method { font-size: 7.5pt; color: #555 }
.sign { flex: 1; margin-top: 10mm; border-top: 1px solid; font-size: 8pt }
</style>
<h1>$title</h1>
<p>$people</p>
<p class="$status"><b>Status: $status.</b> $message</p>
<img alt="The outlines over the scan" src="data:image/png;base64,$picture">
<div class="row">
$tables
</div>
$method
<div class="row">$signing</div>
</html>
""")


def write_html(path: Path, report: Report) -> None:
    """Write a page that needs no other file."""
    picture = io.BytesIO()
    report.picture.save(picture, "PNG", compress_level=3)
    page = _PAGE.substitute(
        title=escape(report.title),
        people=escape(report.people),
        status=report.status,
        message=escape(report.message),
        picture=base64.b64encode(picture.getvalue()).decode(),
        tables="\n".join(map(_table, report.tables)),
        method="\n".join(f'<p class="method">{escape(text)}</p>' for text in report.method),
        signing="".join(f'<div class="sign">{title}</div>' for title in SIGNING),
    )
    path.write_text(page, "utf-8", errors="replace")


def _table(table: Table) -> str:
    lines = [f"<table><caption>{escape(table.title)}</caption>"]
    for name, text in table.rows.items():
        colour = table.colours.get(name)
        swatch = f'<span style="color: {colour}">■</span> ' if colour else ""
        lines.append(f"<tr><th>{swatch}{escape(name)}<td>{escape(text)}")
    return "\n".join([*lines, "</table>"])
