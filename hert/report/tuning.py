"""How the methods' settings were chosen: what differs from the defaults, and what `hert tune` tried."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from hert.errors import HertError
from hert.evaluation.names import HEADLINE
from hert.evaluation.settings import BenchmarkSettings
from hert.methods.settings import MethodSettings
from hert.methods.table import describe
from hert.report.layout import Cell, Table

MOST_SHOWN = 30


def tuning_tables(
    benchmark: BenchmarkSettings,
    settings: MethodSettings,
    defaults: MethodSettings,
    tunings: Mapping[str, Path],
) -> list[Table]:
    """`tunings` has the tuning.json of each method that has one."""
    methods = [name for family in benchmark.families().values() for name in family]
    used = {name: _dotted(benchmark.settings_of(name, settings)) for name in methods}
    changed = {}
    for name in methods:
        section = describe(name).section
        usual = _dotted(getattr(defaults, section)) if section else {}
        for key, value in used[name].items():
            if key not in usual or value != usual[key]:
                changed[section or name, key] = [_text(value), _text(usual.get(key))]
    rows = [[Cell(text) for text in (*where, *values)] for where, values in changed.items()]
    header = ["method", "setting", "used", "default"]
    tables = [Table("Settings that differ from the defaults", "", header, rows, 2)] if rows else []
    return tables + [_tried(method, file, used[method]) for method, file in tunings.items()]


def _tried(method: str, file: Path, used: dict[str, Any]) -> Table:
    try:
        tuning = json.loads(file.read_bytes())
        best = {key: value for key, value in tuning["best"].items() if key != HEADLINE}
        tried = sorted(tuning["tried"], key=lambda point: -(point[HEADLINE] or 0))
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise HertError(
            f"tuning of {method}: {file} is not a file that `hert tune` wrote ({error})"
        ) from None
    rows = [
        [
            *(Cell(_text(point.get(key))) for key in best),
            Cell("failed" if point[HEADLINE] is None else f"{point[HEADLINE]:.4f}", point == tuning["best"]),
        ]
        for point in tried[:MOST_SHOWN]
    ]
    differing = [key for key, value in _dotted(best).items() if _text(used.get(key)) != _text(value)]
    note = (
        f"This report's scores are NOT of the best setting: they differ in {', '.join(differing)}."
        if differing
        else "This report's scores are of the best setting."
    )
    note += f" These are the best {MOST_SHOWN} of {len(tried)}." * (len(tried) > MOST_SHOWN)
    return Table(f"{method}: settings tried on the seen classes", note, [*best, HEADLINE], rows, len(best))


def _dotted(settings: Any, prefix: str = "") -> dict[str, Any]:
    """Nested settings by the keys that `--grid` takes."""
    flat: dict[str, Any] = {}
    for key, value in (settings if isinstance(settings, dict) else asdict(settings)).items():
        flat |= _dotted(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def _text(value: object) -> str:
    """One spelling for what JSON and YAML may give differently: 1 and 1.0, or a list and a tuple."""
    if value is None:
        return "not set"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
