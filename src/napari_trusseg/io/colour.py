"""From colours to grey."""

import numpy as np

from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Image

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # the weights of R, G and B in ITU-R BT.601


def to_grey(colours: Image) -> Image:
    """Convert (..., channels) of grey or RGB, each perhaps with an opacity, as seen over black."""
    channels = colours.shape[-1]
    if channels == 1:
        return colours[..., 0]
    if channels > 4:
        raise TrussegError(f"The image has {channels} values a pixel. Export it as grey or RGB.")

    grey = colours[..., :3] @ _LUMA if channels >= 3 else colours[..., 0]
    if channels in (2, 4):
        opacity = colours[..., -1]
        most_opaque = opacity.max()
        if most_opaque > 0:
            grey = grey * (opacity / np.float32(most_opaque))
    return grey if colours.dtype.kind == "f" else np.rint(grey).astype(colours.dtype)
