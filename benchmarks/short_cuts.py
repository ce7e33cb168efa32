"""What fewer views and merged patches gain and cost on a built data set, beside transformers on all views.

python -m benchmarks.short_cuts data/so-psb [--out whole-views.h5]
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from benchmarks.foundation import SETTINGS, whole_views
from hert.backbones.embedding import embed, load_backbone
from hert.compute import Compute
from hert.evaluation.fitting import fit_once
from hert.evaluation.names import LEAVE_ONE_OUT, METRICS, STANDARD
from hert.evaluation.scoring import score
from hert.evaluation.statistics import bootstrap_interval
from hert.methods.settings import HertPlusSettings
from hert.methods.task import Run
from hert.progress import progress
from hert.storage.built import BuiltSet
from hert.storage.features import FeatureTable, write_features

METHODS = {"cosine": None, "coarse_first": None, "hert_plus": HertPlusSettings()}


def both_features(built: BuiltSet, compute: Compute) -> tuple[list[FeatureTable], np.ndarray]:
    """Ours and the baseline's, and the seconds that each took a mesh. They take turns, to share any load."""
    model, plain = load_backbone("foundation", SETTINGS, None, compute), whole_views(compute.device)
    ways = (
        lambda views: next(embed(model, [views], compute)),
        lambda views: plain(torch.tensor(views)[None])[0],
    )
    entries, vectors, seconds = built.entries(), ([], []), np.zeros(2)
    with built.shapes() as shapes:
        for views in progress(shapes.each("views", (e.path for e in entries)), "embedding", len(entries)):
            for which, way in enumerate(ways):
                start = time.perf_counter()
                vectors[which].append(np.asarray(way(views)))
                seconds[which] += time.perf_counter() - start
    labels = FeatureTable({}, *map(np.array, zip(*entries, strict=True)))
    return [replace(labels, features={"foundation": np.stack(v)}) for v in vectors], seconds / len(entries)


def by_query(table: FeatureTable, method: str, protocol: str, compute: Compute) -> np.ndarray:
    embedding, _ = fit_once(table, method, Run(0, METHODS[method], compute), protocol)
    return score(embedding, table, protocol).metrics[:, [METRICS.index("paper_map")]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--out", type=Path, help="keep the baseline's features")
    options, compute = parser.parse_args(), Compute.choose("cpu")
    tables, (fast, slow) = both_features(BuiltSet(options.folder), compute)
    if options.out:
        write_features(options.out, tables[1])
    print(f"A mesh on one core: {fast:.3f} s, against {slow:.3f} s: {slow / fast:.1f}x\n")
    print("| method | protocol | ours | all views | loss | 95% interval |\n|---|---|--:|--:|--:|--:|")
    for method in METHODS:
        for protocol in (STANDARD, LEAVE_ONE_OUT):
            ours, whole = (by_query(table, method, protocol, compute) for table in tables)
            (low,), (high,) = bootstrap_interval(whole - ours)
            means = f"{ours.mean():.4f} | {whole.mean():.4f} | {(whole - ours).mean():.4f}"
            print(f"| `{method}` | {protocol} | {means} | {low:.4f} to {high:.4f} |")


if __name__ == "__main__":
    main()
