from collections import Counter

import pytest
from click.testing import CliRunner

from hert.cli import main
from hert.datasets.build import build_catalog
from hert.datasets.settings import CatalogSettings


@pytest.fixture
def build():
    return lambda root, preset=None, **settings: build_catalog(root, preset, CatalogSettings(**settings))


@pytest.fixture
def counts():
    def count(entries):
        roles = Counter(entry.split for entry in entries)
        return roles["train"], roles["query"], roles["target"]

    return count


@pytest.fixture
def hert():
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
