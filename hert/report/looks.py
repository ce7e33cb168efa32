"""How each method is drawn. Its colour, its mark and its dashes each tell it from the others of a figure."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, count

from hert.methods.table import METHODS

# As far apart as they can be for normal sight and for both kinds of red-green blindness, and the furthest
# for methods that share a figure. They are in the order of METHODS.
COLOURS = """
    #0066bb #dd6600 #22aa88 #773377 #661100 #777777 #ee66dd #7799ff #442277 #006644 #444444 #cc1100
    #5599cc #557744 #660055 #dd8800 #882200 #ff6699 #0022aa #885577 #8866ee #6677bb #998855 #993399
""".split()  # noqa: SIM905
# Paul Tol's muted scheme and a grey, so that no colour names both a class and a method.
CLASS_COLOURS = "#332288 #cc6677 #117733 #88ccee #882255 #ddcc77 #44aa99 #999933 #aa4499 #555555".split()  # noqa: SIM905
# SVG paths about the point that comes before them.
SHAPES = {
    "circle": "m-3.2 0a3.2 3.2 0 1 0 6.4 0a3.2 3.2 0 1 0-6.4 0",
    "square": "m-2.8-2.8h5.6v5.6h-5.6z",
    "up": "m0-4 3.7 6.4h-7.4z",
    "diamond": "m0-4 4 4-4 4-4-4z",
    "down": "m0 4 3.7-6.4h-7.4z",
    "plus": "m-1-4h2v3h3v2h-3v3h-2v-3h-3v-2h3z",
    "hourglass": "m-3-3.4h6l-6 6.8h6z",
    "left": "m-4 0 6.4-3.7v7.4z",
    "star": "m0-4.6 1.2 3.2 3.2.1-2.6 2 .9 3.2-2.7-1.9-2.7 1.9.9-3.2-2.6-2 3.2-.1z",
    "right": "m4 0-6.4-3.7v7.4z",
    "cross": "m-3.4-2 1.4-1.4 2 2 2-2 1.4 1.4-2 2 2 2-1.4 1.4-2-2-2 2-1.4-1.4 2-2z",
    "bar": "m-1.3-4.2h2.6v8.4h-2.6z",
}
MARKS = [(shape, hollow) for hollow in (False, True) for shape in SHAPES.values()]
DASHES = ("none", "7 3", "2 2.5", "8 2.5 2 2.5", "4 4")


@dataclass(frozen=True)
class Look:
    colour: str
    shape: str = ""
    hollow: bool = False
    dashes: str = "none"
    width: float = 1.4  # of its line; 0 for marks alone

    @property
    def fill(self) -> str:
        return "#fff" if self.hollow else self.colour


def method_looks(methods: Iterable[str]) -> dict[str, Look]:
    """Ours look the same on every page. A user's own take the looks that are left."""
    methods = list(dict.fromkeys(methods))
    numbers = {name: number for number, name in enumerate(METHODS) if name in methods}
    unused = [
        *range(len(METHODS), len(COLOURS)),
        *(n for n in range(len(METHODS)) if n not in numbers.values()),
    ]
    free = chain(unused, count(len(COLOURS)))
    return {name: _look(numbers[name] if name in numbers else next(free)) for name in methods}


def class_look(number: int) -> Look:
    return Look(CLASS_COLOURS[number], MARKS[number][0], hollow=number % 3 == 2, width=0)


def _look(number: int) -> Look:
    """Once the colours are used up, each comes back with another mark."""
    turn, place = divmod(number, len(COLOURS))
    return Look(COLOURS[place], *MARKS[(place + turn) % len(MARKS)], DASHES[number % len(DASHES)])
