"""Connected regions of a mask, in any number of dimensions."""

import numpy as np
from scipy import ndimage

from napari_trusseg.arrays import Mask


def largest_region(mask: Mask) -> Mask:
    """Return the largest connected part of a mask that is not empty."""
    regions, _ = ndimage.label(mask)
    return regions == 1 + np.argmax(np.bincount(regions.ravel())[1:])
