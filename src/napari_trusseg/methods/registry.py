"""Every method by its name: ours, those of other packages, and any that a script registers."""

from functools import cache
from importlib.metadata import entry_points
from threading import Lock
from typing import TypeVar

from napari_trusseg.data.geometry import Kind
from napari_trusseg.errors import TrussegError, warn
from napari_trusseg.methods.learned.method import Learned
from napari_trusseg.methods.mrf.method import Mrf
from napari_trusseg.methods.protocol import Method, blaming
from napari_trusseg.methods.texture.method import Texture

ENTRY_POINT_GROUP = "napari_trusseg.methods"

M = TypeVar("M", bound=type[Method])

OWN_METHODS: tuple[type[Method], ...] = (Learned, Mrf, Texture)
"""With the most accurate first."""

_METHODS = {method.name: method for method in OWN_METHODS}
_INSTANCES: dict[type[Method], Method] = {}
_MAKING = Lock()


def register_method(method: M) -> M:
    """Make a method known by its name, to `segment` and to the docks.

    A package does the same, for the commands too, with an entry point in the group
    ``napari_trusseg.methods``.

    Parameters
    ----------
    method : type
        A class that follows `Method`. Most are subclasses of `ProbabilityMethod`.

    Returns
    -------
    type
        The same class, so that this serves as a decorator.

    Raises
    ------
    TrussegError
        If it is no such class, or has the name of one of the package's own methods.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> phantom = ts.simulate(0, (192, 256))
    >>> @ts.register_method
    ... class Oracle(ts.ProbabilityMethod):
    ...     name = "oracle"
    ...     def predict(self, scan):
    ...         return phantom.mask
    >>> ts.segment(phantom.scan, method="oracle").method
    'oracle'
    """
    if not (isinstance(method, type) and isinstance(getattr(method, "name", None), str)):
        raise TrussegError("Register a class, not an instance, and give it a name.")
    kinds = getattr(method, "kinds", ())
    if not kinds or not set(kinds) <= {Kind.FRAME, Kind.VOLUME}:
        raise TrussegError(f'The kinds of {method.name} must be a tuple of "frame" and "volume".')
    if _METHODS.get(method.name) in OWN_METHODS:
        raise TrussegError(f"{method.name} is one of the package's own methods. Use another name.")
    _METHODS[method.name] = method
    return method


def all_methods() -> dict[str, type[Method]]:
    """Return every method by its name, with ours first."""
    _load_entry_points()
    return dict(_METHODS)


def method_named(name: str) -> type[Method]:
    """Return a method. Other packages are searched only if it is none that is known already."""
    if name not in _METHODS and name not in all_methods():
        raise TrussegError(f"There is no method {name!r}. Use {', '.join(_METHODS)}.")
    return _METHODS[name]


def title_of(name: str) -> str:
    """Return a method's name, with the paper that it is from if it names one."""
    paper = getattr(method_named(name), "paper", "")
    return f"{name} ({paper})" if paper else name


def instance_of(method: type[Method]) -> Method:
    """Return the one instance of a method that needs no training, whichever thread asks first."""
    with _MAKING, blaming(method.name):
        if method not in _INSTANCES:
            _INSTANCES[method] = method()
        return _INSTANCES[method]


@cache
def _load_entry_points() -> None:
    for entry_point in entry_points(group=ENTRY_POINT_GROUP):
        try:
            register_method(entry_point.load())
        except Exception as error:  # another package's fault must not stop the other methods
            warn(f"The method {entry_point.name} of another package cannot be loaded: {error}")
