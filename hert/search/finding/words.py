"""Words and photos as queries. They are compared with the parts' features from the backbone `siglip`."""

import os
import shlex
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from hert.backbones.hub import require_weights
from hert.backbones.settings import BackboneSettings, SiglipSettings
from hert.errors import HertError
from hert.methods.plus.formulas import unit
from hert.search.finding.vectors import BLOCK, SCALE, best
from hert.search.parts import Query
from hert.search.shapes import Shape

if TYPE_CHECKING:
    from hert.search.finding.photos import Photo
    from hert.search.index import Index

BACKBONE = "siglip"
LONGEST_TEXT = 1000  # characters
SEEDS = 50  # the best matches, of which the first few have nearly all the say
SHARPNESS = 4  # a seed's say falls by e with each quarter of a standard deviation below the best
KINSHIP = 3  # standard deviations that a part gains if it is just like the seeds

_loading = threading.Lock()


def has_words(index: "Index") -> bool:
    """Whether it can be searched by words and photos."""
    return BACKBONE in index.store.columns


def words_query(index: "Index", text: str) -> Query:
    _require_words(index)
    if not 0 < len(words := " ".join(text.split())) <= LONGEST_TEXT or not words.isprintable():
        raise HertError(f"give some words to search for, as plain text of up to {LONGEST_TEXT:,} characters")
    return _query(text, _loaded(index, text_reader)(words), None)


def photo_query(index: "Index", photo: "Photo", name: str = "the photo") -> Query:
    """Of a file's path, or of an open binary file."""
    from hert.search.finding.photos import read_photo

    _require_words(index)
    view, is_path = read_photo(photo), isinstance(photo, str | os.PathLike)
    return _query(str(photo) if is_path else name, _loaded(index, photo_reader)(view), view)


def described(index: "Index", query: Query, allowed: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Allowed rows that match the query well, and their scores."""
    _require_words(index)
    model, codes, vector = index.model, index.store.columns[BACKBONE], query.features[BACKBONE] / SCALE
    blocks = (
        codes[start : start + BLOCK].astype(np.float32) @ vector for start in range(0, len(codes), BLOCK)
    )
    rows = np.flatnonzero(model.ranked)
    cosines, places = np.concatenate(list(blocks))[rows], np.flatnonzero(allowed[rows])
    places = places[best(cosines[places], model.compared(k))]
    return rows[places], with_kinship(cosines, lambda at: model.embedding[rows[at]], places)


def with_kinship(
    cosines: np.ndarray, embeddings: Callable[[np.ndarray], np.ndarray], places: np.ndarray
) -> np.ndarray:
    """At these places, a weighted mean of the cosine with the query and of that with its best matches.

    Words pick out a few clear cases of a kind, and the index's unit `embeddings` know the rest of it.
    """
    seeds, spread = best(cosines, SEEDS), cosines.std() + 1e-9
    typical = unit(np.exp(SHARPNESS * (cosines[seeds] - cosines.max()) / spread) @ embeddings(seeds))
    weight = KINSHIP * spread
    return (cosines[places] + weight * (embeddings(places) @ typical)) / (1 + weight)


@lru_cache(1)  # the models outlive an index's updates
def text_reader(settings: SiglipSettings, weights: str) -> Callable[[str], np.ndarray]:
    from hert.backbones.foundation.siglip_text import SiglipText

    require_weights(BACKBONE, settings.model, weights)
    return SiglipText(settings.model)


@lru_cache(1)
def photo_reader(settings: SiglipSettings, weights: str) -> Callable[[np.ndarray], np.ndarray]:
    from hert.backbones.frozen import load_frozen

    embed = load_frozen(BACKBONE, BackboneSettings(siglip=replace(settings, views=1)), weights, gpu=False)
    return lambda view: embed(view[None])


def _require_words(index: "Index") -> None:
    if not has_words(index):
        backbones = ",".join(dict.fromkeys([*index.settings.backbones, BACKBONE]))
        command = shlex.join(["hert", "index", str(index.meshes or "FOLDER"), "--out", str(index.folder)])
        raise HertError(
            f"words and photos need an index with the backbone {BACKBONE} (a download of 1.5 GB). "
            f"This adds it: {command} --set backbones={backbones}"
        )


def _loaded(index: "Index", reader: Callable) -> Callable:
    with _loading:
        return reader(index.settings.siglip, index.spec.networks[BACKBONE].weights)


def _query(name: str, vector: np.ndarray, picture: np.ndarray | None) -> Query:
    shape = Shape(features={BACKBONE: unit(vector)}, thumbnail=picture, extents=np.full(3, np.nan))
    return Query(name, shape, is_mesh=False)
