"""Simulated frames and volumes, with the probe at any side and the scanner's text around it."""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.data.cases import Case
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.arrays import Array
from napari_trusseg.numerics.sampling import grid_points
from napari_trusseg.phantom.fans import Fan, Strip
from napari_trusseg.phantom.sampler import Sampler
from napari_trusseg.phantom.screen import lettering
from napari_trusseg.phantom.study import Study
from napari_trusseg.probe.geometry import AXES, Probe, ScanPlane, Side, across, basis_of
from napari_trusseg.probe.hints import plane_named

CLEAR = 0.25
"""The difficulty of a good scan, in which the whole boundary is visible."""

SIDE_RANGE = (64, 4096)
"""The fewest and the most pixels that a side of a simulated image may have."""

_VOLUME_LENGTH_MM = 80.0  # along the probe, unless a spacing is given
_SCREEN_FILL = 0.84  # the share of the screen's height or width that the fan may take
_PROBE_SHOWN_MM = 4  # with a given spacing, the view starts at most this far behind the face
_FRAME_SPAN = 0.6  # a frame lies within a span this many gland radii long, around the middle
_SPACING_DECIMALS = 4  # of a spacing in mm that the simulator chooses


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Phantom(Case):
    """A simulated case, whose true outline and true probe are known.

    `simulate` returns it. It can be used wherever a `Case` can.

    Attributes
    ----------
    scan : Scan
        The calibrated 8-bit frame or volume.
    mask : ndarray of bool
        True on the gland. It has the shape of the scan's pixels.
    name : str
        The scan's name, which holds the seed, such as ``"phantom0007"``.
    patient : str
        The same as `name`, so that cross-validation takes each seed as one patient.
    probe : Probe
        The true position and radius of the probe in the image.
    """

    probe: Probe


def simulate(
    seed: int = 0,
    shape: tuple[int, ...] = (768, 1024),
    side: Side | None = None,
    opening: float | None = None,
    spacing: float | tuple[float, ...] | None = None,
    difficulty: float = CLEAR,
    plane: str = "transverse",
) -> Phantom:
    """Simulate a transrectal ultrasound frame or volume whose true outline is known.

    The same arguments always give the same scan.

    Parameters
    ----------
    seed : int, optional
        Selects the patient and the scanner's settings. It must be 0 or more.
    shape : tuple of int, optional
        (rows, columns) for a frame, or (slices, rows, columns) for a volume. The rows and the
        columns must each number from 64 to 4096, and a volume needs at least 2 slices.
    side : "top", "bottom", "left" or "right", optional
        The side of the image at which the probe lies. By default it is top or bottom, at random.
    opening : float, optional
        The angle of the fan in degrees. By default it is drawn at random from 90 (a side-fire
        probe) to 220 (an end-fire probe).
    spacing : float or tuple of float, optional
        The pixel size in mm, as one value or as one for each axis. Pixels are square, so the last
        value holds for both rows and columns. By default the whole fan fits the image, with the
        scanner's text around it, and a volume is 80 mm long.
    difficulty : float, optional
        From 0, which gives a textbook scan, to 1, which gives the whole range of anatomy and
        artefacts.
    plane : "transverse" or "sagittal", optional
        That of a frame. A sagittal one has a linear or a curved array, at random, or a curved one
        if `opening` is given.

    Returns
    -------
    Phantom
        The calibrated 8-bit scan, the gland's true mask and the true probe.

    Raises
    ------
    TrussegError
        If the seed, the shape, the opening or the difficulty is out of range, or if `spacing` has
        the wrong number of values.

    Examples
    --------
    >>> import napari_trusseg as ts
    >>> frame = ts.simulate(seed=7, shape=(120, 160), side="bottom")
    >>> frame.name, frame.mask.shape, frame.probe.side
    ('phantom0007', (120, 160), 'bottom')

    A volume of 12 slices that lie 5 mm apart:

    >>> volume = ts.simulate(seed=7, shape=(12, 64, 80), spacing=(5.0, 1.0, 1.0))
    >>> volume.scan.spacing
    (5.0, 1.0, 1.0)
    """
    check_arguments(seed, shape, opening, spacing, difficulty)
    cut_in = plane_named(plane) or ScanPlane.TRANSVERSE
    if cut_in is ScanPlane.SAGITTAL and len(shape) == 3:
        raise TrussegError("A simulated volume has transverse slices.")
    rng = np.random.default_rng(seed)
    # This is drawn even when it is not used, so that a seed gives the same patient at any side.
    random_side: Side = "top" if rng.random() < 0.5 else "bottom"
    study = Study.draw(Sampler(rng, difficulty), opening, cut_in)

    frame_shape = (shape[-2], shape[-1])
    slice_count = shape[0] if len(shape) == 3 else 1
    if spacing is None:
        given_pixel_mm = None
        slice_step_mm = round(_VOLUME_LENGTH_MM / slice_count, _SPACING_DECIMALS)
    else:
        given_spacing = np.broadcast_to(spacing, len(shape)).tolist()
        given_pixel_mm = given_spacing[-1]
        slice_step_mm = given_spacing[0]

    probe, pixel_mm = _place_fan(study.fan, frame_shape, side or random_side, given_pixel_mm)
    index_to_mm = pixel_mm * basis_of(probe.axis).T
    points = (grid_points(frame_shape) - probe.face(aspect=np.ones(2))) @ index_to_mm
    half_length_mm = study.anatomy.gland.radii[0]
    positions = _draw_slice_positions(rng, slice_count, slice_step_mm, half_length_mm)

    cuts = study.cuts(positions)
    pixels, in_view = study.slices(points, cuts)
    mask = study.masks(points, cuts)
    if spacing is None:
        pixels = np.where(in_view, pixels, lettering(frame_shape, pixel_mm))

    scan_spacing = (slice_step_mm, pixel_mm, pixel_mm) if len(shape) == 3 else (pixel_mm, pixel_mm)
    scan = Scan(pixels.reshape(shape), scan_spacing, name=f"phantom{seed:04d}")
    return Phantom(scan, mask.reshape(shape), probe=probe)


def check_arguments(
    seed: int,
    shape: tuple[int, ...],
    opening: float | None,
    spacing: float | tuple[float, ...] | None,
    difficulty: float,
) -> None:
    """Refuse what `simulate` cannot make."""
    low, high = SIDE_RANGE
    is_valid_shape = len(shape) in (2, 3) and all(low <= size <= high for size in shape[-2:])
    if seed < 0 or not is_valid_shape:
        raise TrussegError(
            f"A phantom needs a seed of 0 or more, and {low} to {high} pixels a side."
        )
    if len(shape) == 3 and shape[0] < 2:
        raise TrussegError("A volume needs 2 slices or more.")
    if opening is not None and opening < 0:
        raise TrussegError("A phantom's opening is a positive number of degrees.")
    if spacing is not None and np.size(spacing) not in (1, len(shape)):
        raise TrussegError(f"A phantom's spacing has 1 or {len(shape)} values.")
    if not 0 <= difficulty <= 1:
        raise TrussegError("A phantom's difficulty lies from 0 to 1.")


def _place_fan(
    fan: Fan, shape: tuple[int, int], side: Side, pixel_mm: float | None
) -> tuple[Probe, float]:
    """Centre the fan on the screen, and return its probe and the pixel size in mm.

    If no `pixel_mm` is given, it is chosen so that the whole fan fits.
    """
    axis = np.array(AXES[side])
    (near_mm, left_mm), (far_mm, right_mm) = fan.bounds.tolist()
    if pixel_mm:
        # The fan may overflow the screen. Its far end is cut off, so that the probe stays in view.
        near_mm = max(near_mm, -_PROBE_SHOWN_MM)
        far_mm = min(far_mm, near_mm + pixel_mm * float(abs(axis @ shape)))
    else:
        extent_mm = np.abs((far_mm - near_mm) * axis + (right_mm - left_mm) * across(axis))
        pixel_mm = round(float((extent_mm / shape).max() / _SCREEN_FILL), _SPACING_DECIMALS)

    face = np.subtract(shape, 1) / 2 - axis * (far_mm + near_mm) / 2 / pixel_mm
    if isinstance(fan, Strip):
        return Probe.facing(axis, face, right_mm / pixel_mm, is_linear=True), pixel_mm
    radius = fan.probe_radius / pixel_mm
    return Probe.facing(axis, face - radius * axis, radius, is_linear=False), pixel_mm


def _draw_slice_positions(
    rng: np.random.Generator, count: int, step_mm: float, half_length_mm: float
) -> Array:
    """Return the positions (count,) in mm along the probe, with the apex or the base first.

    A volume is shifted at random by up to half of the room that the gland leaves at each end.
    """
    if count > 1:
        span_mm = max(count * step_mm / 2 - half_length_mm, 0)
    else:
        span_mm = _FRAME_SPAN * half_length_mm
    direction = rng.choice([-1, 1])
    shift_mm = rng.uniform(-0.5, 0.5) * span_mm
    return (np.arange(count) - (count - 1) / 2) * step_mm * direction + shift_mm
