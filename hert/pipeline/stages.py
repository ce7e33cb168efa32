"""The stage table, from which Snakemake's rules and dvc.yaml take their files.

A stage is one kind of job, and one Snakemake rule. A phase is one DVC stage and one Snakemake target.
"""

from dataclasses import dataclass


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
    "train": Phase(("backbones", "benchmark.feature_sets"), "data/{dataset}/models"),
    "features": Phase(("backbones", "benchmark.feature_sets"), "data/{dataset}/features"),
    "fit": Phase(("methods", "benchmark"), "data/{dataset}/embeddings"),
    "evaluate": Phase(("benchmark",)),
    "report": Phase(("catalog", "preprocess", "shards", "backbones", "methods", "benchmark")),
    "tables": Phase(("datasets",), "tables"),
}

CATALOG = "data/{dataset}/catalog/catalog.csv"
LABELLING = "data/{dataset}/catalog/catalog.json"  # how it was labelled, and what was left out
MESH_HASHES = "data/{dataset}/catalog/meshes.json"
SHARD = "data/{dataset}/shapes/{name}.h5"
REJECTED = "results/{dataset}/rejected.csv"
SCREENED = "data/{dataset}/shapes/catalog.csv"  # less the rejected
SHAPE_KEYS = "data/{dataset}/shapes/keys.json"
TRAINING_SET = "data/{dataset}/models/training_set.json"
WEIGHTS = "data/{dataset}/models/{name}.safetensors"
VECTORS = "data/{dataset}/features/backbones/{name}.h5"
FEATURES = "data/{dataset}/features/{name}.h5"
EMBEDDINGS = "data/{dataset}/embeddings/{name}.h5"  # the name is <feature set>-<family of methods>
METRICS = "results/{dataset}/metrics.json"
CURVES = "results/{dataset}/pr.csv"
SCORES = "results/{dataset}/scores.h5"
REPORT = "results/{dataset}/report.html"
CARD = "results/{dataset}/card.html"
TABLES = ("tables/tables.md", "tables/tables.csv", "tables/tables.tex")

STAGES = {
    "fetch": Stage("catalog", "catalog:fetch_raw", (), fills_source=True),
    "label": Stage("catalog", "catalog:label", (CATALOG, LABELLING, MESH_HASHES)),
    "shard": Stage("preprocess", "shapes:shard", (SHARD,), version=2),
    "list_rejected": Stage("preprocess", "shapes:list_rejected", (REJECTED,)),
    "screen": Stage("preprocess", "shapes:screen", (SCREENED, SHAPE_KEYS)),
    "training_set": Stage("train", "features:training_set", (TRAINING_SET,)),
    "train_backbone": Stage("train", "features:train_backbone", (WEIGHTS,)),
    "embed": Stage("features", "features:embed_shapes", (VECTORS,)),
    "assemble": Stage("features", "features:assemble", (FEATURES,)),
    "fit_methods": Stage("fit", "results:fit_methods", (EMBEDDINGS,)),
    "score": Stage("evaluate", "results:score", (METRICS, CURVES, SCORES)),
    "page": Stage("report", "results:page", (REPORT,)),
    "card": Stage("report", "results:card", (CARD,)),
    "tabulate": Stage("tables", "results:tabulate", TABLES),
}


def receipt_pattern(stage: str) -> str:
    folder = PHASES[STAGES[stage].phase].folder or "results/{dataset}"
    many = any("{name}" in output for output in STAGES[stage].outputs)
    return f"{folder}/.receipts/{stage}{'-{name}' if many else ''}.json"
