"""What the user states of a scan's geometry, and how that overrides a file's own."""

from dataclasses import dataclass, replace

import numpy as np

from napari_trusseg.data.geometry import (
    Geometry,
    Kind,
    Spacing,
    SpacingSource,
    checked_spacing,
    likely_slice_axis,
)
from napari_trusseg.data.sweep import Sweep


@dataclass(frozen=True)
class Given:
    """The spacing, step and kind that the user states for one scan or for many.

    Attributes
    ----------
    spacing : float or tuple of float, optional
        One or two values are the pixel size in mm. Three hold the step too, in array order.
    step : float, optional
        The mm between slices. It makes a volume of a loop, and a single frame ignores it.
    force : bool
        If false, the lengths only fill in what a file lacks or has in doubt.
    cine : bool
        Whether a stack of images is frames in time.
    sweep : Sweep, optional
        Makes a volume of a stack's frames. The spacing is then that of the frames.
    rejects_pixel_size, rejects_step : bool
        Whether the user made that length unknown, whatever the file says. A stack whose step they
        made unknown is a volume.
    """

    spacing: Spacing = None
    step: float | None = None
    force: bool = True
    cine: bool = False
    sweep: Sweep | None = None
    rejects_pixel_size: bool = False
    rejects_step: bool = False

    @classmethod
    def of(cls, geometry: Geometry) -> "Given":
        """Return what to state so that reading the scan's files gives this geometry again."""
        if geometry.swept and geometry.is_as_swept:
            loop = geometry.swept.loop
            of_loop = cls.of(loop if geometry.doubts else loop.confirmed())
            return cls(of_loop.spacing, sweep=geometry.swept.sweep)
        by_user = (SpacingSource.GIVEN, SpacingSource.LAYER)
        has_pixel = any(length.source in by_user for length in geometry.pixel)
        has_step = geometry.kind is Kind.VOLUME and geometry.step.source in by_user
        if has_pixel and has_step and geometry.spacing and not geometry.doubts:
            return cls(geometry.spacing)
        return cls(
            spacing=geometry.pixel_size if has_pixel else None,
            step=geometry.step.mm if has_step and geometry.step.is_trusted else None,
            cine=geometry.kind is Kind.CINE,
            rejects_pixel_size=has_pixel and geometry.pixel_size is None,
            rejects_step=has_step and geometry.step.mm is None,
        )

    def updated(self, newer: "Given") -> "Given":
        """Return these statements, with whatever `newer` states in their place."""
        if newer == Given():
            return self
        newer = replace(
            newer, rejects_pixel_size=self.rejects_pixel_size, rejects_step=self.rejects_step
        )
        spacing = self.spacing if newer.spacing is None else newer.spacing
        newer_has_step = newer.step is not None or _count_of(newer.spacing) == 3
        if newer.cine or newer.sweep or newer_has_step:
            return replace(newer, spacing=spacing)
        step = self.step
        if step is None and newer.spacing and _count_of(self.spacing) == 3:
            # A new pixel size replaces three earlier lengths, of which the step still holds.
            earlier = checked_spacing(self.spacing or ())
            step = earlier[likely_slice_axis(shape=(), spacing=earlier)]
        return replace(newer, spacing=spacing, step=step, cine=self.cine, sweep=self.sweep)

    def applied_to(self, geometry: Geometry) -> Geometry:
        """Return a file's `geometry` with these statements. That of a sweep is its loop's."""
        if self.rejects_step and geometry.kind is not Kind.FRAME:
            geometry = geometry.as_volume().with_step(None)
        if self.rejects_pixel_size:
            geometry = geometry.with_pixel_size(None, None)
        is_loop = self.cine or self.sweep is not None
        before = geometry.as_cine() if is_loop else geometry
        after = before if self.spacing is None else before.with_spacing(self.spacing)
        if self.step is not None and after.kind is not Kind.FRAME:
            (step,) = checked_spacing(self.step)
            after = after.with_step(step)
        if is_loop:
            after = after.as_cine()
        if self.force:
            return after

        # The statements only fill in, so each length that the file was sure of comes back.
        if all(length.is_trusted for length in before.pixel):
            after = replace(after, pixel=before.pixel)
        if before.kind is Kind.VOLUME and before.step.is_trusted:
            after = replace(after, step=before.step)
        return after


def _count_of(spacing: Spacing) -> int:
    return int(np.size(spacing or ()))
