"""What the tests of every page share. The fixtures `browser` and `open_page` are in conftest.py."""

WIDE, LOW, NARROW = (1280, 900), (1366, 650), (390, 740)


def assert_accessible(page):
    """Every default rule of axe-core holds for the page as it now stands, whatever the rule's impact."""
    from axe_playwright_python.sync_playwright import Axe

    found = Axe().run(page)
    assert not found.violations_count, found.generate_report()


def assert_fits(page):
    """The page does not scroll sideways."""
    overflow = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
    assert page.evaluate(overflow) == 0


def tab_to(page, target, most=300):
    """Press Tab until the locator `target` has the focus, as someone without a mouse must."""
    element = target.element_handle()
    for _ in range(most):
        if element.evaluate("element => element.matches(':focus')"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"{most} presses of Tab did not reach {target}")
