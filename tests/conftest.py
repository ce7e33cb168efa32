from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

# `make check` leaves out the tests that are marked slow, lie in one of these folders or need one of these
# fixtures, be it through another. Each stands for a whole pipeline, an index, a browser or a real data set.
SLOW_FOLDERS = {"pipeline"}
SLOW_FIXTURES = {"browser", "library", "shared_data", "workspace"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        folder = item.path.parent.name
        item.add_marker(pytest.mark.xdist_group(folder))  # a folder's tests share fixtures, so also a process
        if folder in SLOW_FOLDERS or SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def shared_data():
    """Other people's data sets, which their terms keep out of the repository."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data sets are not in ../shared/data")
    return folder
