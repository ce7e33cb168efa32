"""The stage table, from which Snakemake's rules and dvc.yaml take their files.

A stage is one kind of job, and one Snakemake rule. A phase is one DVC stage and one Snakemake target.
"""

from dataclasses import dataclass

from hert.preprocessing import settings as shaping
from hert.storage import layout


@dataclass(frozen=True)
class Phase:
    sections: tuple[str, ...]  # of params.yaml
    folder: str | None = None  # where its jobs write, unless they write to results/


@dataclass(frozen=True)
class Stage:
    phase: str
    run: str  # module:function, in hert.pipeline.steps
    outputs: tuple[str, ...]  # {name} tells apart the jobs of one data set
    version: int = 1  # raise it when a change to the code changes the outputs
    fills_source: bool = False  # so its receipt holds the source as the job leaves it


PHASES = {
    "catalog": Phase(("catalog",), "data/{dataset}/catalog"),
    "preprocess": Phase(("preprocess", "shards"), "data/{dataset}/shapes"),
    "train": Phase(("catalog", "backbones", "benchmark.feature_sets"), "data/{dataset}/models"),
    "features": Phase(("catalog", "backbones", "benchmark.feature_sets"), "data/{dataset}/features"),
    "fit": Phase(("catalog", "methods", "benchmark"), "data/{dataset}/embeddings"),
    "evaluate": Phase(("benchmark",)),
    "report": Phase(("catalog", "preprocess", "shards", "backbones", "methods", "benchmark")),
    "tables": Phase(("datasets",), "tables"),
}

STAGES = {
    "fetch": Stage("catalog", "catalog:fetch_raw", (), fills_source=True),
    "label": Stage(
        "catalog", "catalog:label", (layout.CATALOG, layout.LABELLING, layout.MESH_HASHES), version=2
    ),
    "shard": Stage("preprocess", "shapes:shard", (layout.SHARD,), version=shaping.VERSION),
    "list_rejected": Stage("preprocess", "shapes:list_rejected", (layout.REJECTED,)),
    "screen": Stage("preprocess", "shapes:screen", (layout.SCREENED, layout.SHAPE_KEYS)),
    "training_set": Stage("train", "splits:training_set", (layout.TRAINING_SET,)),
    "redraw": Stage("train", "splits:redraw", (layout.SPLIT, layout.SPLIT_TRAINING_SET)),
    "train_backbone": Stage("train", "features:train_backbone", (layout.WEIGHTS,)),
    "embed": Stage("features", "features:embed_shapes", (layout.VECTORS, layout.MODEL), version=2),
    "assemble": Stage("features", "features:assemble", (layout.FEATURES,), version=2),
    "fit_methods": Stage("fit", "results:fit_methods", (layout.EMBEDDINGS,), version=2),
    "score": Stage(
        "evaluate",
        "results:score",
        (layout.METRICS, layout.CURVES, layout.SCORES, layout.PROVENANCE),
        version=3,
    ),
    "page": Stage("report", "results:page", (layout.REPORT,), version=3),
    "card": Stage("report", "results:card", (layout.CARD,), version=3),
    "tabulate": Stage("tables", "results:tabulate", (*layout.TABLES, layout.OVERVIEW), version=3),
}


def receipt_pattern(stage: str) -> str:
    folder = PHASES[STAGES[stage].phase].folder or "results/{dataset}"
    many = any("{name}" in output for output in STAGES[stage].outputs)
    return f"{folder}/{layout.receipt_name(stage, '{name}' if many else '')}"
