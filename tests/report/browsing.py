"""Checks that hold for a report in a browser, whatever its data."""

from tests.browser import assert_accessible, assert_fits

# The texts of figures that reach past the figure's edge, or overlap another.
BADLY_PLACED = """[...document.querySelectorAll("svg[role=img], :root:is(svg)")].flatMap(figure => {
    const edge = figure.getBoundingClientRect(), texts = [...figure.querySelectorAll("text")];
    const boxes = texts.map(text => text.getBoundingClientRect());
    const overlap = (a, b) => a !== b && Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
    const bad = box => box.left < edge.left - 0.5 || box.right > edge.right + 0.5
        || box.top < edge.top - 0.5 || box.bottom > edge.bottom + 0.5
        || boxes.some(other => overlap(box, other));
    return texts.filter((_, at) => bad(boxes[at])).map(text => text.textContent);
})"""


def assert_sound_when_unfolded(page):
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    assert_fits(page)
    assert page.evaluate(BADLY_PLACED) == []
    assert_accessible(page)
