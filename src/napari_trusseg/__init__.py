"""Outline the prostate in transrectal ultrasound.

Names are imported on first use, so that the command line and napari's menus start quickly.
"""

import lazy_loader

__version__ = "0.3.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
