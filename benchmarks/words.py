"""Search by words and photos: its times, and the table of docs/queries.md with a column for each data set.

python -m benchmarks.words data/so-psb ...
"""

import io
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter, ImageOps

import hert
from benchmarks.closeness import fitted
from benchmarks.made_up import make_up
from benchmarks.measure import Row, seconds
from benchmarks.release import TODAY
from hert.backbones.hub import hash_weights
from hert.backbones.settings import SiglipSettings
from hert.datasets.fetch import fetch
from hert.datasets.settings import CatalogSettings
from hert.methods.plus.formulas import unit
from hert.search.finding.photos import read_photo
from hert.search.finding.words import (
    BACKBONE,
    photo_query,
    photo_reader,
    text_reader,
    with_kinship,
    words_query,
)
from hert.storage.built import BuiltSet
from hert.storage.features import FeatureTable, read_features

PHOTOS = 100
UNSEEN_VIEW = 5  # SigLIP's features are of the views 1 and 10


def rows(sizes: tuple[int, ...] = (1_000, 20_000)) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        parts, real, out, photo = (Path(folder, name) for name in ("parts", "real", "out", "photo.jpg"))
        fetch("demo", parts, CatalogSettings(demo_parts=21))
        with hert.build_index(
            parts, real, settings={"backbones": ["foundation", "geometry", BACKBONE]}
        ) as index:
            mock = mock_photo(index.thumbnail(index.paths[0]), np.random.default_rng(0))
        Image.open(mock).resize((4000, 3000)).save(photo)
        for entries in sizes:
            make_up(real, out, entries)
            size = f"{entries:,} made-up entries"
            with hert.open_index(out) as index:
                by_words = seconds(lambda: index.search(words_query(index, "hex bolt")))
                by_photo = seconds(lambda: index.search(photo_query(index, photo)))
            yield Row("a warm search by words", size, by_words)
            yield Row("a warm search by a photo of 12 megapixels", size, by_photo)
        cold = seconds(lambda: TODAY.run("search", out, "--words", "hex bolt"), 1)
        yield Row("`hert search --words`, from start to end", size, cold)


def long_rows() -> Iterator[Row]:
    return rows((200_000,))


def mock_photo(view: np.ndarray, random: np.random.Generator) -> io.BytesIO:
    """A view that is tilted, tinted, off centre on a mottled ground, blurred, and saved as a poor JPEG."""
    ground = Image.fromarray(random.integers(90, 230, (9, 12, 3), np.uint8)).resize((480, 360))
    part = (
        Image.fromarray(view).resize((280, 280)).rotate(random.uniform(-25, 25), fillcolor=255, expand=True)
    )
    tinted = ImageOps.colorize(part, "black", tuple(random.integers(120, 255, 3).tolist()))
    ground.paste(tinted, (int(random.integers(20, 100)), 0), part.point(lambda level: 255 * (level < 245)))
    ground.filter(ImageFilter.GaussianBlur(1)).save(saved := io.BytesIO(), "JPEG", quality=50)
    return saved


def measures(scores: np.ndarray, relevant: np.ndarray) -> str:
    """Mean average precision / the first is right / one of the first ten is."""
    right = np.take_along_axis(relevant, np.argsort(-scores, axis=1), axis=1)
    precision = right.cumsum(axis=1) / np.arange(1, right.shape[1] + 1)
    average = (precision * right).sum(axis=1) / right.sum(axis=1)
    return " / ".join(f"{each.mean():.2f}" for each in (average, right[:, 0], right[:, :10].any(axis=1)))


def column(table: FeatureTable, views: Callable[[str], np.ndarray]) -> Iterator[tuple[str, str]]:
    model = SiglipSettings(), hash_weights(SiglipSettings.model)
    random, everything = np.random.default_rng(0), np.arange(len(table.id))
    parts, embeddings = unit(table.features[BACKBONE]), unit(fitted(table.features).embedding)

    def scored(cosines: np.ndarray) -> np.ndarray:
        return np.stack([with_kinship(row, embeddings.__getitem__, everything) for row in cosines])

    names, read = np.unique(table.fine), text_reader(*model)
    cosines = unit(np.stack([read(re.sub("_+", " ", name)) for name in names])) @ parts.T
    yield "class names", measures(scored(cosines), names[:, None] == table.fine)
    yield "the same, by SigLIP alone", measures(cosines, names[:, None] == table.fine)

    drawn, see = random.permutation(everything)[:PHOTOS], photo_reader(*model)
    photos = (read_photo(mock_photo(views(table.id[row])[UNSEEN_VIEW], random)) for row in drawn)
    cosines = unit(np.stack([see(photo) for photo in photos])) @ parts.T
    yield "mock photos: the part's class", measures(scored(cosines), table.fine[drawn, None] == table.fine)
    yield "mock photos: the part itself", measures(scored(cosines), drawn[:, None] == everything)


def built_column(folder: Path) -> dict[str, str]:
    with BuiltSet(folder).shapes() as shapes:
        return dict(
            column(read_features(folder / "features/foundation.h5"), lambda id: shapes.row("views", id))
        )


if __name__ == "__main__":
    columns = [built_column(Path(folder)) for folder in sys.argv[1:]]
    print("| queries |", " | ".join(sys.argv[1:]), "|\n|" + "---|" * (1 + len(columns)))
    for name in columns[0]:
        print(f"| {name} |", " | ".join(cells[name] for cells in columns), "|")
