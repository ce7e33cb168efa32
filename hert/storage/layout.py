"""Where a workspace keeps each file of a data set."""

from pathlib import Path

CATALOG = "data/{dataset}/catalog/catalog.csv"
LABELLING = "data/{dataset}/catalog/catalog.json"  # how it was labelled, and what was left out
MESH_HASHES = "data/{dataset}/catalog/meshes.json"
SHARD = "data/{dataset}/shapes/{name}.h5"
REJECTED = "results/{dataset}/rejected.csv"
SCREENED = "data/{dataset}/shapes/catalog.csv"  # less the rejected
SHAPE_KEYS = "data/{dataset}/shapes/keys.json"
TRAINING_SET = "data/{dataset}/models/training_set.json"
SPLIT = "data/{dataset}/models/splits/{name}.csv"  # as SCREENED, for the second split and later ones
SPLIT_TRAINING_SET = "data/{dataset}/models/splits/{name}.json"
WEIGHTS = "data/{dataset}/models/{name}.safetensors"
VECTORS = "data/{dataset}/features/backbones/{name}.h5"
MODEL = "data/{dataset}/features/backbones/{name}.json"  # the code and weights that made the vectors
FEATURES = "data/{dataset}/features/{name}.h5"
EMBEDDINGS = "data/{dataset}/embeddings/{name}.h5"  # the name is <feature set>-<family of methods>
METRICS = "results/{dataset}/metrics.json"
CURVES = "results/{dataset}/pr.csv"
SCORES = "results/{dataset}/scores.h5"
PROVENANCE = "results/{dataset}/provenance.json"
REPORT = "results/{dataset}/report.html"
CARD = "results/{dataset}/card.html"
TABLES = ("tables/tables.md", "tables/tables.csv", "tables/tables.tex")
OVERVIEW = "tables/index.html"  # links every data set's pages


def at(pattern: str, dataset: str, name: str = "") -> Path:
    return Path(pattern.format(dataset=dataset, name=name))


def receipt_name(stage: str, name: str = "") -> str:
    """Within the folder that the stage writes to."""
    return f".receipts/{stage}{name and '-'}{name}.json"
