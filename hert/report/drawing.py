"""Figures as SVG, one column of a paper wide. They are drawn for white paper; a dark page restyles them."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from markupsafe import Markup

from hert.report.html import data_uri
from hert.report.looks import Look

WIDTH, UNITS_A_MM = 340, 4  # 85 mm
FONT, LINE = 11, 13  # 7.8 pt at that width
MARGIN = 4
NAMESPACES = {"xmlns": "http://www.w3.org/2000/svg", "xmlns:xlink": "http://www.w3.org/1999/xlink"}

Place = Callable[[np.ndarray], np.ndarray]  # n x 2 values -> where they are drawn


class Drawing:
    """It grows downwards: `height` is the bottom of what has been drawn."""

    def __init__(self, title: str) -> None:
        self.title, self.height = title, 0.0
        self._content = Element("g", {"font-family": "Helvetica, Arial, sans-serif", "font-size": str(FONT)})

    def text(self, x: float, y: float, text: str, anchor: str = "start", **more: object) -> None:
        """`y` is the middle of the letters."""
        self._add("text", x=x, y=y + 0.35 * FONT, text_anchor=anchor, **more).text = printable(text)
        self.height = max(self.height, y + LINE / 2)

    def paragraph(self, x: float, y: float, text: str, room: float, anchor: str = "start") -> float:
        """Text in lines no wider than `room`. Returns how much height they take."""
        lines = wrapped(text, room)
        for number, line in enumerate(lines):
            self.text(x, y + number * LINE, line, anchor)
        return len(lines) * LINE

    def rule(self, *points: Sequence[float]) -> None:
        self._add("path", d=_path(np.array(points)), fill="none", stroke="#d5d9df", class_="rule")

    def line(self, look: Look, points: np.ndarray, name: str = "") -> None:
        style = {"fill": "none", "stroke_width": look.width, "stroke_dasharray": look.dashes}
        self._coloured(look, name, d=_path(points), stroke_linejoin="round", **style)

    def marks(self, look: Look, points: np.ndarray, name: str = "") -> None:
        shapes = "".join(f"M{x:.1f} {y:.1f}{look.shape}" for x, y in points.tolist())
        self._coloured(look, name, d=shapes, fill=look.fill)

    def image(self, x: float, y: float, size: tuple[float, float], uri: str) -> None:
        self._add("image", x=x, y=y, width=size[0], height=size[1], **{"xlink:href": uri})
        self.height = max(self.height, y + size[1])

    def axes(
        self, box: tuple[float, float, float, float], x_ticks: np.ndarray, y_ticks: np.ndarray, labels: str
    ) -> Place:
        """A grid from the first ticks to the last. `box` is left, top, right and bottom.

        `labels` holds "x" and "y" for the axes whose ticks are to be numbered.
        """
        left, top, right, bottom = box
        low, high = np.array([[x_ticks[0], y_ticks[0]], [x_ticks[-1], y_ticks[-1]]])

        def place(values: np.ndarray) -> np.ndarray:
            return (values - low) / (high - low) * (right - left, top - bottom) + (left, bottom)

        for tick, x in zip(x_ticks, np.linspace(left, right, len(x_ticks)), strict=True):
            self.rule((x, top), (x, bottom))
            if "x" in labels:
                self.text(x, bottom + 10, tick_text(tick), "middle")
        for tick, y in zip(y_ticks, np.linspace(bottom, top, len(y_ticks)), strict=True):
            self.rule((left, y), (right, y))
            if "y" in labels:
                self.text(left - 5, y, tick_text(tick), "end")
        self.height = max(self.height, bottom)
        return place

    def axis_titles(self, x: str, y: str) -> None:
        self.text(0, 0, y, "middle", transform=f"translate({MARGIN + 4} {self.height / 2:.0f}) rotate(-90)")
        self.text(WIDTH / 2 + 12, self.height + 7, x, "middle")

    def legend(self, entries: Sequence[tuple[str, Look]]) -> None:
        """Below all else, in two columns if the names are short enough."""
        sample = 34 if any(look.width for _, look in entries) else 14
        inside = WIDTH - 2 * MARGIN
        columns = 2 if max(text_width(name) for name, _ in entries) < inside / 2 - sample else 1
        top = self.height + 12
        for number, (name, look) in enumerate(entries):
            x = MARGIN + number % columns * inside / 2
            if number and x == MARGIN:
                top = self.height + LINE / 2 + 1
            if look.width:
                self.line(look, np.array([(x, top), (x + sample - 5, top)]))
            if look.shape:
                self.marks(look, np.array([(x + (sample - 5) / 2, top)]))
            self.paragraph(x + sample, top, name, inside / columns - sample)

    def inline(self) -> Markup:
        svg = self._svg({"role": "img", "aria-label": self.title})
        return Markup(tostring(svg, "unicode"))

    def file(self) -> str:
        """As a data URI. A browser prints the file to a PDF of the figure's own size."""
        width, height = (f"{length / UNITS_A_MM:g}mm" for length in self._size())
        svg = self._svg({**NAMESPACES, "width": width, "height": height})
        svg.insert(0, title := Element("title"))
        svg.insert(1, Element("rect", width="100%", height="100%", fill="#fff"))
        title.text = printable(self.title)
        SubElement(svg, "style").text = f"@page {{ size: {width} {height}; margin: 0 }}"
        return data_uri("image/svg+xml", tostring(svg, "utf-8"))

    def _size(self) -> tuple[int, int]:
        return WIDTH, round(self.height + MARGIN)

    def _svg(self, attributes: dict[str, str]) -> Element:
        svg = Element("svg", attributes, viewBox="0 0 {} {}".format(*self._size()))
        svg.append(self._content)
        return svg

    def _coloured(self, look: Look, name: str, **attributes: object) -> None:
        """A dark page reads `--look`, and lightens it."""
        path = self._add(
            "path", class_="look", style=f"--look:{look.colour}", stroke=look.colour, **attributes
        )
        if name:
            SubElement(path, "title").text = printable(name)

    def _add(self, tag: str, **attributes: object) -> Element:
        """An underscore in an attribute's name stands for a hyphen."""
        texts = {
            name.strip("_").replace("_", "-"): f"{value:.1f}" if isinstance(value, float) else str(value)
            for name, value in attributes.items()
        }
        return SubElement(self._content, tag, texts)


def round_ticks(low: float, high: float, most_steps: int = 5) -> np.ndarray:
    """Evenly spaced round numbers that enclose the range."""
    high = max(high, low + 0.01 * (abs(low) or 1))
    steps = 10 ** np.floor(np.log10((high - low) / most_steps)) * np.array([1, 2, 5, 10, 20, 50])
    firsts, lasts = np.floor(low / steps + 1e-9), np.ceil(high / steps - 1e-9)
    at = np.argmax(lasts - firsts <= most_steps)
    return np.arange(firsts[at], lasts[at] + 1) * steps[at]


def tick_text(value: float) -> str:
    return f"{value:zg}"


def text_width(text: str) -> float:
    """A generous guess, since the font is the reader's."""
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
    return FONT * (0.6 * len(text) + 0.15 * sum(map(str.isupper, text)) + 0.4 * wide)


def wrapped(text: str, room: float) -> list[str]:
    """Lines end after a space, an underscore, a slash or a hyphen where they can."""
    text = printable(text) or " "
    most = int(room / text_width(text) * len(text) + 1e-6)
    return re.findall(rf".{{1,{most}}}(?:$| |(?<=[_/-]))|.{{{most}}}", text)


def printable(text: str) -> str:
    """XML has no way to write most control characters."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _path(points: np.ndarray) -> str:
    return "M" + " ".join(f"{x:.1f} {y:.1f}" for x, y in points.tolist())
