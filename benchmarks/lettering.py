"""How much of a name that is burned in over tissue is blanked, and how much tissue with no name.

Usage: TRUSSEG_DATA=... python benchmarks/lettering.py
"""

import io

import numpy as np
import real_sets
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont

import napari_trusseg as ts
from napari_trusseg.exporting.lettering import find_lettering
from napari_trusseg.numerics.arrays import Array

SETS = ("sidefire-2d", "endfire-2d", "sagittal-2d", "micro-2d", "micro-unlabelled")
NAMES = ("PHANTOM^ONE  ID 4711  01.01.1950", "Phäntom, Test-Zwei", "Test J", "TEST 0012345")
FONTS = ("DejaVu Sans", "DejaVu Sans Mono:bold", "DejaVu Serif")
INKS = {"white": 255, "yellow": 226, "grey": 180, "green": 150, "red": 76, "black": 0}
TRIALS, SCREEN_WIDTH, MOST_FRAMES = 160, 640, 60
VISIBLE = 50  # grey levels between ink and tissue, under which a pixel of text does not count


def blanked_share(frame: Array, ink: int, rng: np.random.Generator) -> float | None:
    """Burn a name into a frame, and return how much of it is found, or None if it hardly shows."""
    size = SCREEN_WIDTH, SCREEN_WIDTH * frame.shape[0] // frame.shape[1]
    screen = Image.fromarray(frame).resize(size, Image.Resampling.BICUBIC)
    tissue = np.array(screen, int)
    text = Image.new("L", size)
    font = ImageFont.truetype(findfont(str(rng.choice(FONTS))), int(rng.integers(11, 28)))
    place = rng.integers(20, 250), rng.integers(size[1] // 5, size[1] * 4 // 5)
    ImageDraw.Draw(text).text(place, str(rng.choice(NAMES)), 255, font)
    screen.paste(ink, mask=text)
    if rng.random() < 1 / 3:
        screen.save(packed := io.BytesIO(), "JPEG", quality=80)
        screen = Image.open(packed)

    strokes = np.asarray(text) > 127
    visible = strokes & (np.abs(tissue - ink) > VISIBLE)
    if visible.sum() < strokes.sum() / 2:
        return None
    return float(find_lettering(np.asarray(screen))[visible].mean())


def main() -> None:
    """Print the share of names that are wholly blanked, and of frames that lose any tissue."""
    data = real_sets.folder()
    rng = np.random.default_rng(1)
    frames = []
    for name in SETS:
        files = [
            file for file in sorted((data / name).rglob("*.png")) if "labels" not in file.parts
        ]
        frames += [ts.read_scan(file).pixels for file in files[:MOST_FRAMES]]
    mistaken = sum(find_lettering(frame).any() for frame in frames)
    print(f"Frames with no text in which some was found: {mistaken} of {len(frames)}")
    for colour, ink in INKS.items():
        chosen = (frames[number] for number in rng.integers(len(frames), size=TRIALS))
        shares = [blanked_share(frame, ink, rng) for frame in chosen]
        shown = [share for share in shares if share is not None]
        print(f"Wholly blanked, {colour}: {sum(share > 0.98 for share in shown)} of {len(shown)}")


if __name__ == "__main__":
    main()
