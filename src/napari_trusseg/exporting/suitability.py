"""Telling before an export whether a format can hold the findings."""

from napari_trusseg.results.findings import Findings


def why_unsuitable(name: str, findings: Findings) -> str:
    """Return why the format of this `name` would be left out, or nothing if it would not."""
    return ""
