"""A comparison as one picture: both parts from two sides, with what differs in colour and ringed."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from hert.matching import Comparison
from hert.matching.drawing import COLOURS, Camera, cameras, draw
from hert.matching.regions import KINDS, Marked, Region
from hert.search.showing.copy_listing import REGIONS_LISTED, headline
from hert.search.showing.lettering import write
from hert.search.showing.listing import printable
from hert.search.showing.pictures import INK, MUTED
from hert.storage.atomic import atomic

PANEL, TOP, MARGIN, FINER = 520, 96, 20, 2  # pixels; a panel is drawn so much finer, and then reduced
LEAST_RING, MOST_RING = 14, PANEL / 6  # a larger region is seen without one
INKS = {kind: tuple(COLOURS[mark].tolist()) for mark, kind in KINDS.items()}


def write_comparison(path: Path, comparison: Comparison, a: str, b: str) -> None:
    picture = Image.new("RGB", (2 * PANEL, TOP + 2 * PANEL), "white")
    pen = ImageDraw.Draw(picture)
    write(pen, (MARGIN, 32), headline(comparison), INK, 2 * PANEL, 20)
    for number, (kind, ink) in enumerate(INKS.items() if comparison.regions else ()):
        left = MARGIN + 190 * number
        pen.rectangle((left, 47, left + 12, 59), ink)
        write(pen, (left + 18, 58), f"material {kind} in B", MUTED, PANEL, 14)
    for column, name in enumerate((f"A: {a}", f"B: {b}")):
        write(pen, (MARGIN + column * PANEL, 88), printable(name), INK, PANEL - 2 * MARGIN, 16)
    for row, camera in enumerate(cameras(comparison.surfaces)):
        for column, surface in enumerate(comparison.surfaces):
            panel = _panel(surface, comparison.regions[:REGIONS_LISTED], camera)
            picture.paste(panel, (column * PANEL, TOP + row * PANEL))
    with atomic(path) as partial:
        picture.save(partial, "PNG")


def _panel(surface: Marked, regions: list[Region], camera: Camera) -> Image.Image:
    panel = Image.fromarray(draw(surface, camera, FINER * PANEL))
    pen, rings = ImageDraw.Draw(panel), np.empty((0, 3))
    for number, region in enumerate(regions, 1):
        x, y, _ = camera.project(np.array(region.centre), FINER * PANEL)
        radius = max(0.6 * np.linalg.norm(region.size) / camera.width * PANEL, LEAST_RING)
        is_free = (np.hypot(*(rings[:, :2] - [x, y]).T) > FINER * np.maximum(rings[:, 2], radius)).all()
        if radius <= MOST_RING and is_free:
            rings = np.vstack([rings, [x, y, radius]])
            pen.circle((x, y), FINER * radius, outline=INKS[region.kind], width=2 * FINER)
            corner = x + 0.8 * FINER * radius, y - 0.8 * FINER * radius
            write(pen, corner, str(number), INK, PANEL, 15 * FINER)
    return panel.reduce(FINER)
