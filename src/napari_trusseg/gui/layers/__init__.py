"""The layers that are drawn over a scan, and reading what the user drew."""
