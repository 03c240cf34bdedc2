"""Simulated frames and volumes, with the fan at any side and the scanner's text around it."""

from dataclasses import dataclass

import numpy as np

from napari_trusseg.data.cases import Case
from napari_trusseg.data.scan import Scan
from napari_trusseg.errors import TrussegError
from napari_trusseg.numerics.sampling import grid_points
from napari_trusseg.phantom.imaging import Fan
from napari_trusseg.phantom.sampler import Sampler
from napari_trusseg.phantom.screen import lettering
from napari_trusseg.phantom.study import Study
from napari_trusseg.probe.geometry import Probe, Side, across

CLEAR = 0.25
"""The difficulty of a good scan, in which the eye follows the whole boundary."""

SIDE_RANGE = (64, 4096)
_LENGTH_MM = 80.0
_FILL = 0.84  # share of the screen that the fan may take


@dataclass(frozen=True, eq=False, kw_only=True)
class Phantom(Case):
    """A simulated case, which also knows its true probe."""

    probe: Probe


def simulate(
    seed: int = 0,
    shape: tuple[int, ...] = (768, 1024),
    side: Side | None = None,
    opening: float | None = None,
    spacing: float | tuple[float, ...] | None = None,
    difficulty: float = CLEAR,
) -> Phantom:
    """Simulate one calibrated 8-bit frame or volume. The same arguments give the same scan.

    Parameters
    ----------
    seed : int
    shape : (rows, columns) or (slices, rows, columns)
    side : {"top", "bottom", "left", "right"}, optional
        Where the probe is. By default, top or bottom at random.
    opening : float, optional
        Of the fan, in degrees. By default from 100 (side-fire) to 220 (end-fire) at random.
    spacing : float or tuple of float, optional
        In mm and in array order, with square pixels. By default the whole fan fits the screen,
        with text around it, and a volume is 80 mm long.
    difficulty : float, optional
        From 0, a textbook scan, to 1, which has the whole range of anatomy and artefacts.
    """
    low, high = SIDE_RANGE
    if seed < 0 or len(shape) not in (2, 3) or not all(low <= size <= high for size in shape[-2:]):
        raise TrussegError(
            f"A phantom needs a seed of 0 or more, and {low} to {high} pixels a side."
        )
    if spacing is not None and np.size(spacing) not in (1, len(shape)):
        raise TrussegError(f"A phantom's spacing has 1 or {len(shape)} values.")
    if not 0 <= difficulty <= 1:
        raise TrussegError("A phantom's difficulty lies from 0 to 1.")
    rng = np.random.default_rng(seed)
    usual_side: Side = "top" if rng.random() < 0.5 else "bottom"
    study = Study.draw(Sampler(rng, difficulty), opening)
    fan, radii = study.fan, study.anatomy.gland.radii

    plane = shape[-2], shape[-1]
    given = None if spacing is None else np.broadcast_to(spacing, len(shape)).tolist()
    probe, pixel = _place(fan, plane, side or usual_side, given and given[-1])
    to_mm = pixel * np.stack([probe.axis, across(probe.axis)], axis=1)
    points = (grid_points(plane) - probe.face(np.ones(2))) @ to_mm

    count = shape[0] if len(shape) == 3 else 1
    step = given[0] if given else round(_LENGTH_MM / count, 4)
    slack = max(count * step / 2 - radii[0], 0) if count > 1 else 0.6 * radii[0]
    positions = (np.arange(count) - (count - 1) / 2) * step * rng.choice([-1, 1])
    positions += rng.uniform(-0.5, 0.5) * slack
    pixels, mask, in_view = study.slices(points, positions)
    if given is None:
        pixels = np.where(in_view, pixels, lettering(plane, pixel))

    scan = Scan(
        pixels.reshape(shape), (step, pixel, pixel)[-len(shape) :], name=f"phantom{seed:04d}"
    )
    return Phantom(scan, mask.reshape(shape), probe=probe)


def _place(
    fan: Fan, shape: tuple[int, int], side: Side, given: float | None
) -> tuple[Probe, float]:
    """Centre the fan on the screen, and return its probe and the mm a pixel."""
    axis = Probe((0, 0), 1, side).axis
    half, far = np.radians(fan.opening / 2), fan.probe_radius + fan.depth
    near = min(fan.probe_radius * np.cos(half), far * np.cos(half))
    extent = np.abs((far - near) * axis + 2 * far * np.sin(min(half, np.pi / 2)) * across(axis))
    spacing = round(float((extent / shape).max() / _FILL), 4)
    if given:  # keep the probe's face on a screen that the fan overflows
        spacing, near = given, max(near, fan.probe_radius - 4)
        far = min(far, float(near) + given * float(abs(axis @ shape)))
    row, column = (np.subtract(shape, 1) / 2 - axis * (far + near) / 2 / spacing).tolist()
    return Probe((row, column), fan.probe_radius / spacing, side), spacing
