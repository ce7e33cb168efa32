"""Many files, wrong files, large parts and indexes, old browsers, and a server that changes or stops."""

import shutil

import trimesh
from PIL import Image
from playwright.sync_api import expect

import hert
from benchmarks.made_up import make_up
from tests.browser import LOW
from tests.search.page.conftest import PHONE, bracket, served
from tests.search.page.user import User, covered
from tests.search.small import truncated_stl

NO_WEBGL = """{
    const getContext = HTMLCanvasElement.prototype.getContext;
    HTMLCanvasElement.prototype.getContext = function (kind, ...rest) {
        return kind === "webgl2" ? null : getContext.call(this, kind, ...rest);
    };
}"""


def test_each_file_of_a_dropped_folder_is_looked_up(open_page, address, tmp_path):
    (tmp_path / "deeper").mkdir()
    bracket().export(tmp_path / "a.ply")
    bracket((9, 40, 20)).export(tmp_path / "deeper/b.ply")
    (tmp_path / "c.stl").write_bytes(truncated_stl())
    (tmp_path / "notes.txt").write_text("no mesh")
    (tmp_path / "._a.ply").write_text("a Mac leaves these")
    user = User(page := open_page(address, LOW))
    user.drop(tmp_path)
    expect(page.locator("#uploads a")).to_have_text(["a.plyIdentical", "b.plyClose", "c.stlFailed"])
    user.sees(page.get_by_text("Left out 1 file of another kind: notes.txt."))
    user.finds_no_barrier()

    user.press("Pin to compare: a.ply")
    user.press("b.ply Close")
    expect(page.locator("#names h3")).to_have_text(["Aa.ply", "Bb.ply"])
    expect(page.locator("#verdict")).to_contain_text("Different")
    page.reload()
    user.press("c.stl Failed")
    expect(user.heading).to_have_text("No search with c.stl")


def test_two_dropped_files_are_both_answered(open_page, address, tmp_path):
    bracket().export(mesh := tmp_path / "a.ply")
    Image.new("RGB", (64, 64), "red").save(picture := tmp_path / "picture.stl", "PNG")
    user = User(page := open_page(address, PHONE))
    user.drop(mesh, picture)
    expect(user.heading).to_have_text("a.ply")
    user.press("picture.stl Failed")
    expect(page.locator("#list [role=alert]")).to_contain_text("PNG")


def test_a_file_that_has_moved_can_be_read_in_another_unit(open_page, address, tmp_path):
    bracket().apply_scale(0.1).export(mine := tmp_path / "mine.ply")
    user = User(open_page(address, PHONE), keys=True)
    user.upload(mine)
    expect(user.card("angle.stl")).to_contain_text("Scaled copy")
    mine.unlink()
    user.select("Unit, if the file states none", "c")
    expect(user.card("angle.stl")).to_contain_text("Identical")
    user.has_focus()


def test_a_file_dropped_while_the_server_is_away_is_answered_when_it_is_back(open_page, address, tmp_path):
    bracket().export(mine := tmp_path / "mine.ply")
    user = User(page := open_page(address, PHONE))
    expect(user.heading).to_have_text("31 parts")
    page.context.set_offline(True)
    user.drop(mine)
    user.sees(page.locator("#offline p"))
    expect(user.heading).to_have_text("No search with mine.ply")
    page.context.set_offline(False)
    expect(user.card("angle.stl")).to_contain_text("Identical")
    expect(page.locator("#offline")).to_be_empty()


def test_a_part_unlike_all_others_is_told_so(open_page, address, tmp_path):
    trimesh.creation.cylinder(1, 300).export(rod := tmp_path / "rod.ply")
    user = User(page := open_page(f"{address}?coarse=brackets", PHONE))
    user.upload(rod)
    user.sees(page.get_by_text("Nothing within the limits is close."))
    expect(page.locator(".card .badge")).to_have_text(["Not close"] * 4)


def test_a_link_to_what_is_not_there_says_so(open_page, address):
    for query, message in {
        "like=gone.stl": "not in the index",
        "like=/upload/forgotten": "Drop it again",
        "min_size=9&max_size=2": "is above",
    }.items():
        expect(open_page(f"{address}?{query}").locator("#list [role=alert]")).to_contain_text(message)


def test_without_webgl_2_parts_are_still_compared(open_page, address):
    query = "pin=brackets/angle.stl&pick=brackets/angle_light.stl"
    user = User(page := open_page(f"{address}?{query}", LOW, script=NO_WEBGL))
    user.sees(page.get_by_text("this browser has no WebGL 2"))
    expect(page.locator("#verdict")).to_contain_text("Different")
    expect(page.get_by_role("row", name="1 Removed")).to_contain_text("18")
    expect(page.locator("#panes img").last).to_have_js_property("naturalWidth", 112)
    user.finds_no_barrier()


def test_a_live_index_a_large_part_and_a_server_that_stops(open_page, shop, tmp_path):
    root = shutil.copytree(shop, tmp_path / "shop")
    with served(root / "index") as server:
        user = User(page := open_page(server.address, LOW), keys=True)
        user.choose("angle.stl")
        (root / "parts/brackets/angle.stl").write_bytes((root / "parts/brackets/angle_left.stl").read_bytes())
        user.press("Download: angle.stl")
        expect(page.locator("#notice")).to_contain_text("No download: brackets/angle.stl")

        user.choose("copy.obj")
        trimesh.creation.icosphere(7).apply_scale((30, 20, 10)).export(root / "parts/egg.ply")
        hert.build_index(root / "parts", root / "index").close()
        expect(user.heading).to_have_text("32 parts")
        expect(user.card("copy.obj")).to_be_focused()

        user.choose("egg.ply")
        user.sees(page.get_by_text("Simplified for this view from 327,680 triangles."))
        assert covered(user.view()) > 0.05
    user.sees(page.locator("#offline").get_by_text("The server does not answer."))


def test_an_index_of_100_000_entries_is_paged_and_searched(open_page, shop, tmp_path):
    make_up(shop / "index", tmp_path / "index", 100_000)
    with served(tmp_path / "index") as server:
        user = User(page := open_page(server.address, LOW))
        expect(user.heading).to_have_text("100,000 parts")
        user.press("Next →")
        expect(user.names.first).to_have_text("part_0000060.stl")
        expect(page.get_by_text("Page 2 of 1,667")).to_be_visible()
        user.has_focus()
        user.type("Search", "0099999 part")
        user.choose("part_0099999.stl")
        user.press("Find similar: part_0099999.stl")
        expect(user.names).to_have_count(24)
        user.select("Class", "aisle_003")
        expect(page.locator(".card .place", has_text="aisle_003")).to_have_count(24)
