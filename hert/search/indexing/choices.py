"""From what the user asked for, and what the index has, to the spec of an update."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from hert.backbones.hub import hash_weights
from hert.backbones.table import describe
from hert.errors import HertError
from hert.running.validation import merge, validate
from hert.search.indexing.built_set import servable, settings_of, shaping_of
from hert.search.settings import IndexSettings
from hert.search.spec import EmbeddingSpec, Network
from hert.storage.built import BuiltSet


def chosen(up: str | None, unit: str | None, model: str | None, others: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that have options of their own, joined with the others."""
    named = {"up": up, "unit": unit, "foundation": model and {"model": str(model)}}
    return merge(others, {key: value for key, value in named.items() if value})


def spec_for(old: EmbeddingSpec | None, built: BuiltSet, given: Mapping[str, Any]) -> EmbeddingSpec:
    """`given` is laid over the settings that the index has already."""
    own = settings_of(built) if built.exists() else {}
    asked = merge(own, given)
    start = old.settings if old else IndexSettings(backbones=servable(built, IndexSettings.backbones))
    settings = validate(IndexSettings, merge(asdict(start), asked))
    if lacking := set(settings.backbones) - set(servable(built, settings.backbones)):
        raise HertError(f"{built.folder} was built before there was {', '.join(lacking)}: build it again")
    if own and (settings.up, asdict(settings.preprocess)) != (own["up"], own["preprocess"]):
        raise HertError(f"{built.folder} has its own up axis and views: for others, index its raw meshes")
    networks = {}
    for name in sorted(settings.backbones):
        if old and name in old.networks and "model" not in asked.get(name, {}):
            weights = old.networks[name].weights  # so that a model never changes unasked
        else:
            model = settings.model_of(name)
            if model and (folder := Path(model).expanduser()).is_dir():
                section = replace(getattr(settings, name), model=str(folder.absolute()))
                settings = replace(settings, **{name: section})
            weights = hash_weights(model)
        networks[name] = Network(describe(name).version, weights)
    if own:
        return EmbeddingSpec(settings, networks, shaping_of(built)["code_version"], isolation_version=0)
    return EmbeddingSpec(settings, networks)
