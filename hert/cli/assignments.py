"""Settings from `--set KEY=VALUE` options."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from hert.errors import HertError
from hert.methods.settings import MethodSettings
from hert.methods.table import METHODS, describe


def method_settings(name: str, assignments: Sequence[str]) -> Any:
    """What `Run.settings` holds for this method. Keys are dotted paths within its own section."""
    values = nested(assignments)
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
    return text  # anything that is not JSON is a string
