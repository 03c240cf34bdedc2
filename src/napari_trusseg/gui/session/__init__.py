"""What the docks of one viewer share, kept in step with its layers."""

from napari_trusseg.gui.session.session import Session

__all__ = ["Session"]
