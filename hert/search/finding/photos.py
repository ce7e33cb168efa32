"""A photo, a screenshot or a drawing -> a grey square like the views of a part."""

import os
import warnings
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from hert.errors import HertError

FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF")
# HEIC and AVIF are named too, so that they are refused as photos and not as meshes.
PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif", ".heic", ".avif")
LARGEST_PHOTO = 100_000_000  # bytes
MOST_PIXELS = 65_000_000
WORKING_SIZE = 1024  # enough to leave a view's worth of pixels once the margins are cut
PLAIN = 8  # grey levels within which a margin counts as one colour
SIZE, BORDER, WHITE = 224, 8, 255

Photo = str | os.PathLike | BinaryIO


class BadPhoto(HertError):
    pass


def is_photo(name: str) -> bool:
    return name.lower().endswith(PHOTO_SUFFIXES)


def read_photo(photo: Photo) -> np.ndarray:
    """SIZE x SIZE uint8. Colour is dropped, since the parts have none."""
    too_large = BadPhoto(f"the picture has over {MOST_PIXELS // 10**6} million pixels: save it smaller")
    try:
        if isinstance(photo, str | os.PathLike) and Path(photo).stat().st_size > LARGEST_PHOTO:
            raise BadPhoto(f"the picture has over {LARGEST_PHOTO // 10**6} MB: save it smaller")
        with warnings.catch_warnings(action="ignore"), Image.open(photo, formats=FORMATS) as image:
            if image.width * image.height > MOST_PIXELS:
                raise too_large
            image.draft(None, (WORKING_SIZE, WORKING_SIZE))  # JPEG decodes several times faster so
            return _framed(_grey(ImageOps.exif_transpose(image)))
    except Image.DecompressionBombError as error:
        raise too_large from error
    except UnidentifiedImageError as error:
        raise BadPhoto("not a picture that hert reads: save it as JPEG, PNG or WebP") from error
    except (OSError, SyntaxError, ValueError) as error:  # Pillow raises all three for damaged files
        raise BadPhoto(getattr(error, "strerror", None) or f"the picture is damaged: {error}") from error


def _grey(image: Image.Image) -> Image.Image:
    """With white behind what is transparent."""
    if image.mode.startswith("I;16"):  # `convert` would clip these levels, not scale them
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.mode in ("I", "F"):
        raise BadPhoto("the picture has 32 bits a pixel of grey: save it with 8 or 16")
    if not image.has_transparency_data:
        return image.convert("L")
    grey, both = Image.new("L", image.size, WHITE), image.convert("RGBA")
    grey.paste(both, mask=both)
    return grey


def _framed(image: Image.Image) -> np.ndarray:
    """Plain margins, as in a screenshot, are cut off, since a view is filled by its part."""
    image.thumbnail((WORKING_SIZE, WORKING_SIZE))
    corner = int(np.asarray(image)[0, 0])
    if not (box := image.point(lambda level: abs(level - corner) > PLAIN).getbbox()):
        raise BadPhoto("the picture is blank")
    image, square = image.crop(box), Image.new("L", (SIZE, SIZE), WHITE)
    width, height = (max(1, round(side * (SIZE - 2 * BORDER) / max(image.size))) for side in image.size)
    square.paste(image.resize((width, height)), ((SIZE - width) // 2, (SIZE - height) // 2))
    return np.array(square)
