"""`segment_folder`, which is ``trusseg segment`` for Python."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from numpy.typing import ArrayLike

from napari_trusseg.cohort.folder import Folder
from napari_trusseg.cohort.run import Listener, Run
from napari_trusseg.cohort.tasks import Order
from napari_trusseg.data.geometry import Spacing, checked_spacing
from napari_trusseg.data.given import Given
from napari_trusseg.data.sweep import Sweep
from napari_trusseg.errors import TrussegError
from napari_trusseg.exporting.formats import check_formats
from napari_trusseg.io.placing import Label
from napari_trusseg.io.sweeps import stated_sweep
from napari_trusseg.io.table import Row
from napari_trusseg.measure.size import parse_psa
from napari_trusseg.models.model import Model, built_in_model, check_method
from napari_trusseg.probe.hints import plane_named
from napari_trusseg.progress import finish
from napari_trusseg.results.margins import Margins
from napari_trusseg.results.sides import Sides

AnyPath = str | PathLike[str]


def segment_folder(
    inputs: AnyPath | Sequence[AnyPath],
    out: AnyPath,
    *,
    model: Model | None = None,
    method: str | None = None,
    plane: str | None = None,
    outlines: AnyPath | None = None,
    label: Label = None,
    spacing: Spacing = None,
    step: float | None = None,
    force_spacing: bool = True,
    cine: bool = False,
    stack: bool = False,
    series: int | None = None,
    sweep: ArrayLike | None = None,
    probe_radius: float | None = None,
    calibration: AnyPath | None = None,
    formats: Sequence[str] = ("mask",),
    psa: float | AnyPath | None = None,
    margins: Margins | None = None,
    spare_rectum: bool = False,
    sides: Sides | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    overwrite: bool = False,
    listener: Listener | None = None,
) -> list[Row]:
    """Outline the prostate in many scans, and write their files and ``results.csv``.

    A scan that fails does not stop the others. A second call does only what is left to do, keeps
    every reviewed case, and remembers each scan's earlier options but the model, the method and
    the outlines.

    Parameters
    ----------
    inputs : path or sequence of paths
        Scans, or folders of them.
    out : path
        The output folder.
    model, method, plane : optional
        As for `segment`.
    outlines : path, optional
        A folder of masks, RTSTRUCTs or SEGs that are named after the scans, or one scan's file.
        Each is taken as `from_mask` takes it, and nothing is segmented.
    label : int or str, optional
        The gland's in those, as for `read_mask`.
    spacing : float or tuple of float, optional
        The pixel size in mm, as one value or two. Three have the step too, in array order.
    step : float, optional
        The mm between slices, which makes a stack a volume.
    force_spacing : bool, optional
        If false, `spacing` and `step` only fill in what a file lacks or has in doubt.
    cine : bool, optional
        Whether a stack of images is frames in time.
    stack : bool, optional
        Whether a folder's pictures are the slices of one scan.
    series : int, optional
        The DICOM series number to take from each input.
    sweep : array or "tracked", optional
        Takes each loop, and each folder of pictures, for a sweep. It is the `degrees` of
        `reconstruct`, or ``"tracked"`` where the files give each frame's pose. `spacing` is then
        that of the frames.
    probe_radius, calibration : optional
        As for `reconstruct`. A calibration implies a tracked sweep.
    formats : sequence of str, optional
        As for `export`.
    psa : float or path, optional
        That of a single scan in ng/mL, or a table with the columns ``scan`` and ``psa``.
    margins : Margins, optional
    spare_rectum : bool, optional
        Whether the margins stop at the rectum.
    sides : Sides, optional
    jobs : int, optional
        How many scans to work on at once.
    scheduler : str, optional
        The address of a Dask cluster to work on.
    overwrite : bool, optional
        Whether to start afresh, whatever the folder holds of these scans.
    listener : Listener, optional
        Hears of each scan as it is done. By default, problems and remarks are warnings.

    Returns
    -------
    list of dict
        Each scan's row of ``results.csv``. That of a failure has the status ``failed``, unless
        an earlier run gave the same scan a row. Then that row stays, and its message says so.

    Raises
    ------
    TrussegError
        If an option is wrong, or the output folder cannot be written.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> ts.write_cases("site", [ts.simulate(seed, (192, 256)) for seed in range(2)])
    >>> rows = ts.segment_folder("site/images", "masks")
    >>> [(row["scan"], row["status"]) for row in rows]
    [('phantom0000.nrrd', 'ok'), ('phantom0001.nrrd', 'ok')]
    """
    if isinstance(inputs, str | PathLike):
        inputs = [inputs]
    formats = (formats,) if isinstance(formats, str) else tuple(formats)
    check_formats(formats)
    check_method(method)
    if outlines is not None and method:
        raise TrussegError("Give either outlines or a method to make them with.")
    if jobs < 1:
        raise TrussegError("The number of jobs is 1 or more.")

    as_sweep = stated_sweep(sweep, probe_radius, calibration)
    model = model or built_in_model()
    order = Order(
        model=model.fingerprint,
        method=method,
        plane=plane_named(plane),
        given=_checked_given(spacing, step, force_spacing, cine, as_sweep),
        formats=formats,
        margins=margins,
        spare_rectum=spare_rectum,
        sides=sides or Sides(),
        overwrite=overwrite,
    )
    run = Run(
        folder=Folder(Path(out).absolute()),
        model=model,
        order=order,
        psa=_checked_psa(psa),
        outlines=None if outlines is None else Path(outlines).absolute(),
        label=label,
        stack=stack,
        series=series,
        jobs=jobs,
        scheduler=scheduler,
        listener=listener or Listener(),
    )
    return finish(run.over([Path(path) for path in inputs]))


def _checked_given(
    spacing: Spacing, step: float | None, force: bool, cine: bool, sweep: Sweep | None
) -> Given:
    if sweep and (cine or step is not None):
        raise TrussegError("A sweep is no cine loop, and has no step.")
    if step is not None and cine:
        raise TrussegError("A cine loop has no step.")
    return Given(
        spacing=None if spacing is None else checked_spacing(spacing),
        step=None if step is None else checked_spacing(step)[0],
        force=force,
        cine=cine,
        sweep=sweep,
    )


def _checked_psa(psa: float | AnyPath | None) -> float | Path | None:
    """Tell the name of a table from a value, which may be typed as text."""
    if psa is None:
        return None
    is_table = isinstance(psa, str | PathLike) and Path(psa).suffix[1:].isalpha()
    return Path(str(psa)) if is_table else parse_psa(str(psa))
