"""The image-and-text model is tiny and random here, so only the way through the page is tested."""

import shutil

from PIL import Image
from playwright.sync_api import expect

import hert
from hert.search.finding.words import photo_query, words_query
from tests.browser import LOW
from tests.search.page.conftest import served
from tests.search.page.user import User
from tests.search.small import SETTINGS
from tests.search.small_siglip import save_siglip


def test_the_page_finds_what_python_finds(open_page, shop, model, tmp_path):
    shutil.copytree(shop / "parts/brackets", tmp_path / "parts")
    save_siglip(tmp_path / "siglip")
    more = {"backbones": ["foundation", "geometry", "siglip"], "siglip": {"model": str(tmp_path / "siglip")}}
    with hert.build_index(
        tmp_path / "parts", tmp_path / "index", model=model, settings=SETTINGS | more
    ) as index:
        Image.fromarray(index.thumbnail("angle.stl")).save(photo := tmp_path / "photo.JPG")
        queries = words_query(index, "hex bolt"), photo_query(index, photo, photo.name)
        by_words, by_photo = ([hit.path for hit in index.search(query)] for query in queries)

    with served(tmp_path / "index") as server:
        user = User(page := open_page(server.address, LOW), keys=True)
        user.select("Search by", "D")
        user.type("Search", "hex bolt")
        expect(user.heading).to_have_text("Parts that look like “hex bolt”")
        expect(user.names).to_have_text(by_words)
        user.drop(photo)
        expect(user.heading).to_have_text("Parts that look like photo.JPG")
        page.reload()
        expect(user.names).to_have_text(by_photo)
        user.finds_no_barrier()
        page.go_back()
        expect(page.get_by_label("Search", exact=True)).to_have_value("hex bolt")
