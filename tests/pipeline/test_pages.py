"""A reader's jobs in the pages that Snakemake built from meshes, in Chromium."""

import json

import pytest
from playwright.sync_api import expect

from hert.pipeline.params import resolve
from hert.pipeline.plan import plan
from tests.browser import LOW, NARROW, tab_to
from tests.pipeline.workspaces import jobs_built
from tests.report.browsing import BADLY_PLACED, assert_sound_when_unfolded

REPORT = "results/parts/report.html"


@pytest.mark.parametrize("size", [LOW, NARROW], ids=["wide", "narrow"])
def test_a_reader_does_every_job_by_keyboard(built, open_page, size, tmp_path):
    def press(target, key="Enter"):
        tab_to(page, target)
        page.keyboard.press(key)

    scores = json.loads((built.path / "results/parts/metrics.json").read_text())["paper"]
    best = max(scores, key=lambda method: scores[method]["paper_map"])
    page = open_page((built.path / REPORT).as_uri(), size)

    verdict = page.locator(".verdicts li")
    expect(verdict).to_be_in_viewport(ratio=1)
    for words in (best, f"{scores[best]['paper_map']:.3f}", "One seed"):
        expect(verdict).to_contain_text(words)

    with page.expect_download() as started:
        press(page.get_by_role("link", name="Save SVG: paper features: ranking"))
    assert started.value.suggested_filename == "parts-paper-features-ranking.svg"
    started.value.save_as(tmp_path / "figure.svg")

    ranking = page.get_by_role("group", name="paper features: ranking")
    press(ranking, "ArrowRight")
    ranking.evaluate("table => table.scrollTo(table.scrollWidth, 0)")
    first_row = ranking.locator("tbody tr").first
    expect(first_row.locator("th")).to_have_text(best)
    for cell in (first_row.locator("th"), first_row.locator("td").last):
        expect(cell).to_be_in_viewport(ratio=0.9)

    interval = page.locator("td small").first
    expect(interval).to_be_hidden()
    press(page.get_by_label("Show the intervals and tests"), "Space")
    expect(interval).to_be_visible()
    press(page.locator("summary", has_text="Leave one out"))
    expect(page.get_by_role("group", name="leave one out").first).to_be_visible()

    examples = page.locator("#queries ~ details[open]").first
    expect(examples.locator("summary")).to_have_text(f"paper features: {best} the best")
    assert examples.locator("img").first.evaluate("picture => picture.naturalWidth") == 56

    press(page.get_by_role("link", name="Glossary", exact=True))
    expect(page.get_by_role("heading", name="Glossary")).to_be_in_viewport()
    headers = page.locator("[aria-label$=ranking] thead th, details:has(td small) thead th")
    explained = " ".join(page.locator(".terms dt").all_text_contents())
    assert [name for name in headers.all_text_contents() if name not in f"method {explained}"] == []

    for link, title in (
        ("Data set card", "parts: data set card"),
        ("All data sets", "All data sets"),
        ("Report of parts", "parts: retrieval report"),
    ):
        press(page.get_by_role("link", name=link))
        expect(page).to_have_title(title)
    page.go_back()
    expect(page).to_have_title("All data sets")

    page.goto((tmp_path / "figure.svg").as_uri())
    assert best in page.locator("text").all_text_contents() and page.evaluate(BADLY_PLACED) == []


@pytest.mark.parametrize("file", [REPORT, "results/parts/card.html", "tables/index.html"])
@pytest.mark.parametrize(("size", "dark"), [(LOW, False), (NARROW, True)], ids=["wide light", "narrow dark"])
def test_each_page_is_accessible_and_its_links_lead_somewhere(built, open_page, file, size, dark):
    page = open_page((built.path / file).as_uri(), size, dark)
    assert_sound_when_unfolded(page)
    ground = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (ground == "rgb(255, 255, 255)") != dark
    for link in page.locator("a:not([href^='data:'])").evaluate_all(
        "all => all.map(a => a.getAttribute('href'))"
    ):
        assert (
            page.locator(link).count() == 1
            if link[0] == "#"
            else (built.path / file).parent.joinpath(link).is_file()
        )


def test_another_data_set_changes_none_of_the_jobs_of_this_one():
    def jobs(*names):
        sets = resolve({"datasets": {name: {"path": name} for name in names}})
        return [job for job in plan(sets) if job.dataset == "parts"]

    assert jobs("parts") == jobs("other", "parts")


def test_a_tuning_reaches_the_report_without_a_new_fit(workspace):
    best = {"k": 3, "paper_map": 0.8125}
    (workspace.path / "tuned").mkdir()
    (workspace.path / "tuned/tuning.json").write_text(json.dumps({"tried": [best], "best": best}))
    workspace.set({"datasets": {"parts": {"tuning": {"hert": "tuned"}}}})
    assert jobs_built(workspace.run("snakemake", "--cores", "2")) == {"page parts", "tabulate"}
    report = (workspace.path / REPORT).read_text()
    assert "0.8125" in report and "scores are of the best setting" in report
