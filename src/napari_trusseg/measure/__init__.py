"""Sizes, agreement between outlines, and cross-validation."""
