"""The clinic's volume, from three diameters on a transverse and a sagittal frame."""

from dataclasses import asdict, dataclass, field
from functools import cached_property

import numpy as np

from napari_trusseg.data.geometry import Kind
from napari_trusseg.errors import TrussegError, warn
from napari_trusseg.measure.size import Measures
from napari_trusseg.probe.geometry import ScanPlane
from napari_trusseg.results.details import Details
from napari_trusseg.results.findings import Findings
from napari_trusseg.results.result import Result
from napari_trusseg.results.verdict import Status

# Both views show the height. A tilted sagittal view makes them differ by less than this ratio.
_MOST_HEIGHT_RATIO = 1.35
_DOUBTFUL = 0.45  # the most confidence in two views that disagree


def two_view(transverse: Result, sagittal: Result) -> Measures:
    """Estimate the volume from two frames, as is done in the clinic.

    The width and the height are those of the transverse frame, and the length is that of the
    sagittal one.

    Parameters
    ----------
    transverse, sagittal : Result
        Of the widest frame in each plane.

    Returns
    -------
    Measures
        The diameters, and the ellipsoid and bullet volumes. A frame with no calibration or no gland
        gives no diameter, and then there is no volume.

    Raises
    ------
    TrussegError
        If a result is of no single frame or of the other plane, or the two are different patients'.

    Warns
    -----
    TrussegWarning
        If the volume is for review, with the reason.

    See Also
    --------
    TwoViews : The same with a status, for `export`.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> frames = [ts.simulate(1, (192, 256), plane=plane) for plane in ("transverse", "sagittal")]
    >>> measures = ts.two_view(*(ts.segment(frame.scan) for frame in frames))
    >>> 10 < measures.ellipsoid_ml < 100
    True
    """
    views = TwoViews(transverse, sagittal)
    if views.status is Status.REVIEW:
        warn(views.message)
    return views.measures


@dataclass(frozen=True, eq=False)
class TwoViews:
    """Two results of one gland, with their volume and its status. `export` takes it.

    Parameters
    ----------
    transverse, sagittal : Result
    details : Details, optional
        The PSA, and any patient ID and operator for the report.

    Raises
    ------
    TrussegError
        As `two_view` does.
    """

    transverse: Result
    sagittal: Result
    details: Details = field(default_factory=Details)

    def __post_init__(self) -> None:
        for plane, result in self._results.items():
            if not isinstance(result, Result) or result.scan.kind is not Kind.FRAME:
                raise TrussegError(f"The {plane} view must be the result of a single frame.")
            if result.found and result.plane is not plane:
                raise TrussegError(
                    f"The frame that was given as {plane} was taken for {result.plane}. Swap the "
                    f"two, or segment it with the plane set to {plane}."
                )
        headers = [each.header for r in self._results.values() for each in r.scan.header.planes]
        if len({header.get("PatientID") for header in headers} - {None, ""}) > 1:
            raise TrussegError("The two frames have different patient IDs.")

    def __repr__(self) -> str:
        return f"<TwoViews: {self.summary}>"

    def __str__(self) -> str:
        return f"{self.summary}. {self.message}".strip()

    @cached_property
    def parts(self) -> dict[ScanPlane, Findings]:
        """The findings on each frame."""
        return {plane: Findings(result, self.details) for plane, result in self._results.items()}

    @property
    def measures(self) -> Measures:
        """The diameters, the two formulas and the PSA density."""
        across = self.transverse.measures
        length = self.sagittal.measures.length_mm
        measures = Measures.of_diameters(across.width_mm, across.height_mm, length)
        return measures.with_psa(self.details.psa)

    @property
    def status(self) -> Status:
        """It is ``"review"`` if either frame's is, if they disagree, or if there is no volume."""
        are_ok = all(result.status is Status.OK for result in self._results.values())
        return Status.OK if are_ok and not self._doubt else Status.REVIEW

    @property
    def confidence(self) -> float:
        """The lower of the two frames'."""
        lower = min(result.confidence for result in self._results.values())
        return min(lower, _DOUBTFUL) if self._doubt else lower

    @property
    def message(self) -> str:
        """The reasons for a review, and anything else to know."""
        own = [
            f"{plane.capitalize()} frame: {result.message}"
            for plane, result in self._results.items()
            if result.message
        ]
        return " ".join([self._doubt, *own]).strip()

    @property
    def summary(self) -> str:
        """The status and the volume, in words."""
        measures = self.measures
        if not measures.ellipsoid_ml:
            return str(self.status)
        diameters = f"{measures.width_mm:.1f} x {measures.height_mm:.1f} x {measures.length_mm:.1f}"
        return f"{self.status}, {diameters} mm, ellipsoid volume {measures.ellipsoid_ml:.1f} mL"

    def row(self) -> dict[str, str | int | float | None]:
        """Describe the two views for a table.

        Returns
        -------
        dict
            The cells of ``results.csv``, by column.
        """
        rows = [part.row() for part in self.parts.values()]
        shared = {
            column: " + ".join(dict.fromkeys(str(row[column]) for row in rows))
            for column in ("scan", "spacing_source", "method", "model", "version")
        }
        is_edited = any(result.edits.are_made for result in self._results.values())
        return {
            **dict.fromkeys(rows[0]),
            **shared,
            **asdict(self.measures),
            "status": self.status.value,
            "message": self.message,
            "confidence": round(self.confidence, 3),
            "plane": " + ".join(ScanPlane),
            "edited": "yes" if is_edited else "no",
        }

    @property
    def _results(self) -> dict[ScanPlane, Result]:
        return {ScanPlane.TRANSVERSE: self.transverse, ScanPlane.SAGITTAL: self.sagittal}

    @property
    def _doubt(self) -> str:
        if not self.measures.ellipsoid_ml:
            return "There is no volume, as that needs a gland and a pixel size on both frames."
        if np.array_equal(self.transverse.scan.pixels, self.sagittal.scan.pixels):
            return "The same frame was given twice."
        for plane, result in self._results.items():
            seen_as = result.view and result.view.seen_as
            if seen_as and seen_as is not plane:
                return (
                    f"The frame that is taken for {plane} looks {seen_as}, and then this is no "
                    "volume. Check that there is one frame of each plane."
                )
        across, along = (result.measures.height_mm or 0 for result in self._results.values())
        if max(across, along) > _MOST_HEIGHT_RATIO * min(across, along):
            return (
                f"The gland is {across:.0f} mm high on the transverse frame and {along:.0f} mm on "
                "the sagittal one. Check both outlines, and both pixel sizes."
            )
        return ""
