from hypothesis import given
from hypothesis import strategies as st

from hert.datasets.checks import check_split
from hert.datasets.redraw import redraw_split
from hert.datasets.settings import CatalogSettings
from hert.storage.entries import Entry

ENTRIES = [
    Entry(f"{fine}/{n}", str(fine % 2), str(fine), "train" if fine < 4 else "query" if n < 2 else "target")
    for fine in range(10)
    for n in range(8)
]
CONTENTS = {entry.path: f"{entry.fine}-{int(entry.path[-1]) // 2}" for entry in ENTRIES}  # all have a copy


@given(st.integers(0, 2**40), st.booleans())
def test_another_split_is_semi_open_and_keeps_copies_in_one_role(seed, classes):
    drawn = redraw_split(ENTRIES, CONTENTS, CatalogSettings(seed=seed), classes)
    check_split(drawn)
    assert sorted(entry[:3] for entry in drawn) == sorted(entry[:3] for entry in ENTRIES)
    assert len({(CONTENTS[entry.path], entry.split) for entry in drawn}) == len(set(CONTENTS.values()))
    assert classes or [e for e in drawn if e.split == "train"] == [e for e in ENTRIES if e.split == "train"]


def test_distractors_stay_targets():
    distractors = [
        Entry("a", "0", "", "target"),
        Entry("b", "0", "0", "target"),
        Entry("c", "0", "x", "target"),
    ]
    assert redraw_split(ENTRIES + distractors, CONTENTS, CatalogSettings(seed=1), False)[-3:] == distractors
