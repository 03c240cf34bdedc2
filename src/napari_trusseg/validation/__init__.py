"""Scoring outlines against true ones."""
