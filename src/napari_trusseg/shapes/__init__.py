"""Contours and surfaces, their landmarks, their alignment and the point distribution model."""
