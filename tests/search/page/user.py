"""Someone who works the page, with a mouse or with keys alone."""

import io
from dataclasses import dataclass

import numpy as np
from PIL import Image
from playwright.sync_api import Page, expect

from tests.browser import assert_accessible, assert_fits, tab_to


def coloured(pixels):
    """How many pixels are orange, and how many blue."""
    warmth = pixels[..., 0] - pixels[..., 2]
    return (warmth > 70).sum(), (warmth < -70).sum()


def covered(pixels):
    """The share that is not background, between the hint at the top and the buttons at the bottom."""
    middle = pixels[45:-35, 4:-4]
    return (abs(middle - middle[0, 0]).max(axis=2) > 12).mean()


@dataclass
class User:
    page: Page
    keys: bool = False

    @property
    def narrow(self):
        return self.page.viewport_size["width"] < 860

    @property
    def names(self):
        return self.page.locator(".card .name")

    @property
    def heading(self):
        return self.page.locator("#list h2")

    def card(self, name):
        return self.page.locator(".card", has=self.page.get_by_text(name, exact=True))

    def control(self, name):
        named = {"name": name, "exact": True}
        return self.page.get_by_role("button", **named).or_(self.page.get_by_role("link", **named))

    def press(self, target, key="Enter"):
        """A locator, or the name of a button or a link."""
        target = self.control(target) if isinstance(target, str) else target
        expect(target).to_be_visible()
        if self.keys:
            tab_to(self.page, target)
            self.page.keyboard.press(key)
        else:
            target.click()

    def type(self, label, text):
        self.press(self.page.get_by_label(label, exact=True), "ControlOrMeta+a")
        self.page.keyboard.press("ControlOrMeta+a")
        self.page.keyboard.type(text)
        self.page.keyboard.press("Enter")

    def select(self, label, option):
        menu = self.page.get_by_role("combobox", name=label)
        if self.keys:
            tab_to(self.page, menu)
            self.page.keyboard.type(option)
        else:
            menu.select_option(label=option)

    def choose(self, name):
        """A card, which keys reach through the list's one tab stop."""
        expect(self.card(name).first).to_be_visible()
        if self.keys:
            self.press(self.page.locator(".card[tabindex='0']"), "Home")
            for _ in range(self.names.all_text_contents().index(name)):
                self.page.keyboard.press("ArrowRight")
            self.page.keyboard.press("Enter")
        else:
            self.card(name).first.click()
        expect(self.page.locator("#names h3").last).to_contain_text(name)

    def back_to_list(self):
        if self.narrow:
            self.press("← List")

    def upload(self, *files):
        with self.page.expect_file_chooser() as chooser:
            self.press("Search by file…")
        chooser.value.set_files(files)

    def drop(self, *paths):
        """As from a file manager, which Playwright itself cannot do."""
        expect(self.heading).to_be_visible()
        session = self.page.context.new_cdp_session(self.page)
        data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            session.send("Input.dispatchDragEvent", {"type": step, "x": 200, "y": 300, "data": data})

    def download(self, name):
        with self.page.expect_download() as download:
            self.press(name)
        return download.value

    def view(self):
        """The pixels of the 3D view, as height x width x RGB, without what is laid over it."""
        expect(self.page.locator("#details")).to_have_attribute("aria-busy", "false")
        expect(canvas := self.page.locator("#stage canvas")).to_be_visible()
        self.page.evaluate("async () => { await new Promise(requestAnimationFrame); }")
        pins = self.page.locator("#panes .pin")
        shot = canvas.screenshot(mask=[pins], mask_color="grey")
        return np.asarray(Image.open(io.BytesIO(shot)).convert("RGB"), int)

    def sees(self, target):
        expect(target).to_be_visible()
        expect(target).to_be_in_viewport(ratio=0.99)

    def has_focus(self):
        expect(self.page.locator(":focus")).to_be_visible()

    def finds_no_barrier(self):
        assert_fits(self.page)
        assert_accessible(self.page)
