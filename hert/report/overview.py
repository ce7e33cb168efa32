"""The page that spans the data sets. Each set's pages link here, and so need not know of one another."""

from pathlib import Path

from hert.evaluation.comparison import Comparison
from hert.evaluation.names import HEADLINE
from hert.report import layout
from hert.report.html import render
from hert.report.looks import method_looks
from hert.report.verdict import headline, verdicts
from hert.storage.atomic import write_text


def write_overview(sets: dict[str, list[Comparison]], notes: dict[str, list[str]], out: Path) -> None:
    found = {name: verdicts(comparisons) for name, comparisons in sets.items()}
    tables = {}
    for features in dict.fromkeys(verdict.comparison.name for each in found.values() for verdict in each):
        table = layout.overview_table({name: [c for c in sets[name] if c.name == features] for name in sets})
        tables[features] = table.picked([1, *range(4, len(table.header)), 2, 3])
    page = render(
        "overview.html",
        verdicts=found,
        headlines={name: headline(each) for name, each in found.items()},
        notes=notes,
        tables=tables,
        looks=method_looks(method for each in sets.values() for method in each[0].results),
        metric=HEADLINE,
    )
    write_text(out, page)
