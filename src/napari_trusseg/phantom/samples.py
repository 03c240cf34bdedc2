"""The scans that the demo and napari's sample menu show."""

from napari_trusseg.phantom.scans import Phantom, simulate


def sample_frame() -> Phantom:
    """Return the frame."""
    return simulate(0, side="bottom", opening=150)


def sample_volume() -> Phantom:
    """Return the volume."""
    return simulate(0, (70, 160, 192), side="bottom", opening=150, spacing=(1.0, 0.5, 0.5))
