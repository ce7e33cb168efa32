"""Fitting methods under every seed and protocol. Nothing here computes a score."""

import json
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np

from hert.compute import Compute
from hert.errors import HertError
from hert.evaluation.names import HELD_OUT, LEAVE_ONE_OUT, STANDARD
from hert.evaluation.settings import BenchmarkSettings
from hert.evaluation.similarity import check_embedding
from hert.evaluation.tasks import all_objects, make_task
from hert.methods.settings import MethodSettings
from hert.methods.table import describe, load
from hert.methods.task import Fitted, Run, Task
from hert.progress import progress
from hert.storage.features import FeatureTable, read_features
from hert.storage.hdf5 import create_hdf5, open_hdf5, write_strings


def fit_family(
    features: Path,
    methods: Sequence[str],
    settings: MethodSettings,
    benchmark: BenchmarkSettings,
    compute: Compute,
    out: Path,
    checkpoints: Path,
) -> None:
    """Write <protocol>/<method>/<seed>/{embedding,losses} to `out`. Fits in `checkpoints` are not redone."""
    protocols = [STANDARD, HELD_OUT] if benchmark.held_out else [STANDARD]
    files = {
        (protocol, name, seed): checkpoints / f"{protocol}-{name}-{seed}.h5"
        for protocol in protocols
        for name in methods
        for seed in range(benchmark.seeds if describe(name).seeded else 1)
    }
    rounds = [(seed, hold_out) for seed in range(benchmark.seeds) for hold_out in (False, True)]
    for seed, hold_out in progress(rounds, f"fitting {describe(methods[0]).family}", len(rounds)):
        wanted: dict[str, dict[str, Path]] = {}
        for (protocol, name, its_seed), path in files.items():
            if its_seed == seed and _needs_own_fit(name, protocol) == hold_out and not path.exists():
                wanted.setdefault(name, {})[protocol] = path
        if not wanted:
            continue
        table = read_features(features)  # afresh, since a user's method may change its arrays in place
        task = make_task(table, hold_out)
        shared: dict[Any, Any] = {}
        unfinished = checkpoints / f"{HELD_OUT if hold_out else STANDARD}-{seed}"
        for name, paths in wanted.items():
            run = Run(seed, _section(name, settings, benchmark), compute, shared, unfinished)
            fitted = _fit(name, task, run)
            for protocol, path in paths.items():
                write_fit(path, _embedding(name, fitted, table, protocol, hold_out), fitted.losses, table.id)

    with create_hdf5(out) as file:
        file.attrs[LEAVE_ONE_OUT] = benchmark.leave_one_out
        for (protocol, name, seed), path in files.items():
            with open_hdf5(path) as fit:
                for dataset in ("embedding", "losses"):
                    file[f"{protocol}/{name}/{seed}/{dataset}"] = fit[dataset][()]


def fit_once(
    table: FeatureTable, name: str, run: Run, protocol: str = STANDARD
) -> tuple[np.ndarray, dict[str, list[float]]]:
    """The embedding of each of the table's rows, and the training losses."""
    hold_out = _needs_own_fit(name, protocol)
    fitted = _fit(name, make_task(table, hold_out), run)
    return _embedding(name, fitted, table, protocol, hold_out), fitted.losses


def write_fit(path: Path, embedding: np.ndarray, losses: dict[str, list[float]], ids: np.ndarray) -> None:
    with create_hdf5(path) as file:
        file["embedding"] = embedding
        file["losses"] = json.dumps({stage: list(map(float, values)) for stage, values in losses.items()})
        write_strings(file, "id", ids)


def _needs_own_fit(name: str, protocol: str) -> bool:
    """A method that learns from training objects alone is the same model with the queries held out."""
    return protocol == HELD_OUT and describe(name).transductive


def _section(name: str, settings: MethodSettings, benchmark: BenchmarkSettings) -> Any:
    section = describe(name).section
    return getattr(settings, section) if section else deepcopy(benchmark.own_settings.get(name, {}))


def _fit(name: str, task: Task, run: Run) -> Fitted:
    fitted = load(name)(task, run)
    if not isinstance(fitted, Fitted):
        raise HertError(f"method '{name}' must return hert.methods.task.Fitted, not {type(fitted).__name__}")
    for stage, losses in fitted.losses.items():
        if not np.isfinite(losses).all():
            raise HertError(f"method '{name}' diverged: its loss '{stage}' is NaN or infinite")
    return fitted


def _embedding(name: str, fitted: Fitted, table: FeatureTable, protocol: str, hold_out: bool) -> np.ndarray:
    is_query = table.split == "query"
    in_task = ~is_query if hold_out else np.ones_like(is_query)
    given = np.asarray(fitted.embedding)
    check_embedding(given, table.id[in_task], f"the embedding by '{name}'")
    embedding = np.empty((len(in_task), given.shape[1]), np.result_type(given, np.float32))
    embedding[in_task] = given
    if protocol == HELD_OUT:
        objects = all_objects(table)
        for row in np.flatnonzero(is_query)[:, None]:  # one call each, so that no query can help another
            query = np.asarray(fitted.embed(objects[row]))
            check_embedding(query, table.id[row], f"the held-out embedding by '{name}'")
            if query.shape[1] != given.shape[1]:
                raise HertError(f"'{name}' embeds a query in {query.shape[1]} numbers, not {given.shape[1]}")
            embedding[row] = query
    return embedding
