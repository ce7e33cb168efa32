"""Awkward reports in Chromium. tests/pipeline/test_pages.py does a reader's jobs on one of real meshes."""

import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from hert.evaluation.comparison import read_comparisons
from hert.report import charts
from hert.report.card import write_card
from hert.report.looks import method_looks
from hert.storage.entries import SPLITS, Entry
from tests.browser import NARROW
from tests.report.browsing import BADLY_PLACED, assert_sound_when_unfolded
from tests.report.small import ODD_NAMES


@pytest.mark.parametrize("file", ["report.html", "index.html"])
def test_awkward_names_break_nothing(open_page, results, file):
    assert_sound_when_unfolded(open_page((results / file).as_uri(), NARROW, dark=True))


def test_long_names_of_rejected_files_do_not_widen_the_card(open_page, tmp_path):
    entries = [Entry("x" * 200 + role, "c" * 200, ODD_NAMES[0], role) for role in SPLITS]
    files = {"folder/" + "y" * 300: "z" * 500}
    write_card("set", entries, np.zeros(3), None, "given", [], files, files, tmp_path / "card.html")
    assert_sound_when_unfolded(open_page((tmp_path / "card.html").as_uri(), NARROW))


def test_thirty_methods_with_long_names_fit_their_figures(open_page, results):
    sample = read_comparisons(results / "scores.h5")[0]
    hert = sample.results["hert"]
    labels = [
        *ODD_NAMES,
        "我们的方法" * 6,
        "OURS WITH MORE WEIGHTS",
        "a_very_long_name" * 4,
        *map(str, range(23)),
    ]
    many = {label: replace(hert, info=replace(hert.info, label=label)) for label in labels}
    given = (replace(sample, results=many), labels, method_looks(labels))
    figures = [
        charts.ranking_chart(*given),
        *charts.precision_charts(*given),
        *charts.precision_panels(*given),
    ]
    page = open_page("about:blank", NARROW)
    page.set_content("".join(figure.inline() for figure in figures))
    assert page.evaluate(BADLY_PLACED) == []


def test_a_report_that_was_sent_on_alone_says_that_the_other_pages_are_missing(open_page, results, tmp_path):
    report = (tmp_path / "report.html").as_uri()
    shutil.copy(results / "report.html", tmp_path)
    page = open_page(report)
    page.get_by_role("link", name="Data set card").click()
    expect(page.get_by_role("status")).to_contain_text("card.html is not there")
    assert page.url == report


def test_a_figure_prints_to_a_pdf_of_one_page_and_column_width(open_page, results, tmp_path):
    page = open_page((results / "report.html").as_uri())
    with page.expect_download() as started:
        page.get_by_role("link", name="Save SVG: paper features: ablations").click()
    started.value.save_as(tmp_path / "figure.svg")
    page.goto((tmp_path / "figure.svg").as_uri())
    pdf = page.pdf(prefer_css_page_size=True)
    (width,) = re.findall(rb"/MediaBox \[0 0 ([\d.]+)", pdf)
    assert float(width) == pytest.approx(85 / 25.4 * 72, abs=1) and b"/Image\n" not in pdf
