import json
import shlex
import shutil

import numpy as np
import pytest
import torch
from PIL import Image

from hert import HertError, build_index, open_index
from hert.search.finding.words import has_words, photo_query, with_kinship, words_query
from tests.search.small import BOLT, GEAR, SETTINGS, hert
from tests.search.small_siglip import WORDS, save_siglip


@pytest.fixture(scope="module")
def siglip(tmp_path_factory):
    return save_siglip(folder := tmp_path_factory.mktemp("siglip")), folder


@pytest.fixture(scope="module")
def worded(library, siglip, tmp_path_factory):
    """The library, after the very command that an index without the backbone advises."""
    root = shutil.copytree(library, tmp_path_factory.mktemp("worded") / "my library")
    with open_index(root / "index") as plain:
        assert not has_words(plain)
    advice = hert("search", root / "index", "--words", "bolt", status=1).stderr.partition(
        "This adds it: hert "
    )[2]
    hert(*shlex.split(advice), "--set", f"siglip.model={siglip[1]}")
    with open_index(root / "index") as index:
        yield index


@pytest.mark.parametrize("level", [0, 0.79])  # of words, and of photos
def test_kinship_lifts_parts_that_are_like_the_best_match(level):
    cosines, embeddings = level + np.array([0.09, 0.1, 0.2, 0.0]), np.eye(3)[[0, 1, 0, 2]]
    scores = with_kinship(cosines, embeddings.__getitem__, np.arange(4))
    assert 1 >= scores[2] > scores[0] > scores[1] > scores[3]


@pytest.mark.slow
def test_words_are_read_as_transformers_reads_them(worded, siglip):
    tokens = [WORDS.index(word) for word in ["a", "photo", "of", "a", "hex", "bolt", ".", *["<pad>"] * 5]]
    theirs = siglip[0].text_model(torch.tensor([tokens])).pooler_output[0].detach().numpy()
    assert words_query(worded, " Hex\tBOLT ").features["siglip"] == pytest.approx(
        theirs / np.linalg.norm(theirs), abs=1e-5
    )
    for text, cause in [(" ", "some words"), ("bolt " * 20, "reads 12 at most"), ("\udce9", "plain text")]:
        with pytest.raises(HertError, match=cause):
            words_query(worded, text)


@pytest.mark.slow
def test_limits_only_filter_what_words_find(worded):
    every = worded.search_words("gear", 100)
    assert len(every) == len(worded) and {(hit.close, hit.relation) for hit in every} == {(None, None)}
    limited = worded.search_words("gear", 100, coarse="thin_wall")
    assert (
        [hit.path for hit in limited]
        == [hit.path for hit in every if hit.coarse.startswith("thin_wall")]
        != []
    )
    with pytest.raises(HertError, match="needs a query that has a size"):
        worded.search_words("gear", 3, size_within=5)


@pytest.mark.slow
def test_a_part_that_joins_later_is_found_by_words(worded, tmp_path, monkeypatch):
    monkeypatch.setattr("hert.search.indexing.fitting.TURNOVER", 1)
    root = shutil.copytree(worded.folder.parent, tmp_path / "later")
    shutil.copy(root / "parts" / GEAR, root / "parts/new.stl")
    with build_index(root / "parts", root / "index") as index:
        assert index.store.record.fitted < index.store.layout.rows
        new, old = (index.store.columns["siglip"][index.store.row(path)] for path in ("new.stl", GEAR))
        assert np.array_equal(new, old)
        assert "new.stl" in [hit.path for hit in index.search_words("gear", 100)]


@pytest.mark.slow
def test_meshes_photos_and_words_in_one_command(worded, tmp_path):
    Image.fromarray(worded.thumbnail(GEAR)).save(photo := tmp_path / "gear.JPG")
    (broken := tmp_path / "broken.png").write_text("no picture")
    files = [photo, broken, worded.meshes / BOLT]
    options = "--words", "hex bolt", "--json", "--picture", tmp_path / "found.png"
    lines = [
        json.loads(line)
        for line in hert("search", worded.folder, *files, *options, status=1).stdout.splitlines()
    ]
    assert [line["query"] for line in lines] == [*map(str, files), "hex bolt"]
    assert [hit["path"] for hit in lines[0]["results"]] == [h.path for h in worded.search_photo(photo, 10)]
    assert "not a picture" in lines[1]["error"] and lines[2]["results"][0]["copy"]
    assert Image.open(tmp_path / "found.png").height == 14 + 3 * 246


@pytest.mark.slow
def test_the_published_model_knows_a_gear_from_a_bolt(library, model, tmp_path):
    (tmp_path / "parts").mkdir()
    for name, path in {"a.stl": GEAR, "b.stl": BOLT}.items():
        shutil.copy(library / "parts" / path, tmp_path / "parts" / name)
    settings = {"foundation": SETTINGS["foundation"], "backbones": ["foundation", "geometry", "siglip"]}
    with build_index(tmp_path / "parts", tmp_path / "index", model=model, settings=settings) as index:
        for name, words in {"a.stl": "gear wheel", "b.stl": "hex bolt"}.items():
            Image.fromarray(index.thumbnail(name)).rotate(30, fillcolor=255).save(tmp_path / "photo.webp")
            for query in (words_query(index, words), photo_query(index, tmp_path / "photo.webp")):
                assert index.search(query, 1)[0].path == name
