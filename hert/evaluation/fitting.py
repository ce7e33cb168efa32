"""Fitting methods under every seed and protocol. Nothing here computes a score."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from hert.compute import Compute, one_thread
from hert.errors import HertError
from hert.evaluation.names import HELD_OUT, LEAVE_ONE_OUT, STANDARD
from hert.evaluation.settings import BenchmarkSettings
from hert.evaluation.similarity import check_embedding
from hert.evaluation.tasks import all_objects, make_task
from hert.methods.settings import MethodSettings
from hert.methods.table import METHODS, load
from hert.methods.task import Fitted, Run
from hert.methods.training import chunks
from hert.parallel import ordered_map
from hert.progress import progress
from hert.storage.features import FeatureTable, read_features, read_label_columns
from hert.storage.hdf5 import create_hdf5, open_hdf5, write_strings

Losses = dict[str, list[float]]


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
    infos = {name: load(name)[1] for name in methods}
    files = {
        (protocol, name, seed): checkpoints / f"{protocol}-{number}-{seed}.h5"
        for protocol in ([STANDARD, HELD_OUT] if benchmark.held_out else [STANDARD])
        for number, name in enumerate(methods)
        for seed in range(benchmark.seeds if infos[name].seeded else 1)
    }
    # By seed and by whether the queries are held out: each method's files still to write, by protocol.
    rounds: dict[tuple[int, bool], dict[str, dict[str, Path]]] = {}
    for (protocol, name, seed), path in files.items():
        if not path.exists():
            # A method that learns from training objects alone is fitted once for both protocols.
            hold_out = protocol == HELD_OUT and infos[name].transductive
            rounds.setdefault((seed, hold_out), {}).setdefault(name, {})[protocol] = path
    at_once = _rounds_at_once(features, methods, compute)
    compute = replace(compute, threads=compute.threads // at_once)

    def fit_round(which: tuple[int, bool]) -> None:
        seed, hold_out = which
        table = read_features(features)  # read again, since a user's method may change its arrays in place
        shared: dict[Any, Any] = {}
        unfinished = checkpoints / f"{HELD_OUT if hold_out else STANDARD}-{seed}"
        for name, paths in rounds[which].items():
            run = Run(seed, benchmark.settings_of(name, settings), compute, shared, unfinished)
            embedding, losses = _fit(table, name, run, hold_out)
            for protocol, path in paths.items():
                write_fit(path, embedding(protocol), losses, table.id)

    fitting = ordered_map(fit_round, sorted(rounds), at_once)
    list(progress(fitting, f"fitting {infos[methods[0]].family}", len(rounds)))

    with create_hdf5(out) as file:
        file.attrs[LEAVE_ONE_OUT] = benchmark.leave_one_out
        for (protocol, name, seed), path in files.items():
            with open_hdf5(path) as fit:
                for dataset in ("embedding", "losses"):
                    file[f"{protocol}/{name}/{seed}/{dataset}"] = fit[dataset][()]
        for name, info in infos.items():
            file[STANDARD][name].attrs["info"] = json.dumps(asdict(info))


def fit_once(table: FeatureTable, name: str, run: Run, protocol: str = STANDARD) -> tuple[np.ndarray, Losses]:
    """The embedding of each of the table's rows, and the training losses."""
    embedding, losses = _fit(table, name, run, protocol == HELD_OUT and load(name)[1].transductive)
    return embedding(protocol), losses


def write_fit(path: Path, embedding: np.ndarray, losses: Losses, ids: np.ndarray, **marks: bool) -> None:
    with create_hdf5(path) as file:
        file.attrs.update(marks)
        file["embedding"] = embedding
        file["losses"] = json.dumps({stage: list(map(float, values)) for stage, values in losses.items()})
        write_strings(file, "id", ids)


def _is_our_network(name: str) -> bool:
    """Tests check that these embed a batch as they would each object alone, and may be fitted in threads."""
    return name in METHODS and METHODS[name].seeded


def _rounds_at_once(features: Path, methods: Sequence[str], compute: Compute) -> int:
    """A fit uses a core for each chunk of rows. On a small set, the spare cores take other seeds."""
    if compute.device.type != "cpu" or not all(map(_is_our_network, methods)):
        return 1
    return max(1, compute.threads // len(chunks(len(read_label_columns(features).id), compute)))


@one_thread()
def _fit(
    table: FeatureTable, name: str, run: Run, hold_out: bool
) -> tuple[Callable[[str], np.ndarray], Losses]:
    """Fit on no more than the method says that it uses. Returns what embeds the table under a protocol."""
    method, info = load(name)
    is_query = table.split == "query"
    given = ~is_query if hold_out else np.ones_like(is_query)
    # Tests check that our own inductive methods do not learn from the retrieval set; a user's never sees it.
    if not info.transductive and name not in METHODS:
        given = table.split == "train"
        if not given.any():
            raise HertError(f"method '{name}' is fitted on training objects alone, and there are none")
    task = make_task(table, slice(None) if given.all() else given, info.uses_coarse)
    fitted = run.compute.or_cpu(
        lambda compute: method(
            task, run if compute is run.compute else replace(run, compute=compute, shared={})
        )
    )
    if not isinstance(fitted, Fitted):
        raise HertError(f"method '{name}' must return hert.methods.task.Fitted, not {type(fitted).__name__}")
    for stage, losses in fitted.losses.items():
        if not np.isfinite(losses).all():
            raise HertError(f"method '{name}' diverged: its loss '{stage}' is NaN or infinite")
    known = np.asarray(fitted.embedding)
    check_embedding(known, table.id[given], f"the embedding by '{name}'")

    @one_thread()
    def embed_table(protocol: str) -> np.ndarray:
        embedding = np.empty((len(given), known.shape[1]), np.result_type(known, np.float32))
        embedding[given] = known
        objects = all_objects(table, info.uses_coarse)
        unknown = np.flatnonzero(~given | (is_query & (protocol == HELD_OUT)))
        # Any other method gets one call for each, so that no object can help another.
        for rows in [unknown] if len(unknown) and _is_our_network(name) else unknown[:, None]:
            new = np.asarray(fitted.embed(objects[rows]))
            check_embedding(new, table.id[rows], f"the held-out embedding by '{name}'")
            if new.shape[1] != known.shape[1]:
                raise HertError(f"'{name}' embeds a query in {new.shape[1]} numbers, not {known.shape[1]}")
            embedding[rows] = new
        return embedding

    return embed_table, fitted.losses
