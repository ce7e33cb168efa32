import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageDraw

from hert.search.finding.photos import LARGEST_PHOTO, BadPhoto, read_photo


def drawing():
    """An L in two greys, which no turn or flip leaves as it is."""
    image = Image.new("L", (320, 240), 255)
    ImageDraw.Draw(image).rectangle((32, 32, 95, 207), 60)
    ImageDraw.Draw(image).rectangle((96, 160, 287, 207), 140)
    return image


def saved(image, format="PNG", **options):
    image.save(file := io.BytesIO(), format, **options)
    return file


def cut_out():
    """Black where it is transparent, as many programs save it."""
    solid = drawing().point(lambda level: 255 * (level < 255))
    return Image.merge("LA", [Image.composite(drawing(), Image.new("L", solid.size), solid), solid])


def turned():
    (exif := Image.Exif())[0x0112] = 6
    return saved(drawing().transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif)


def with_margins():
    (screen := Image.new("L", (900, 700), 255)).paste(drawing(), (500, 40))
    return saved(screen)


FORMS = {
    "JPEG": lambda: saved(drawing().convert("RGB"), "JPEG", progressive=True),
    "WebP": lambda: saved(cut_out().convert("RGBA"), "WEBP", lossless=True, exact=True),
    "CMYK": lambda: saved(drawing().convert("CMYK"), "JPEG"),
    "EXIF": turned,
    "alpha": lambda: saved(cut_out()),
    "palette": lambda: saved(cut_out().getchannel(0).convert("P"), transparency=0),
    "16 bits": lambda: saved(Image.fromarray(np.array(drawing(), np.uint16) * 257)),
    "large": lambda: saved(drawing().resize((4000, 3000), Image.Resampling.NEAREST), "JPEG"),
    "margins": with_margins,
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_view(form):
    plain = read_photo(saved(drawing()))
    assert plain.shape == (224, 224) and {60, 140, 255} <= set(plain.flat)
    assert np.abs(read_photo(FORMS[form]()).astype(int) - plain).mean() < 2


def claiming(side):
    """A small PNG whose header states another size."""
    file = saved(drawing()).getvalue()
    header = b"IHDR" + struct.pack(">II", side, side) + file[24:29]
    return file[:12] + header + struct.pack(">I", zlib.crc32(header)) + file[33:]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a picture"),
        (b"\0\0\0\x18ftypheic" + bytes(64), "save it as JPEG"),
        (saved(drawing(), "JPEG").getvalue()[:600], "damaged"),
        (saved(Image.new("RGB", (9, 9))).getvalue(), "blank"),
        *((claiming(side), "65 million pixels") for side in (9_000, 11_000, 60_000)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.filterwarnings("error")
def test_a_bad_picture_is_refused_with_its_cause(content, cause):
    with pytest.raises(BadPhoto, match=cause):
        read_photo(io.BytesIO(content))


def test_a_file_that_is_missing_or_huge(tmp_path):
    with pytest.raises(BadPhoto, match="No such file"):
        read_photo(tmp_path / "photo.jpg")
    with (tmp_path / "photo.jpg").open("wb") as file:
        file.truncate(LARGEST_PHOTO + 1)
    with pytest.raises(BadPhoto, match="over 100 MB"):
        read_photo(tmp_path / "photo.jpg")
