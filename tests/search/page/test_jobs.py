"""Each job from end to end: in a wide and a narrow window, with a mouse and with keys alone."""

import csv

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.search.page.conftest import USERS, bracket
from tests.search.page.user import coloured, covered
from tests.search.small import HOSTILE, truncated_stl

TIMES = "\N{MULTIPLICATION SIGN}"
SIZE = f"80 {TIMES} 40 {TIMES} 30 mm"


@pytest.mark.parametrize("user", USERS, indirect=True)
def test_find_a_part_and_take_it_away(user, shop, tmp_path):
    page = user.page
    expect(user.heading).to_have_text("31 parts")
    bracket().export(mine := tmp_path / "mine.ply")
    user.upload(mine)
    expect(user.heading).to_have_text("mine.ply")
    user.sees(user.names.first)
    expect(user.card("angle.stl")).to_contain_text(f"1.00Identicalbrackets{SIZE}material steel")
    expect(user.card("large.ply")).to_contain_text("Scaled copy")
    expect(user.card("angle_light.stl")).to_contain_text("<b>brass</b>")
    user.press(page.get_by_text("What the score means"))
    user.sees(page.get_by_text("how alike two shapes look"))
    user.finds_no_barrier()

    expect(user.names).to_have_count(24)
    user.press("Show more")
    expect(user.names).to_have_count(31)
    expect(page.locator(".card").nth(24)).to_be_focused()

    user.choose("angle.stl")
    expect(page.locator("#names h3")).to_have_text(["Amine.ply", "Bangle.stl"])
    expect(page.locator("#verdict")).to_contain_text("Identical")
    user.sees(user.control("Find similar: angle.stl"))
    user.press("Copy path: angle.stl")
    assert page.evaluate("navigator.clipboard.readText()") == str(shop / "parts/brackets/angle.stl")
    download = user.download("Download: angle.stl")
    assert download.suggested_filename == "angle.stl"
    assert download.path().read_bytes() == (shop / "parts/brackets/angle.stl").read_bytes()

    user.press("Find similar: angle.stl")
    expect(user.heading).to_have_text("angle.stl")
    expect(user.heading).to_be_focused()
    page.go_back()
    expect(user.heading).to_have_text("mine.ply")
    page.reload()
    expect(page.locator("#names h3")).to_have_text(["Amine.ply", "Bangle.stl"])
    expect(user.names).to_have_count(31)


def test_limits_narrow_each_list_and_stay_in_sight(user, tmp_path):
    page, uploads = user.page, []
    page.on("request", lambda request: request.method == "POST" and uploads.append(request.url))
    expect(user.names).to_have_count(31)
    user.select("Class", "brackets")
    expect(user.names).to_have_count(4)

    bracket().export(mine := tmp_path / "mine.ply")
    user.upload(mine)
    expect(user.heading).to_have_text("mine.ply")
    mine.unlink()
    expect(user.names).to_have_count(4)
    user.sees(user.control("Remove the limit Class brackets"))
    user.press("Remove the limit Class brackets")
    expect(user.names).to_have_count(24)
    user.has_focus()

    user.press("Limits")
    user.type("Longest side, from", "159,5")
    user.type("Shortest side, to", "60.5")
    user.type("Middle side, from", "79.5")
    user.type("Middle side, to", "80.5")
    expect(user.names).to_have_text(["large.ply"])
    user.select("Column", "material")
    user.type("Value", "steel")
    user.sees(user.control("Done"))
    user.finds_no_barrier()
    user.press("Done")
    user.press("Remove all limits")
    expect(user.names).to_have_count(24)
    assert len(uploads) == 1


def test_compare_two_parts_and_find_the_small_hole(user, open_page):
    page = user.page
    user.type("Search", "Angle BRACKETS")
    expect(user.names).to_have_count(4)
    user.choose("angle.stl")
    user.press("Pin to compare: angle.stl")
    user.back_to_list()
    user.choose("angle_drilled.stl")
    expect(page.locator("#verdict")).to_contain_text("Different 1 region")
    expect(page.get_by_role("row", name="1 Removed")).to_contain_text("mm")
    whole = user.view()
    user.sees(page.get_by_text("Removed in B"))
    user.finds_no_barrier()

    user.press(page.get_by_role("button", name="1 Removed"))
    orange, blue = coloured(user.view())
    assert blue == 0 and orange > 4 * coloured(whole)[0] > 0
    user.press(page.get_by_label("Colours"), "Space")
    assert coloured(user.view()) == (0, 0)

    linked = open_page(page.url)
    expect(linked.locator("#names h3")).to_have_text(["Aangle.stl", "Bangle_drilled.stl"])


def test_turn_and_zoom_a_part_whose_name_is_markup(user):
    page = user.page
    user.type("Search", "onerror")
    expect(user.names).to_have_text([HOSTILE])
    user.choose(HOSTILE)
    before = user.view()
    canvas = page.locator("#stage canvas")
    if user.keys:
        user.press(canvas, "ArrowLeft")
    else:
        canvas.drag_to(canvas, target_position={"x": 20, "y": 20})
    turned = user.view()
    if user.keys:
        page.keyboard.type("--")
    else:
        page.mouse.move(*(np.array([canvas.bounding_box()[axis] for axis in "xy"]) + 50))
        page.mouse.wheel(0, 900)
    smaller = user.view()
    assert (abs(before - turned).max(axis=2) > 12).mean() > 0.05
    assert 0 < covered(smaller) < 0.8 * covered(turned)
    assert user.download(f"Download: {HOSTILE}").suggested_filename.endswith(".stl")
    assert page.locator("img[src=x]").count() == 0


def test_review_and_export_duplicates(user):
    page = user.page
    user.press("Duplicates")
    expect(user.heading).to_have_text("1 group of duplicates")
    expect(user.names).to_have_text(["angle.stl", "copy.obj"])
    user.press(page.get_by_label("Also scaled"), "Space")
    user.press(page.get_by_label("Also mirrored"), "Space")
    expect(user.names).to_have_count(4)
    expect(user.card("angle_left.stl")).to_contain_text("Mirrored")
    user.finds_no_barrier()
    with user.download("Export CSV").path().open(encoding="utf-8-sig") as file:
        paths = {row["path"] for row in csv.DictReader(file)}
    assert paths == {"brackets/angle.stl", "brackets/angle_left.stl", "old/copy.obj", "old/large.ply"}

    user.choose("large.ply")
    expect(page.locator("#verdict")).to_contain_text("B is 2 times the size of A")
    assert coloured(user.view()) == (0, 0)
    user.back_to_list()
    user.has_focus()


def test_see_where_a_part_is_used(user):
    page = user.page
    user.choose("angle.stl")
    user.press("Where used: angle.stl")
    expect(user.card("rig.glb")).to_contain_text(f"3 {TIMES}")
    user.has_focus()
    user.choose("rig.glb")
    expect(page.get_by_role("row", name=f"Angle {SIZE} 3")).to_be_visible()
    user.view()
    user.finds_no_barrier()
    user.press("Bed")
    expect(page.locator("#names h3").last).to_contain_text("Bed")
    user.has_focus()


def test_a_broken_file_takes_the_place_of_the_old_results(user, tmp_path):
    page = user.page
    expect(user.names).to_have_count(31)
    user.names.last.scroll_into_view_if_needed()
    (broken := tmp_path / "<i>broken.stl").write_bytes(truncated_stl())
    user.drop(broken)
    user.sees(page.locator("#list [role=alert]"))
    expect(user.heading).to_have_text("No search with <i>broken.stl")
    expect(user.names).to_have_count(0)
    page.go_back()
    expect(user.names).to_have_count(31)
