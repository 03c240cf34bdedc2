"""A one-page HTML report. It holds no DICOM text, and no pixel from outside the field of view."""

import base64
import io
from html import escape
from pathlib import Path
from string import Template

from napari_trusseg.exporting.overlay import draw_overlay
from napari_trusseg.results.findings import Findings

_PAGE = Template("""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>$name</title>
<style>
body { font: 11pt sans-serif; max-width: 180mm; margin: 1em auto; overflow-wrap: anywhere }
img { display: block; max-width: 100%; max-height: 120mm }
th { text-align: left; font-weight: normal; color: #555; padding-right: 2em; white-space: nowrap }
.review { color: #b34700 }
</style>
<h1>$name</h1>
<p class="$status"><b>Status: $status.</b> $message</p>
<img alt="The outline over the scan" src="data:image/png;base64,$picture">
<table>
$rows
</table>
<p><small>$provenance</small></p>
</html>
""")


def write_report(path: Path, findings: Findings) -> None:
    """Write the outline, the measures, and how they were made."""
    result, details = findings.result, findings.details
    facts = findings.in_words() | {
        "PSA": f"{details.psa:g} ng/mL" if details.psa else "",
        "Margins": str(details.margins) if details.margins else "",
        "Confidence": f"{result.confidence:.2f}",
        "Spacing": result.scan.calibration,
    }
    rows = (f"<tr><th>{escape(title)}<td>{escape(text)}" for title, text in facts.items() if text)
    picture = io.BytesIO()
    draw_overlay(result, margin=findings.expanded).save(picture, "PNG")
    page = _PAGE.substitute(
        name=escape(result.scan.name or "Prostate outline"),
        status=result.status,
        message=escape(findings.message),
        picture=base64.b64encode(picture.getvalue()).decode(),
        rows="\n".join(rows),
        provenance=escape(findings.provenance),
    )
    path.write_text(page, "utf-8", errors="replace")
