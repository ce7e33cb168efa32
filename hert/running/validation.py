"""Turning what a user typed into typed settings, or into an error that names the key."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from difflib import get_close_matches
from typing import Any, TypeVar, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from hert.errors import HertError

T = TypeVar("T")

_STRICT = ConfigDict(extra="forbid", allow_inf_nan=False)


def validate(cls: type[T], mapping: object, where: str = "") -> T:
    """An instance of the dataclass `cls`. `where` is the dotted key under which the mapping stood."""
    # A bare dataclass cannot be given a config, but one inside a list inherits it.
    adapter = TypeAdapter(list[cls], config=_STRICT)  # type: ignore[valid-type]
    try:
        settings = adapter.validate_python([mapping])[0]
    except ValidationError as error:
        raise HertError("\n".join(_explain(cls, fault, where) for fault in error.errors())) from None
    _refuse_truth_as_number(mapping, settings, where)
    return settings


def merge(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """`over` laid on `base`, key by key at every depth."""
    merged = dict(base)
    for key, value in over.items():
        both = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = merge(base[key], value) if both else value
    return merged


def _refuse_truth_as_number(given: object, typed: object, name: str) -> None:
    """pydantic takes `seeds: true` for 1."""
    if isinstance(given, bool) and not isinstance(typed, bool):
        raise HertError(f"{name}: should be a number, not {str(given).lower()}")
    if isinstance(given, Mapping) and is_dataclass(typed):
        for key, value in given.items():
            _refuse_truth_as_number(value, getattr(typed, key), f"{name}.{key}".removeprefix("."))


def _explain(cls: type, fault: Any, where: str) -> str:
    keys = [str(key) for key in fault["loc"][1:]]
    name = ".".join([where, *keys] if where else keys)
    if fault["type"] == "unexpected_keyword_argument":
        for key in keys[:-1]:
            cls = get_type_hints(cls).get(key, object)
        known = [field.name for field in fields(cls)] if is_dataclass(cls) else []
        if close := get_close_matches(keys[-1].lower(), known, 1):
            return f"{name}: unknown key; did you mean '{close[0]}'?"
        return f"{name}: unknown key; the keys here are {', '.join(known)}"
    if fault["type"] == "missing":
        return f"{name}: missing"
    expected = {"dataclass_type": "should hold keys and values", "tuple_type": "should be a list"}
    return (
        f"{name}: {expected.get(fault['type'], fault['msg'].removeprefix('Input '))}, not {fault['input']!r}"
    )
