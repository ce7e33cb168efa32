"""Settings from `--set KEY=VALUE` and `--grid KEY=A,B` options."""

import json
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from hert.errors import HertError
from hert.methods.settings import MethodSettings
from hert.methods.table import METHODS, describe


def method_settings(name: str, assignments: Sequence[str], point: Mapping[str, Any] | None = None) -> Any:
    """What `Run.settings` holds for this method. Keys are dotted paths within its own section."""
    values = nested([*assignments, *(f"{key}={json.dumps(value)}" for key, value in (point or {}).items())])
    section = describe(name).section
    if section is None:
        if values and name in METHODS:
            raise HertError(f"method '{name}' has no settings")
        return values
    defaults = getattr(MethodSettings(), section)
    if not values:
        return defaults
    from hert.running.validation import validate  # needs pydantic, which a GPU node may lack

    return validate(type(defaults), values)


def grid_of(axes: Sequence[str], most: int) -> dict[str, list[Any]]:
    """Each key's values. A value that holds commas is written as JSON."""
    grid: dict[str, list[Any]] = {}
    for axis in axes:
        key, _, text = (part.strip() for part in axis.partition("="))
        if not (key and text.strip(", ")):
            raise HertError(f"'{axis}' is not of the form KEY=A,B,C")
        values = _value(f"[{text}]")
        if not isinstance(values, list):
            values = [_value(part.strip()) for part in text.split(",") if part.strip()]
        listed = grid.setdefault(key, [])
        listed += (value for value in values if repr(value) not in map(repr, listed))
    if (size := math.prod(map(len, grid.values()))) > most:
        raise HertError(f"the grid has {size:,} settings; the limit is {most:,}")
    return grid


def nested(assignments: Sequence[str], lists: Sequence[str] = ()) -> dict[str, Any]:
    """The keys in `lists` take names with commas between them."""
    values: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not (key and equals):
            raise HertError(f"'{assignment}' is not of the form KEY=VALUE")
        *parents, last = key.split(".")
        level = values
        for parent in parents:
            level = level.setdefault(parent, {})
            if not isinstance(level, dict):
                raise HertError(f"'{key}' cannot be set, since '{parent}' was given a value")
        level[last] = [name.strip() for name in text.split(",")] if key in lists else _value(text)
    return values


def _value(text: str) -> Any:
    with suppress(ValueError):
        return json.loads(text.lower() if text in ("True", "False") else text)
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number  # such as .5, which JSON does not allow
    return text  # anything else is a string
