"""Choosing a method's settings on the seen classes. Queries and targets play no part."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np

from hert.compute import Compute
from hert.errors import HertError
from hert.evaluation.fitting import fit_once
from hert.evaluation.names import AT_HEADLINE, LEAVE_ONE_OUT
from hert.evaluation.scoring import score
from hert.evaluation.statistics import draws_for, holm, paired_p_value, run_noise
from hert.evaluation.twins import distinct_rows
from hert.methods.table import METHODS, load
from hert.methods.task import Run
from hert.progress import progress
from hert.running.plugins import code_files
from hert.storage.atomic import write_json
from hert.storage.digests import digest_of, file_hash
from hert.storage.features import FeatureTable

FEWEST_CLASSES = 4  # two to train on, and two to tell apart


@dataclass(frozen=True)
class Trial:
    """One setting's `paper_map`, as a mean over the held-out classes."""

    mean: float
    deviation: float | None  # over seeds
    p_value: float  # of its difference from the best, corrected for the number of settings


def seen_objects(table: FeatureTable) -> FeatureTable:
    """The training objects, with one of each group of twins, since finding a twin tells nothing."""
    seen = table[np.flatnonzero(table.split == "train")]
    return seen[distinct_rows(seen)]


def deal_folds(seen: FeatureTable, folds: int) -> list[list[str]]:
    """The classes that each fold holds out. They are dealt in turn, so each coarse class is in every fold."""
    names, sizes = np.unique(seen.fine, return_counts=True)
    classes = sorted(names[sizes > 1].tolist(), key=lambda name: (mode(seen.coarse[seen.fine == name]), name))
    if len(classes) < FEWEST_CLASSES:
        raise HertError(
            f"the seen classes are too few to tell settings apart: tuning needs {FEWEST_CLASSES} that have "
            f"two distinct objects or more, and there are {len(classes)}"
        )
    folds = min(folds, len(classes) // 2)
    return [classes[fold::folds] for fold in range(folds)]


def tune(
    seen: FeatureTable,
    folds: Sequence[Sequence[str]],
    method: str,
    candidates: Sequence[Any],
    seeds: int,
    compute: Compute,
    kept: Path,
) -> list[Trial | str]:
    """For each of the candidate settings its trial, or why it failed. Fits in `kept` are not redone."""
    info = load(method)[1]
    seeds = seeds if info.seeded else 1
    code = [] if method in METHODS else [file_hash(file) for file in code_files(method).values()]
    data = [_hash_rows(array) for array in (*seen.features.values(), seen.coarse, seen.fine)]
    scores = np.empty((len(candidates), seeds, sum(map(len, folds))))
    failures: dict[int, str] = {}
    for number, seed in progress(np.ndindex(len(candidates), seeds), "tuning", len(candidates) * seeds):
        key = digest_of(method, info.version, code, list(seen.features), data, repr(candidates[number]), seed)
        try:
            if number not in failures:
                run = Run(seed, candidates[number], compute)
                by_fold = [
                    _score_fold(seen, fold, method, run, kept / digest_of(key, fold)) for fold in folds
                ]
                scores[number, seed] = np.concatenate(by_fold)
        except HertError as error:  # such as a learning rate that diverges
            failures[number] = str(error)
    if len(failures) == len(candidates):
        raise HertError(f"every setting failed; the first: {failures[0]}")
    trials = _trials({number: each for number, each in enumerate(scores) if number not in failures})
    return [failures.get(number) or trials[number] for number in range(len(candidates))]


def _score_fold(seen: FeatureTable, fold: Sequence[str], method: str, run: Run, kept: Path) -> list[float]:
    """Each held-out class's score, when each held-out object is a query against the other held-out ones."""
    file = kept.with_suffix(".json")
    if not file.exists():
        table = replace(seen, split=np.where(np.isin(seen.fine, fold), "target", "train"))
        # Copies, since a user's method may change what it is given.
        embedding, _ = fit_once(deepcopy(table), method, Run(run.seed, deepcopy(run.settings), run.compute))
        scores = score(embedding, table, LEAVE_ONE_OUT)
        classes = table.fine[scores.queries]
        write_json(file, [scores.metrics[classes == name, AT_HEADLINE].mean() for name in fold])
    return json.loads(file.read_bytes())


def _trials(scores: Mapping[int, np.ndarray]) -> dict[int, Trial]:
    """From each setting's seeds x classes scores. The test is over classes, as the choice is for new ones."""
    best = max(scores, key=lambda number: scores[number].mean())
    others = [number for number in scores if number != best]
    p_values = []
    for number in others:
        gap = scores[number] - scores[best]
        noise = run_noise(gap.mean(1, keepdims=True), np.zeros((1, 1)), draws_for(gap.shape[1]))
        p_values.append(paired_p_value(gap.mean(0)[:, None], noise=noise)[0])
    corrected = dict(zip(others, holm(np.array(p_values)).tolist(), strict=True))
    return {
        number: Trial(
            float(each.mean()),
            float(each.mean(1).std(ddof=1)) if len(each) > 1 else None,
            corrected.get(number, 1.0),
        )
        for number, each in scores.items()
    }


def _hash_rows(array: np.ndarray) -> str:
    # NumPy pads strings to the longest of the whole column, which may be a query's label.
    return digest_of(array.tolist()) if array.dtype.kind == "U" else hashlib.sha256(array.data).hexdigest()
