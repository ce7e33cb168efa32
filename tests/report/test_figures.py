import base64
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hert.methods.table import METHODS
from hert.report.charts import training_charts
from hert.report.drawing import Drawing, round_ticks, tick_text, wrapped
from hert.report.looks import CLASS_COLOURS, COLOURS, method_looks
from tests.report.small import METHODS as FITTED
from tests.report.small import Page

SVG = "{http://www.w3.org/2000/svg}"
# Linear RGB as it is seen normally, in protanopia and in deuteranopia, after Machado et al. (2009).
SIGHTS = (
    np.eye(3),
    [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
)


def opened(uri):
    return ElementTree.fromstring(base64.b64decode(uri.partition(",")[2]))


def test_every_figure_is_offered_as_a_file_of_column_width_on_white(results):
    tags = Page((results / "report.html").read_text()).tags
    files = {attrs["download"]: opened(attrs["href"]) for _, attrs in tags if "download" in attrs}
    titles = {file.find(f"{SVG}title").text: file for file in files.values()}
    assert {attrs["aria-label"] for _, attrs in tags if attrs.get("role") == "img"} < set(titles)
    assert len(files) == sum("download" in attrs for _, attrs in tags)
    assert all(
        file.get("width") == "85mm" and file.find(f"{SVG}rect").get("fill") == "#fff"
        for file in titles.values()
    )
    curves = titles["paper features: methods and controls"]
    assert {"hert", "cosine", "recall", "precision"} <= {text.text for text in curves.iter(f"{SVG}text")}


def test_a_method_has_one_colour_on_a_page_and_a_colour_one_method(results):
    tags = Page((results / "report.html").read_text()).tags
    files = [opened(attrs["href"]) for _, attrs in tags if "download" in attrs]
    named = {
        (path[0].text, path.get("stroke")) for file in files for path in file.iter(f"{SVG}path") if len(path)
    }
    colours = {name: look.colour for name, look in method_looks(FITTED).items()}
    assert {pair for pair in named if pair[0] in FITTED or pair[1] in colours.values()} == set(
        colours.items()
    )


@pytest.mark.parametrize("ours", [list(METHODS), ["hert", "cosine"]])
def test_looks_differ_without_colour_and_ours_never_change(ours):
    looks = method_looks([*ours, *(f"own:{number}" for number in range(60))])
    assert len({(look.colour, look.shape, look.hollow) for look in looks.values()}) == len(looks)
    first = list(looks.values())[: len(COLOURS)]
    assert len({look.colour for look in first}) == len({(look.shape, look.hollow) for look in first}) == 24
    assert looks["cosine"] == method_looks(["cosine"])["cosine"]
    assert not set(COLOURS) & set(CLASS_COLOURS)


@pytest.mark.parametrize("sight", SIGHTS, ids=["normal", "protanopia", "deuteranopia"])
def test_no_two_colours_look_alike(sight):
    linear = (np.array([list(bytes.fromhex(colour[1:])) for colour in COLOURS]) / 255) ** 2.2
    seen = 255 * (linear @ np.transpose(sight)).clip(0, 1) ** (1 / 2.2)
    assert min(np.linalg.norm(one - other) for one, other in combinations(seen, 2)) > 20


@given(st.floats(-1e9, 1e9), st.floats(0, 1e9), st.integers(2, 8))
def test_ticks_enclose_the_range_and_are_told_apart(low, span, most):
    low = round(low, 9)
    ticks = round_ticks(low, low + span, most)
    slack = 1e-6 * (ticks[1] - ticks[0])
    assert ticks[0] - slack <= low and low + span <= ticks[-1] + slack and len(ticks) <= most + 1
    texts = {tick_text(tick) for tick in ticks}
    assert len(texts) == len(ticks) and "-0" not in texts


@given(st.text(max_size=200))
def test_any_name_gives_a_valid_file(name):
    drawing = Drawing(name)
    drawing.legend([(name, method_looks(["hert"])["hert"])])
    written = "".join(text.text or "" for text in opened(drawing.file()).iter(f"{SVG}text"))
    assert [letter for letter in written if letter.isalnum()] == [
        letter for letter in name if letter.isalnum()
    ]


def test_names_break_between_their_words():
    assert wrapped("hert_no_coherent", 98) == ["hert_no_", "coherent"]
    assert wrapped("W" * 20, 98) == ["W" * 11, "W" * 9]


def test_training_has_a_legend_for_its_seeds_even_if_one_stopped_early_or_diverged():
    seeds = [{"loss": [3, 2, 1], "none": []}, {"loss": [4, 2]}, {"loss": [4, float("nan")]}]
    (chart,) = training_charts("hert", method_looks(["hert"])["hert"], seeds)
    assert "each of 2 seeds" in chart.inline() and "nan" not in chart.inline()
