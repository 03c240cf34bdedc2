"""`plot` and a picture in Jupyter, for the values that a notebook shows.

Drawing needs the probe and the blanking of text, which lie far above a `Scan`. So `notebook` is
loaded by name when a picture is asked for, as a plugin would be.
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Pictured:
    """A value that `notebook.pictures` can draw."""

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw this with matplotlib. Burned-in text and all but the field of view are blanked.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            By default those of a new figure.

        Returns
        -------
        matplotlib.axes.Axes

        Examples
        --------
        >>> import napari_trusseg as ts
        >>> from matplotlib.figure import Figure
        >>> ax = ts.simulate(0, (192, 256)).scan.plot(Figure().subplots())
        >>> ax.figure.savefig("scan.png")
        """
        return _pictures().plot(self, ax)

    def _repr_png_(self) -> bytes:
        return _pictures().as_png(self)


def _pictures() -> ModuleType:
    return import_module("napari_trusseg.notebook.pictures")
