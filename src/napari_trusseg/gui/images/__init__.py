"""Scans as napari's image layers, and back."""

from napari_trusseg.gui.images.scans import layer_data, layer_geometry, scan_of

__all__ = ["layer_data", "layer_geometry", "scan_of"]
