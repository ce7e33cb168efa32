import numpy as np
import pytest

from hert.storage.rows import Rows
from hert.storage.shards import update_shard
from tests.report.small import BENCHMARK, TABLE, build


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")
    views = [{"views": np.full((12, 8, 8), 5 * row, np.uint8)} for row in range(48)]
    ids = TABLE.id.tolist()
    update_shard(folder / "0.h5", dict(zip(ids, ids, strict=True)), lambda _: views, folder / "journal", "")
    with Rows([folder / "0.h5"]) as rows:
        yield rows


@pytest.fixture(scope="session")
def results(tmp_path_factory, shapes):
    return build(tmp_path_factory.mktemp("results"), TABLE, BENCHMARK, shapes)
