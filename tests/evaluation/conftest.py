import json

import pytest
from click.testing import CliRunner

from hert.cli import main
from hert.storage.features import write_features
from tests.evaluation.small import small_table


@pytest.fixture
def features(tmp_path):
    write_features(tmp_path / "features.h5", small_table())
    return tmp_path / "features.h5"


@pytest.fixture
def hert(tmp_path, monkeypatch):
    """Runs a command in the test's folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "nothing")  # only so that sys.path is put back afterwards
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def read_json(tmp_path):
    return lambda name: json.loads((tmp_path / name).read_text())
