"""Score and time the reconstruction of sweeps. Name any of the parts, or none for all."""

import sys
import timeit
from collections.abc import Callable

import numpy as np
from real_sets import folder, read, row
from scipy import ndimage
from skimage.feature import peak_local_max

import napari_trusseg as ts
from napari_trusseg.data.sweep import VOXEL_MM
from napari_trusseg.measure.agreement import dice
from napari_trusseg.numerics.sampling import grid_points

PLUS_LOOP = "formats/NwirePhantomFreehand.igs.mha"
PLUS_VOLUME = "formats/NwirePhantomFreehandReconstructed.mha"
PLUS_CALIBRATION = "formats/PlusDeviceSet_NwirePhantomFreehand_vtkVolumeReconstructorTest2.xml"
HALF_SWEEP_DEGREES = 90
FRAME_PIXEL_MM = 0.25
WIRE_GREY = 40  # the least that the brightest voxel of a wire has, in one plane across it
WIRE_REACH = 3  # voxels round that one, over which its centre of brightness is taken


def wire_offsets(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Return how many voxels each of PLUS's wires lies from ours, in each plane across them."""
    offsets = []
    for planes in zip(np.moveaxis(ours, 1, 0), np.moveaxis(theirs, 1, 0), strict=True):
        peaks = peak_local_max(planes[1], WIRE_REACH, threshold_abs=WIRE_GREY)
        for peak in peaks:
            window = tuple(slice(at - WIRE_REACH, at + WIRE_REACH + 1) for at in peak)
            centres = [ndimage.center_of_mass(plane[window] + 1e-9) for plane in planes]
            is_missing = not planes[0][window].any()
            offsets.append(np.inf if is_missing else np.linalg.norm(np.subtract(*centres)))
    return np.array(offsets)


def plus() -> None:
    """Reconstruct PLUS's tracked loop on the grid of its own result."""
    theirs = ts.read_scan(folder() / PLUS_VOLUME)
    ours = ts.reconstruct(
        folder() / PLUS_LOOP, calibration=folder() / PLUS_CALIBRATION, onto=theirs
    )
    offsets = wire_offsets(ours.pixels, theirs.pixels)
    row("Correlation with PLUS", [np.corrcoef(ours.pixels.ravel(), theirs.pixels.ravel())[0, 1]])
    row(
        f"Voxels between {len(offsets)} wire crossings: median, most",
        [np.median(offsets), offsets.max()],
    )


def swept(scan: ts.Scan, probe: ts.Probe, degrees: np.ndarray) -> tuple[ts.Scan, Callable]:
    """Cut frames through a volume's probe, and reconstruct them.

    Also return what takes a mask of the reconstruction back onto the volume.
    """
    step_mm, pixel_mm, _ = scan.spacing
    up = probe.axis[0]
    radius = probe.radius * pixel_mm
    centre_row, centre_column = probe.centre
    depth = pixel_mm * (centre_row if up < 0 else scan.pixels.shape[1] - 1 - centre_row)
    radii = np.arange(radius, depth, FRAME_PIXEL_MM)[::-1, None]
    along = np.arange(0, step_mm * (len(scan.pixels) - 1), FRAME_PIXEL_MM)
    frames = []
    for turn in np.radians(degrees):
        rows = centre_row + up * radii * np.cos(turn) / pixel_mm
        columns = centre_column - up * radii * np.sin(turn) / pixel_mm  # turned, and not mirrored
        indices = np.broadcast_arrays(along / step_mm, rows, columns)
        frames.append(
            ndimage.map_coordinates(scan.pixels, indices, order=1, cval=scan.pixels.min())
        )
    volume = ts.reconstruct(ts.Scan(np.array(frames), FRAME_PIXEL_MM, "cine"), degrees, radius)

    to_mm = np.array(
        [
            [0, 0, -up * pixel_mm, up * centre_column * pixel_mm],
            [0, -up * pixel_mm, 0, up * centre_row * pixel_mm],
            [step_mm, 0, 0, 0],
            [0, 0, 0, 1],
        ]
    )
    matrix = np.linalg.solve(volume.grid.matrix(), to_mm)
    return volume, lambda mask: ndimage.affine_transform(
        mask, matrix, output_shape=scan.pixels.shape, order=0, mode="nearest"
    )


def resampled() -> None:
    """Compare sweeps that are cut from the real volumes with those volumes themselves."""
    row(
        "Case",
        ["Dice", "mL mirrored", "Dice at 1°", "mL at 1°", "status", "at 3°", "mL at 3°", "status"],
    )
    for name in ("brachy-3d", "sidefire-3d"):
        for case in read(name):
            direct = ts.segment(case.scan)
            mirrored = ts.segment(ts.Scan(case.scan.pixels[..., ::-1], case.scan.spacing))
            cells = [dice(direct.mask, case.mask), _change(mirrored, direct)]
            for step in (1, 3):
                degrees = np.arange(-HALF_SWEEP_DEGREES, HALF_SWEEP_DEGREES + 1, step)
                volume, back = swept(case.scan, direct.view.probe, degrees)
                result = ts.segment(volume)
                cells += [
                    dice(back(result.mask), case.mask),
                    _change(result, direct),
                    result.status,
                ]
            row(f"{name} {case.name}, {direct.status}", cells)


def _change(result: ts.Result, direct: ts.Result) -> str:
    return f"{result.measures.volume_ml / direct.measures.volume_ml - 1:+.1%}"


def simulated() -> None:
    """Compare simulated sweeps with the truth, and with transverse slices of the same patients."""
    row("Seed", ["true mL", "error", "Dice", "status", "error in slices"])
    for seed in range(10):
        sweep = ts.simulate_sweep(seed)
        volume = ts.reconstruct(sweep.scan, sweep.degrees, sweep.probe_radius)
        result = ts.segment(volume)
        error = result.measures.volume_ml / sweep.volume_ml - 1
        overlap = dice(result.mask, sweep.mask_in(volume))
        cells = [f"{sweep.volume_ml:.1f}", f"{error:+.1%}", overlap, result.status]

        plane = grid_points((200, 300)) * 0.4 - [6, 60]
        slices, _ = sweep._study.slices(plane, sweep._study.cuts(np.arange(-48, 48, 0.8)))
        in_slices = ts.segment(ts.Scan(slices, (0.8, 0.4, 0.4))).measures.volume_ml
        row(str(seed), [*cells, f"{in_slices / sweep.volume_ml - 1:+.1%}"])


def partial() -> None:
    """Stop simulated sweeps early, and count those that are for review."""
    outcomes = []
    for seed in range(6):
        sweep = ts.simulate_sweep(seed, (76, 160, 200))
        whole = ts.reconstruct(sweep.scan, sweep.degrees, sweep.probe_radius)
        truth = sweep.mask_in(whole)
        for count in (76, 62, 59, 56, 53, 48, 38):
            loop = ts.Scan(sweep.scan.pixels[:count], sweep.scan.spacing, "cine")
            volume = ts.reconstruct(loop, sweep.degrees[:count], sweep.probe_radius)
            shown = sweep.mask_in(volume) & ~volume.header.missed
            result = ts.segment(volume)
            outcomes.append((1 - shown.sum() / truth.sum(), result.status == "review"))
    missed, is_review = np.transpose(outcomes)
    for low, high in (-1, 0.01), (0.01, 0.05), (0.05, 0.1), (0.1, 1):
        chosen = is_review[(low < missed) & (missed <= high)]
        row(
            f"Up to {high:.0%} of the gland missed",
            [f"{chosen.sum():.0f} of {len(chosen)} for review"],
        )


def speed() -> None:
    """Time 200 frames of 480 x 640 at 0.4 mm, against SciPy's linear interpolation."""
    frames = np.random.default_rng(0).integers(256, size=(200, 480, 640), dtype=np.uint8)
    row("Pixel", ["volume", "reconstruct", "with poses", "map_coordinates", "ratio"])
    for pixel_mm in (0.1, 0.15, 0.2):
        _time(ts.Scan(frames, pixel_mm, "cine"), radius=10)


def _time(loop: ts.Scan, radius: float) -> None:
    count, rows, _ = loop.pixels.shape
    pixel_mm = loop.spacing[0]
    farthest = radius + (rows - 1) * pixel_mm
    volume = ts.reconstruct(loop, (-60, 60), radius)
    poses = []
    for turn in np.radians(np.linspace(-60, 60, count)):
        outward = np.array([np.sin(turn), -np.cos(turn), 0])
        columns = [[0, 0, 1], -outward, np.cross([0, 0, 1], -outward), farthest * outward]
        poses.append(np.vstack([np.transpose(columns), [0, 0, 0, 1]]))

    k, i, j = np.ogrid[tuple(map(slice, volume.pixels.shape))]
    x, y, z = (volume.affine[axis, 3] + VOXEL_MM * index for axis, index in enumerate((j, i, k)))
    frame_at = (np.degrees(np.arctan2(x, -y)) + 60) * (count - 1) / 120
    row_at = (farthest - np.hypot(x, y)) / pixel_mm
    indices = np.array(np.broadcast_arrays(frame_at, row_at, z / pixel_mm))

    ours, posed, scipys = (
        min(timeit.repeat(work, number=1, repeat=3))
        for work in (
            lambda: ts.reconstruct(loop, (-60, 60), radius),
            lambda: ts.reconstruct(loop, poses=poses),
            lambda: ndimage.map_coordinates(loop.pixels, indices, order=1),
        )
    )
    times = [f"{seconds:.2f} s" for seconds in (ours, posed, scipys)]
    row(f"{pixel_mm} mm", [str(volume.pixels.shape), *times, f"{scipys / ours:.1f}"])


PARTS = {part.__name__: part for part in (plus, resampled, simulated, partial, speed)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
