"""A picture of a result over its scan."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from napari_trusseg import colours
from napari_trusseg.arrays import Mask
from napari_trusseg.errors import naming
from napari_trusseg.io.files import writing
from napari_trusseg.result import Result
from napari_trusseg.shapes.contour import Contour

_SHORTEST_SIDE = 512


def write_overlay(
    path: Path, result: Result, truth: Mask | None = None, overwrite: bool = True
) -> None:
    """Draw the outline, and with a `truth` also that and the initial contour.

    All but the field of view is blanked, because scanners burn names in around it.
    """
    scan = result.scan
    grey = np.zeros(scan.pixels.shape, np.uint8)
    if result.view:
        seen = Contour(result.view.fan).to_mask(grey.shape)
        values = scan.pixels[seen].astype(float)
        grey[seen] = np.interp(values, np.percentile(values, [0, 99.9]), [0, 255])
    zoom = scan.aspect * max(1, _SHORTEST_SIDE / (scan.aspect * grey.shape).max())
    height, width = np.rint(zoom * grey.shape).astype(int).tolist()
    picture = (
        Image.fromarray(grey).resize((width, height), Image.Resampling.BILINEAR).convert("RGB")
    )

    lines = [(result.outline.vertices, colours.CONTOUR)]
    if truth is not None:
        initial = [(vertices, colours.INITIAL) for vertices in result.history[:1]]
        lines = [(Contour.from_mask(truth).vertices, colours.TRUTH), *initial, *lines]
    for vertices, colour in lines:
        points = (np.vstack([vertices, vertices[:1]]) + 0.5) * zoom - 0.5
        ImageDraw.Draw(picture).line(points[:, ::-1].ravel().tolist(), colour, width=2)
    with naming(path), writing(path, overwrite) as draft:
        picture.save(draft)
