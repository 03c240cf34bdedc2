"""The one way from a scan to a result, and from edits to a new one."""
