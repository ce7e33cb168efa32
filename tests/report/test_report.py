import csv
import json
import re
from dataclasses import replace

import numpy as np
import pytest
from markdown_it import MarkdownIt

from hert.evaluation.comparison import read_comparisons
from hert.evaluation.fits import Fits
from hert.evaluation.names import AT_HEADLINE
from hert.evaluation.scoring import score
from hert.evaluation.settings import BenchmarkSettings
from hert.report import layout, markup
from hert.report.examples import best_and_worst
from hert.report.findings import findings
from hert.report.summary import summary
from hert.storage.features import FeatureTable
from hert.storage.sheets import read_sheet
from tests.report.small import BENCHMARK, METHODS, MISSING, ODD_NAMES, TABLE, Page, build


def test_metrics_and_curves_are_means_over_seeds(results):
    metrics = json.loads((results / "metrics.json").read_text())["paper"]
    assert list(metrics) == METHODS
    seeds = [score(embedding, TABLE) for embedding in Fits([results / "hert.h5"]).embeddings("hert")]
    assert seeds[0].means() != seeds[1].means()
    assert metrics["hert"]["map"] == pytest.approx(np.mean([seed.means()["map"] for seed in seeds]))
    curve = [
        float(row["precision"]) for row in read_sheet(results / "pr.csv") if row["curve"] == "paper/hert"
    ]
    assert curve == pytest.approx(np.mean([seed.curve for seed in seeds], axis=(0, 1)), abs=1e-6)


def test_every_protocol_has_the_controls_and_says_what_each_method_saw(results):
    rows = [
        row
        for row in read_sheet(results / "tables.csv")
        if row["dataset"] == "one" and row["metric"] == "map"
    ]
    for protocol, saw, queries in (
        ("standard", "yes", "8"),
        ("held_out", "targets", "8"),
        ("leave_one_out", "yes", "24"),
    ):
        table = {row["method"]: row for row in rows if row["protocol"] == protocol}
        assert list(table) == METHODS
        facts = ("saw_retrieval_set", "coarse_labels", "seeds", "queries")
        assert [table["hert"][fact] for fact in facts] == [saw, "yes", "2", queries]
        assert [table["cosine"][fact] for fact in facts] == ["no", "no", "1", queries]
        assert all(float(row["low"]) <= float(row["mean"]) <= float(row["high"]) for row in table.values())


def test_the_page_stands_alone_and_keeps_names_as_text(results):
    page = Page((results / "report.html").read_text())
    tags = [tag for tag, _ in page.tags]
    assert not {"i", "link"} & set(tags) and tags.count("script") == 1
    assert ODD_NAMES[0] not in (results / "report.html").read_text()
    assert {*ODD_NAMES, "<i>.stl", f"Coarse labels: {ODD_NAMES[0]}"} <= set(page.texts)
    images = [attrs["src"] for _, attrs in page.tags if "src" in attrs]
    assert len(images) >= 6 * 9 and all(source.startswith("data:image/") for source in images)
    anchors = {f"#{attrs['id']}" for _, attrs in page.tags if "id" in attrs}
    links = {attrs["href"] for _, attrs in page.tags if "href" in attrs and "download" not in attrs}
    assert links - anchors == {"card.html", "../../tables/index.html"}
    charts = {attrs["aria-label"] for _, attrs in page.tags if "aria-label" in attrs}
    assert {f"paper features: {what}" for what in ("ranking", "ablations", "hert, t-SNE")} <= charts
    assert any(re.fullmatch("paper features: hert, (?!t-SNE).*", title) for title in charts)


def test_names_stay_text_in_markdown_csv_and_latex(results):
    rendered = Page(MarkdownIt("commonmark").enable("table").render((results / "tables.md").read_text()))
    assert set(ODD_NAMES) <= set(rendered.texts)

    with (results / "tables.csv").open(newline="") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert {"'=1+1", "'=two", "<b>&_%"} <= cells and not any(cell.startswith("=") for cell in cells)

    first_cells = re.findall(r"^(.*?) & ", (results / "tables.tex").read_text(), re.MULTILINE)
    assert {
        r"\textless{}b\textgreater{}\&\_\%",
        r'"\textgreater{}\textless{}i\textgreater{}\textbar{}{*}x{*}\$'
        r"\textasciicircum{}\textasciitilde{}\textbackslash{}",
        r"{[}a](b) `\#\{-{}-\}` \_\_c\_\_",
    } <= set(first_cells)


def test_a_long_latex_table_is_split_and_loses_no_row():
    text = markup.latex(layout.Table("t", "", ["class"], [[layout.Cell(f"c{row}")] for row in range(70)], 1))
    assert text.count(r"\begin{table}") == 2
    assert re.findall(r"^c(\d+)", text, re.MULTILINE) == [str(row) for row in range(70)]


def test_the_papers_figures_stand_beside_ours_for_a_preset_alone(results):
    for name in ("report.html", "tables.md", "tables.tex"):
        text = (results / name).read_text()
        assert text.count("0.6336") == text.count("0.5602") == text.count("on another draw") == 1
        assert re.search(r"PONG.*self-reported, on the full set.*0\.761", text)
        assert text.count(MISSING) >= 2
    published = [row for row in read_sheet(results / "tables.csv") if row["source"].startswith("published")]
    assert {row["dataset"] for row in published} == {"one"}


@pytest.mark.parametrize(
    ("gain", "p_value", "words"),
    [
        (0.3, 0.01, ": above cosine (+0.300, p = 0.0100)."),
        (-0.3, 0.00009, ": below cosine (-0.300, p < 0.0001)."),
        (
            -1e-5,
            0.5,
            "different from cosine (+0.000, p = 0.5000). The difference is within the seeds' spread.",
        ),
    ],
)
def test_findings_tell_a_gain_from_noise(results, gain, p_value, words):
    comparison = replace(read_comparisons(results / "scores.h5")[2], best_control=["coarse_first"] * 10)
    test = {"difference": gain, "p_value": p_value, "p_is_bound": p_value < 1e-4, "against": "cosine"}
    per_seed = comparison.results["cosine"].mean + gain + np.array([[-0.01], [0.01]])
    comparison.results["hert"] = replace(
        comparison.results["hert"], per_seed=per_seed, **{k: np.full(10, v) for k, v in test.items()}
    )
    assert next(findings(comparison)).endswith(words)


def test_a_closed_set_and_its_twins_are_marked_in_every_output(tmp_path):
    twin = np.arange(48)
    twin[np.flatnonzero(TABLE.split == "target")[:2]] = 99
    closed = replace(TABLE, fine=np.where(TABLE.fine == ODD_NAMES[0], "a", TABLE.fine), twin=twin)
    build(tmp_path, closed, BenchmarkSettings(methods=(), seeds=1, held_out=False), None)
    for name in ("metrics.json", "pr.csv", "report.html", "tables.md", "tables.tex", "tables.csv"):
        assert "paper (closed set)" in (tmp_path / name).read_text()
    texts = [text for text in Page((tmp_path / "report.html").read_text()).texts if text]
    assert texts[texts.index("targets with a twin among the targets") + 1] == "2"
    assert "without twins" in texts and any(text.startswith("Seeds: 1.") for text in texts)


def test_examples_are_the_best_and_worst_queries_with_their_nearest_targets(results):
    embedding = next(Fits([results / "controls.h5"]).embeddings("cosine"))
    ends = best_and_worst(read_comparisons(results / "scores.h5")[0], "cosine", embedding, TABLE, None)
    headline = score(embedding, TABLE).metrics[:, AT_HEADLINE]
    assert (ends["Best"][0].score, ends["Worst"][0].score) == (headline.max(), headline.min())
    example, targets = ends["Worst"][0], TABLE.split == "target"
    closeness = embedding[targets] @ embedding[TABLE.id == example.query.id][0]
    order = np.argsort(-closeness / np.linalg.norm(embedding[targets], axis=1))
    assert [found.id for found in example.results] == TABLE.id[targets][order[:8]].tolist()


def test_the_same_input_gives_the_same_bytes(results, shapes, tmp_path):
    build(tmp_path, TABLE, BENCHMARK, shapes)
    for name in (
        "metrics.json",
        "pr.csv",
        "scores.h5",
        "report.html",
        "tables.md",
        "tables.tex",
        "tables.csv",
        "index.html",
    ):
        assert (tmp_path / name).read_bytes() == (results / name).read_bytes(), name


def test_the_least_data_set_gets_a_report_that_states_what_was_left_out(tmp_path):
    fine, split = list("aabbbcc"), ["train"] * 5 + ["query", "target"]
    columns = ([*"12345678"], [""] * 8, [*fine, "lone"], [*split, "query"])
    table = FeatureTable({"net": TABLE.features["views"][:8]}, *map(np.array, columns))
    build(tmp_path, table, BenchmarkSettings(methods=(), seeds=1, held_out=False), None)
    page = (tmp_path / "report.html").read_text()
    assert "no relevant target, and are not scored: 1." in page
    assert "<img" not in page and "Held-out" not in page
    assert {row["coarse_labels"] for row in read_sheet(tmp_path / "tables.csv")} == {"no", ""}


def test_the_closing_summary_lists_scores(results):
    mean = json.loads((results / "metrics.json").read_text())["paper"]["hert"]["paper_map"]
    assert re.search(rf"^hert +{mean:.4f}", summary(results / "metrics.json"), re.MULTILINE)
