"""Placing the mean shape (Vafaie, 3.1): strips, boundary patterns, matching and the search."""
