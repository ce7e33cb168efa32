"""Thumbnails as PNG, and search results as one picture."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from hert.search.index import Index
from hert.search.parts import Hit, Query, format_size
from hert.search.showing.lettering import write
from hert.search.showing.listing import printable
from hert.storage.atomic import atomic

TILE, CAPTION, GAP, COLUMNS = 176, 56, 14, 10
MOST_TILES = 1000
INK, MUTED, LINE, ACCENT, GOOD = "#1c2430", "#5d6878", "#dfe3ea", "#1f5fbf", "#17794a"


def png(thumbnail: np.ndarray) -> bytes:
    encoded = io.BytesIO()
    Image.fromarray(thumbnail).save(encoded, "PNG")
    return encoded.getvalue()


def write_picture(path: Path, index: Index, searches: Sequence[tuple[Query, list[Hit]]]) -> None:
    """Each query at the left of its results."""
    tiles, row = {}, 0
    for query, hits in searches:
        tiles[row, 0] = _tile(query.shape.thumbnail, query.name, query.size, "query", ACCENT)
        for rank, hit in enumerate(hits):
            score = f"score {hit.score:.3f}" + ", not close" * (hit.close is False)
            note, colour = (hit.relation, GOOD) if hit.relation else (score, MUTED)
            place = row + rank // COLUMNS, 1 + rank % COLUMNS
            tiles[place] = _tile(index.thumbnail(hit.path, hit.body), hit.path, hit.size, note, colour)
        row = 1 + max(tiles)[0]
    across, down = TILE + GAP, TILE + CAPTION + GAP
    columns = 1 + max(column for _, column in tiles)
    picture = Image.new("RGB", (2 * GAP + columns * across, GAP + row * down), "white")
    for (row, column), tile in tiles.items():
        picture.paste(tile, (GAP + column * across + (GAP if column else 0), GAP + row * down))
    with atomic(path) as partial:
        picture.save(partial, "PNG", optimize=True)


def _tile(
    view: np.ndarray | None, name: str, size: tuple[float, ...] | None, note: str, colour: str
) -> Image.Image:
    tile = Image.new("RGB", (TILE, TILE + CAPTION), "white")
    inner = TILE - 16
    if view is not None:  # words have no picture
        tile.paste(Image.fromarray(view).resize((inner, inner), Image.Resampling.LANCZOS), (8, 8))
    draw = ImageDraw.Draw(tile)
    draw.rounded_rectangle(
        (0, 0, TILE - 1, TILE - 1), 8, outline=LINE if colour == MUTED else colour, width=2
    )
    lines = (printable(Path(name).name), INK), (format_size(size), MUTED), (note, colour)
    for number, (text, ink) in enumerate(lines):
        write(draw, (2, TILE + 17 + 16 * number), text, ink, TILE - 4)
    return tile
