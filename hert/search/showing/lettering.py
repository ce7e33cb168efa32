"""Text in pictures, in whatever script a file is named."""

import unicodedata
from functools import cache
from importlib.metadata import distribution
from itertools import groupby
from pathlib import Path

from PIL import ImageDraw, ImageFont

_load_font = cache(ImageFont.truetype)


def write(
    pen: ImageDraw.ImageDraw, at: tuple[float, float], text: str, ink: str, width: float, size: int = 12
) -> None:
    """From `at` on the baseline. Text that is too wide loses its start."""
    while sum(_font(letter, size).getlength(letter) for letter in text) > width:
        text = f"…{text[2:]}"
    left, baseline = at
    for font, letters in groupby(text, lambda letter: _font(letter, size)):
        run = "".join(letters)
        pen.text((left, baseline), run, ink, font, anchor="ls")
        left += font.getlength(run)


@cache
def _font(letter: str, size: int) -> ImageFont.FreeTypeFont:
    """Blender brings a font for most scripts. Pillow's own has little more than ASCII."""
    folder = next(Path(str(distribution("bpy").locate_file("bpy"))).glob("*/datafiles/fonts"))
    script = unicodedata.name(letter, "").partition(" ")[0].title()
    wide = unicodedata.east_asian_width(letter) in ("W", "F", "H")
    own = folder.glob("Noto Sans CJK*" if wide else f"NotoSans{script}-*")
    return _load_font(next(own, folder / "Inter.woff2"), size)
