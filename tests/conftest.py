import os
import shutil
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.browser")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

# `make check` leaves out the tests that are marked slow, lie in one of these folders or need one of these
# fixtures, be it through another. Each stands for a whole pipeline, an index, a browser or a real data set.
SLOW_FOLDERS = {"pipeline"}
SLOW_FIXTURES = {"browser", "library", "shared_data", "workspace"}


def pytest_configure(config):
    """Keep the tests out of the user's cache. Subprocesses and xdist's workers inherit the variable."""
    if not hasattr(config, "workerinput"):
        cache = tempfile.TemporaryDirectory(prefix="hert-cache-")
        os.environ["HERT_CACHE"] = cache.name
        config.add_cleanup(cache.cleanup)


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


@pytest.fixture(scope="module")  # while Playwright runs, no other test can start an event loop
def browser():
    from playwright.sync_api import expect, sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--enable-unsafe-swiftshader"])


@pytest.fixture
def open_page(browser):
    """Opens a URL in a new window; `script` runs before the page's own, and `options` are Playwright's.

    The test fails on a script's error, a dialog, a breach of the page's policy, or a request to another host.
    """
    windows, faults = [], []

    def open_page(url, size=(1280, 900), dark=False, script=None, **options):
        viewport = {"width": size[0], "height": size[1]}
        window = browser.new_context(viewport=viewport, color_scheme="dark" if dark else "light", **options)
        windows.append(window)
        window.set_default_timeout(60_000)
        hosts = ("", urlsplit(url).netloc)  # data: and blob: URLs have none
        window.on("weberror", lambda fault: faults.append(fault.error))
        window.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        window.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        window.on("request", lambda sent: urlsplit(sent.url).netloc in hosts or faults.append(sent.url))
        if script:
            window.add_init_script(script)
        page = window.new_page()
        page.goto(url)
        return page

    yield open_page
    for window in windows:
        window.close()
    assert faults == []
