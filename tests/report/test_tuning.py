import json

import pytest

from hert.errors import HertError
from hert.evaluation.settings import BenchmarkSettings
from hert.methods.settings import HertSettings, MethodSettings
from hert.report.tuning import tuning_tables


def test_tuning_shows_what_was_changed_and_tried_and_whether_the_best_was_used(tmp_path):
    tried = [{"k": 99, "paper_map": None}, {"k": 3, "paper_map": 0.7}, {"k": 6, "paper_map": 0.8}]
    file = tmp_path / "tuning.json"
    file.write_text(json.dumps({"tried": tried, "best": tried[2]}))

    def tables(k):
        return tuning_tables(
            BenchmarkSettings(), MethodSettings(HertSettings(k)), MethodSettings(), {"hert": file}
        )

    changed, grid = ([[cell.text for cell in row] for row in table.rows] for table in tables(6))
    assert changed == [["hert", "k", "6", "not set"]]
    assert grid == [["6", "0.8000"], ["3", "0.7000"], ["99", "failed"]]
    assert "are of the best" in tables(6)[1].note and "NOT" in tables(3)[1].note
    assert tuning_tables(BenchmarkSettings(), MethodSettings(), MethodSettings(), {}) == []
    file.write_text("[]")
    with pytest.raises(HertError, match=r"tuning of hert: .*tuning\.json"):
        tables(6)
