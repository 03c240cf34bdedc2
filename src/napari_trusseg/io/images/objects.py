"""The images of SimpleITK and nibabel, which are read by the rules for their files."""

import sys
from os import PathLike
from typing import Any, Protocol

from napari_trusseg.errors import TrussegError, quietly
from napari_trusseg.io.images.stored import StoredImage


class _ItkImage(Protocol):
    def GetSpacing(self) -> Any: ...  # noqa: N802


class _NibabelImage(Protocol):
    @property
    def affine(self) -> Any: ...


ImageSource = str | PathLike[str] | _ItkImage | _NibabelImage
"""A path, or an image of either library. Naming their classes would import them, which is slow."""


def read_object(image: object) -> StoredImage:
    """Describe a SimpleITK or a nibabel image, and refuse anything else."""
    if _is_instance(image, "SimpleITK", "Image"):
        from napari_trusseg.io.images.itk import from_itk

        return from_itk(image)
    if _is_instance(image, "nibabel.spatialimages", "SpatialImage"):
        from napari_trusseg.io.images.nifti import from_nibabel

        try:
            with quietly():
                return from_nibabel(image)
        except (OSError, EOFError) as error:  # nibabel reads the voxels only when they are used
            raise TrussegError("The image's file is missing, truncated or damaged.") from error
    if hasattr(image, "__array__") or isinstance(image, list):
        raise TrussegError(
            "An array has no spacing. For a scan, give ts.Scan(pixels, spacing), with the mm "
            "along each array axis, or ts.Scan(pixels) for sizes in pixels."
        )
    raise TrussegError(
        f"This takes a path, a SimpleITK image or a nibabel image, and not a "
        f"{type(image).__name__}. Of a case or a result, give its scan."
    )


def _is_instance(image: object, module: str, class_name: str) -> bool:
    """Test without importing the library: if it is not loaded, the image is none of its own."""
    return module in sys.modules and isinstance(image, getattr(sys.modules[module], class_name))
