"""docs/new-method.md, run as written, and repeated splits of a features file."""

import json
import re
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
from ruamel.yaml import YAML

from hert.datasets.fetch import fetch
from hert.datasets.settings import CatalogSettings
from hert.storage.features import read_features, write_features
from hert.storage.sheets import read_sheet
from tests.evaluation.small import small_table
from tests.pipeline.workspaces import TINY, Workspace, counted, jobs_built, new_workspace

PAGE = Path(__file__).parents[2] / "docs" / "new-method.md"


def test_the_page_leads_from_a_new_method_and_backbone_to_a_latex_table(tmp_path):
    fetch("demo", tmp_path / "path/to/meshes", CatalogSettings(demo_parts=48, demo_classes=12))
    workspace = Workspace(tmp_path)
    for language, text in re.findall(r"```(\w+)\n(.*?)```", PAGE.read_text(), re.DOTALL):
        if language == "python":
            (tmp_path / text.split()[1]).write_text(text)
        elif language == "yaml":
            workspace.set({key: TINY[key] for key in ("preprocess", "shards", "methods")})
            workspace.set({"catalog": {"seen_share": 0.6}})
            workspace.set(YAML(typ="safe").load(text))
        else:
            for line in text.splitlines():
                workspace.run(*shlex.split(line))

    assert json.loads((tmp_path / "tuned/tuning.json").read_text())["best"]["width"] in (4, 8, 16)
    latex = (tmp_path / "tables/tables.tex").read_text()
    assert re.search(
        r"^PCA \(ours\) & method & no & no & .* & hert & [+-]0\.\d+.* & [^&]*[01]\.\d{4} &", latex, re.M
    )
    assert "in 3 splits" in latex and "over 10 seeds" in latex
    features = [read_features(file) for file in sorted((tmp_path / "data/parts/features").glob("*.h5"))]
    assert [table.features["my_backbone_Distances"].shape for table in features] == [(48, 48)] * 3
    assert len({frozenset(table.fine[table.split == "train"]) for table in features}) > 1
    provenance = json.loads((tmp_path / "results/parts/provenance.json").read_text())
    assert workspace.run("hert", "--version").split()[-1] == provenance["packages"]["hert"]

    (tmp_path / "helper.py").write_text("POINTS = 256\n")
    backbone = tmp_path / "my_backbone.py"
    backbone.write_text("import helper\n" + backbone.read_text())
    target = "data/parts/features/backbones/my_backbone_Distances.h5"
    assert counted("embedded", workspace.run("snakemake", target)) == [48]
    assert not jobs_built(workspace.run("snakemake", target))
    (tmp_path / "helper.py").write_text("POINTS = 128\n")
    assert counted("embedded", workspace.run("snakemake", target)) == [48]


def test_a_features_file_is_split_again_and_keeps_its_seen_classes(tmp_path):
    table = small_table()
    write_features(tmp_path / "f.h5", table)
    params = {"catalog": {"splits": 2}, "benchmark": {"methods": [], "seeds": 1, "held_out": False}}
    workspace = new_workspace(tmp_path, "--dataset", "set=f.h5", params=params | {"methods": TINY["methods"]})
    workspace.run("snakemake")
    assert {row["splits"] for row in read_sheet(tmp_path / "tables/tables.csv")} == {"2"}

    def queries(name):
        made = read_features(tmp_path / f"data/set/features/{name}.h5")
        assert set(made.id[made.split == "train"]) == set(table.id[table.split == "train"])
        assert np.unique(made.fine[made.split == "query"], return_counts=True)[1].tolist() == [2] * 4
        return frozenset(made.id[made.split == "query"])

    first, second = queries("imported"), queries("imported.split2")
    assert first == set(table.id[table.split == "query"])
    workspace.set({"catalog": {"seed": 1, "splits": 1}})
    workspace.run("snakemake", "features")
    assert len({first, second, queries("imported")}) == 3

    write_features(tmp_path / "f.h5", replace(table, fine=np.where(table.fine == "h", "a", table.fine)))
    assert "set catalog.closed_set: true" in workspace.run("snakemake", "catalog", fails=True)
