"""Open CASCADE wrote the files: a 10 x 20 x 30 mm box, two spheres, and an assembly of four pins."""

from math import pi
from pathlib import Path

import pytest

from hert.preprocessing.mesh import MeshError
from hert.preprocessing.reading import read_mesh
from tests.preprocessing.mesh_files import assert_box, read

CASES = Path(__file__).parent / "step-cases"
BOX = (CASES / "box_mm.step").read_text()


def with_components(pairs):
    used = (
        f"#{1000 + n} = NEXT_ASSEMBLY_USAGE_OCCURRENCE('','','',#{a},#{b},$);"
        for n, (a, b) in enumerate(pairs)
    )
    return BOX.replace("DATA;", "DATA;" + "".join(used))


@pytest.mark.parametrize("unit", ["mm", "m", "inch"])
def test_every_unit_becomes_millimetres(unit):
    assert_box(read_mesh(CASES / f"box_{unit}.step"), (10, 20, 30), 2200)


def test_a_part_far_from_its_origin_keeps_its_shape():
    assert_box(read_mesh(CASES / "box_far_away.step"), (1.1, 2, 3), 23)


def test_nested_components_are_placed():
    pins = read_mesh(CASES / "four_pins_inch.step")
    assert_box(pins, (85, 30, 35), 4 * 2 * pi * 5 * (5 + 30), tolerance=2e-3)


def test_tessellation_follows_the_size():
    tiny, huge = (read_mesh(CASES / f"sphere_{size}.step") for size in ("tiny", "huge"))
    assert len(tiny.faces) == pytest.approx(len(huge.faces), rel=0.1)
    assert (tiny.area, huge.area) == pytest.approx((4 * pi * 0.01**2, 4 * pi * 1e8), rel=5e-3)


@pytest.mark.parametrize(
    "content",
    [
        BOX.encode("utf-8-sig"),
        BOX.encode("utf-16"),
        BOX.lower().replace("\n", "\r"),
        BOX.replace("'design'", "'Jo's ''#999'', /* DOCUMENT_FILE( é'").encode("latin-1"),
        BOX.replace("DATA;", "DATA; /* it's #999 */"),
    ],
    ids=["bom", "utf-16", "lower case", "odd name", "comment"],
)
def test_text_reads_the_same_however_it_was_saved(content):
    assert_box(read("stp", content), (10, 20, 30), 2200)


BROKEN = {
    "truncated": BOX[:-100],
    "not a STEP file": "probe begin {}",
    "#23 is used but not defined": BOX.replace("#23 =", "#9923 ="),
    "only 5 of its 6 faces": BOX.replace("= PLANE(", "= PLAIN(", 1),
    "missing from its folder": (CASES / "four_pins_external.step").read_text(),
    "contains itself": with_components([(5, 5)]),
    "over the limit": with_components([(level, level + 1) for level in range(1, 50)] * 2),
    "no shape": "ISO-10303-21; nonsense END-ISO-10303-21;",
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_file_is_refused_with_its_cause_and_no_chatter(cause, capfd):
    with pytest.raises(MeshError, match=cause):
        read("step", BROKEN[cause])
    assert capfd.readouterr().out == ""
