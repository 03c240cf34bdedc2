"""Put the real frames into hard screens, and score the built-in model on each kind.

The screens are drawn with matplotlib, and share no code with the simulator's.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle
from real_sets import FRAME_SETS, read, row, score
from scipy import ndimage
from skimage.morphology import convex_hull_image

import napari_trusseg as ts

SCREEN = np.array([720, 1080])
CURVED_SETS = FRAME_SETS[:2]  # only these have a fan to carry on
WORDS = ("PROSTATE", "E14C4t 9 MHz", "MI 1.2 TIS 0.4", "Gain 48 dB", "RT BASE LAT", "D1 4.52 cm")


@dataclass(frozen=True)
class Frame:
    """Grey `pixels` from 0 to 255 with the probe on top, and their `mask`."""

    pixels: np.ndarray
    mask: np.ndarray

    @property
    def echo(self) -> np.ndarray:
        """The field of view, roughly."""
        return convex_hull_image(ndimage.gaussian_filter(self.pixels, 1) > 22)

    @property
    def gap(self) -> tuple[int, int]:
        """The first row of echo, and the first of the gland."""
        return int(self.echo.any(axis=1).argmax()), int(self.mask.any(axis=1).argmax())

    def moved(self, change: Callable[[np.ndarray], np.ndarray]) -> "Frame":
        """Apply one change to the pixels and to the mask."""
        return Frame(change(self.pixels), change(self.mask.astype(float)) > 0.5)


def on_screen(frame: Frame, rng: np.random.Generator, zoom: float | None = None) -> Frame:
    """Enlarge a frame, by default to fill most of the screen, and put it off centre."""
    zoom = min(zoom or np.inf, (0.88 * SCREEN / frame.mask.shape).min())
    frame = frame.moved(lambda array: ndimage.zoom(array, zoom, order=1))
    spare = SCREEN - frame.mask.shape
    before = (spare * rng.uniform(0.3, 0.7, 2)).astype(int)
    return frame.moved(lambda array: np.pad(array, np.column_stack([before, spare - before])))


def cluttered(frame: Frame, rng: np.random.Generator, zoom: float | None = None) -> Frame:
    """Add a banner, text over the tissue, rings, a template, a needle's path and calipers."""
    frame = on_screen(frame, rng, zoom)
    height, width = SCREEN
    figure = Figure(figsize=SCREEN[::-1] / 100, dpi=100, facecolor="none")
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    axes.add_patch(Rectangle((0, 0), width, 38, color=str(rng.uniform(0.15, 0.6))))
    axes.imshow(np.arange(99)[:, None], "gray", extent=(1040, 1060, 500, 200), aspect="auto")
    for number in range(14):
        axes.text(8, 25 + 48 * number, rng.choice(WORDS), color="white", size=11)
    rows, columns = np.nonzero(frame.mask)
    for _ in range(2):
        place = rng.choice(columns) - 60, rng.choice(rows) + rng.normal(0, 60)
        axes.text(*place, rng.choice(WORDS), color="white", size=14, family="monospace")
    marks = rng.permutation(4)[:2]
    if 0 in marks:
        for radius in range(30, 400, 60):
            axes.add_patch(Circle((columns.mean(), rows.min() - 70), radius, fill=False, ec="0.7"))
    if 1 in marks:
        holes = np.mgrid[-6:7, -1:10].reshape(2, -1) * 42 + [[columns.mean()], [rows.min()]]
        axes.plot(*holes, "+", color="0.9", markersize=5)
    if 2 in marks:
        axes.plot([columns.mean(), columns.mean() + 200], [rows.min() - 60, 700], ":w", lw=2.5)
    if 3 in marks:
        axes.plot([columns.min(), columns.max()], [rows.mean()] * 2, "x--w", markersize=12)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    drawn = np.asarray(canvas.buffer_rgba(), float)
    opacity = drawn[..., 3] / 255
    return replace(frame, pixels=frame.pixels * (1 - opacity) + drawn[..., 0] * opacity)


def dimmed(frame: Frame, rng: np.random.Generator) -> Frame:
    """Turn the gain down at the probe, so that its rim hardly shows."""
    probe, gland = frame.gap
    rows = np.arange(len(frame.pixels))
    gain = np.interp(rows, [(probe + gland) / 2, gland + 1], [0.2, 1])
    return on_screen(replace(frame, pixels=frame.pixels * gain[:, None]), rng)


def cropped(frame: Frame, rng: np.random.Generator) -> Frame:
    """Cut off the probe, and most of what lies between it and the gland."""
    probe, gland = frame.gap
    return on_screen(frame.moved(lambda array: array[round(0.25 * probe + 0.75 * gland) :]), rng)


def tilted(frame: Frame, rng: np.random.Generator) -> Frame:
    """Turn the scan by 15 to 45 degrees."""
    degrees = rng.choice([-1, 1]) * rng.uniform(15, 45)
    return on_screen(frame, rng).moved(lambda array: ndimage.rotate(array, degrees, order=1))


def small(frame: Frame, rng: np.random.Generator) -> Frame:
    """Show the scan on a cluttered screen, five times as wide as its gland."""
    return cluttered(frame, rng, SCREEN[1] / 5 / frame.mask.any(axis=0).sum())


def deep(frame: Frame, rng: np.random.Generator) -> Frame:
    """Carry the view on in fading speckle, until it is five times as wide as the gland."""
    radius = round(2.5 * frame.mask.any(axis=0).sum())
    probe, _ = frame.gap
    middle = round(np.nonzero(frame.mask)[1].mean())
    room = ((0, radius), (radius, radius))
    window = np.s_[: probe + radius, middle : middle + 2 * radius]
    echo = np.pad(frame.echo, room)[window]
    level = np.percentile(frame.pixels[frame.echo], 35)
    frame = frame.moved(lambda array: np.pad(array, room)[window])
    depth, lateral = np.indices(echo.shape) - np.array([probe, radius])[:, None, None]
    ranges = np.hypot(depth, lateral) / radius
    is_added = (depth > 0.25 * np.abs(lateral)) & (ranges < 1) & (ranges > 0.15)
    speckle = ndimage.gaussian_filter(rng.rayleigh(size=echo.shape), radius / 250)
    clouds = ndimage.gaussian_filter(rng.normal(size=echo.shape), radius / 25)
    added = level * speckle * np.exp(0.25 * clouds / clouds.std() - 0.8 * ranges) * is_added
    return on_screen(replace(frame, pixels=np.where(echo, frame.pixels, added)), rng)


SCREENS = {
    "Enlarged": on_screen,
    "Clutter": cluttered,
    "A dimmed probe": dimmed,
    "A cropped probe": cropped,
    "Tilted by 15° to 45°": tilted,
    "A fifth of a cluttered screen's width": small,
    "A fifth of a deep view's width": deep,
}


def hard_case(name: str, number: int, title: str) -> ts.Case:
    """Put one of a set's frames on an uncalibrated screen, the same way up as it was."""
    case = read(name)[number]
    way = 1 if name == "sidefire-2d" else -1
    frame = Frame(case.scan.pixels[::way].astype(np.float32), case.mask[::way])
    frame = SCREENS[title](frame, np.random.default_rng(number)).moved(lambda array: array[::way])
    return ts.Case(ts.Scan(frame.pixels.clip(0, 255).astype(np.uint8)), frame.mask)


def main() -> None:
    """Print the mean Dice of each set on each kind of screen, and the loss over all frames."""
    row("", [*FRAME_SETS, "Loss"])
    plain = {name: np.array([score(case) for case in read(name)]) for name in FRAME_SETS}
    row("As they are", [*plain.values(), ""])
    for title, screen in SCREENS.items():
        names = CURVED_SETS if screen is deep else FRAME_SETS
        scores = {
            name: [score(hard_case(name, number, title)) for number in range(len(read(name)))]
            for name in names
        }
        losses = np.concatenate([plain[name] - scores[name] for name in names])
        row(title, [*(scores.get(name, "") for name in FRAME_SETS), losses])


if __name__ == "__main__":
    main()
