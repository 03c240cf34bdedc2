"""The Training dock and its three pages."""
