"""The user's table, limits and name search, on an index that `benchmarks.live_index` has made up."""

import random
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import hert
from benchmarks.measure import Row, seconds
from benchmarks.release import TODAY
from hert.search.indexing.indexer import update_index
from hert.storage.sheets import write_sheet

QUERIES = 30
MATERIALS = ("steel", "brass", "aluminium", "nylon")
WHERE = "material=steel", "cost<50"


def limit_rows(meshes: Path, out: Path) -> Iterator[Row]:
    """Leaves the index with a table that has a row for each part."""
    chance, table = random.Random(0), out.with_name(f"{out.name}.csv")
    with hert.open_index(out) as index:
        size, paths = f"{len(index):,} entries", chance.sample(index.paths, QUERIES)
        cells = (
            (path, f"{number:07}", chance.choice(MATERIALS), f"{chance.uniform(0, 100):.2f}")
            for number, path in enumerate(index.paths)
        )
        write_sheet(table, ("path", "part number", "material", "cost"), cells)
    without = seconds(lambda: update_index(meshes, out, {}, 1))
    reading = seconds(lambda: update_index(meshes, out, {}, 1, table=table), 1)
    yield Row("an update that reads a table of three columns", size, reading)
    unchanged = seconds(lambda: update_index(meshes, out, {}, 1))
    yield Row("an update with the table unchanged", size, unchanged, without, "baseline: without a table")

    with hert.open_index(out) as index:
        first = seconds(lambda: index.parts(where=WHERE), 1)
        yield Row("the first listing with conditions on the table", size, first)
        volume, area = (float(np.nanmedian(index.store.columns[name])) for name in ("volume", "area"))
        measures = {"min_width": 1, "max_thickness": 1000, "min_volume": volume / 10, "max_area": 10 * area}
        for name, limits in {"two conditions": {}, "two conditions and four limits": measures}.items():

            def search(path: str, limits: dict = limits) -> None:
                index.search(index.query_of(path), where=WHERE, **limits)

            times = [seconds(lambda path=path: search(path), 1) for path in paths]
            yield Row(f"a warm search by an indexed part, {name}", size, float(np.median(times)))
        yield Row("a warm search by two words of a name", size, seconds(lambda: index.parts("77 PART")))
    yield Row("`hert parts`, from start to end", size, seconds(lambda: TODAY.run("parts", out, "77", "PART")))
