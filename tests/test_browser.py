"""The shared checks of pages do find faults."""

import pytest

from tests.browser import NARROW, assert_accessible, assert_fits, tab_to

PAGE = '<!doctype html><html lang="en"><title>t</title><main><h1>t</h1><a href="#">one</a>{}</main></html>'


def test_the_checks_pass_a_sound_page_and_fail_a_faulty_one(open_page):
    page = open_page("about:blank", NARROW)
    page.set_content(PAGE.format("<button>two</button>"))
    assert_accessible(page)
    assert_fits(page)
    tab_to(page, page.get_by_role("button"))

    page.set_content(PAGE.format('<p style="width: 900px; color: #ccc">faint</p>'))
    with pytest.raises(AssertionError, match="color-contrast"):
        assert_accessible(page)
    with pytest.raises(AssertionError):
        assert_fits(page)
    with pytest.raises(AssertionError, match="did not reach"):
        tab_to(page, page.get_by_text("faint"), most=5)
