"""Making a workspace: a folder in which `snakemake` and `dvc repro` build data sets."""

import json
import subprocess
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from hert.datasets.table import PRESETS
from hert.errors import HertError
from hert.pipeline.dvc_file import DVC_FILE, dump, dvc_yaml
from hert.pipeline.params import PARAMS, Sections, read_params, resolve
from hert.storage.atomic import write_text
from hert.workflow import FOLDER

TEMPLATES = {
    "Snakefile": "workspace/Snakefile.txt",
    ".gitignore": "workspace/gitignore.txt",
    ".dvcignore": "workspace/dvcignore.txt",
    ".dvc/config": "workspace/dvc-config.txt",
    ".dvc/.gitignore": "workspace/dvc-gitignore.txt",
    "profiles/default/config.yaml": "profiles/local/config.yaml",
    "profiles/slurm/config.yaml": "profiles/slurm/config.yaml",
}
PARAMS_HEADING = """\
# Drives both `snakemake` and `dvc repro`. The sections after `datasets` hold for every data set,
# except where a data set repeats a key under its own name. docs/pipeline.md has the details.
"""


def init(folder: Path, datasets: Mapping[str, Path | None], up: str | None) -> None:
    """Write whichever files the folder lacks, and add the data sets to its params.yaml."""
    file = folder / PARAMS
    if file.exists():
        resolve(read_params(file))
        params, heading = YAML().load(file), ""
    else:
        params, heading = {"datasets": {}, **json.loads(json.dumps(asdict(Sections())))}, PARAMS_HEADING
        datasets = datasets or {"demo": None}
    for name, path in datasets.items():
        params["datasets"] = params.get("datasets") or {}  # it may have listed only indexes
        entry = _entry(folder, name, path, up)
        listed = params["datasets"].setdefault(name, entry)
        if any(listed.get(key) != entry[key] for key in ("path", "up") if key in entry):
            raise HertError(f"{file} already lists '{name}' with another path or up axis; edit it there")
    resolve(params)

    if datasets:
        write_text(file, heading + dump(params))
    for name, text in workspace_files().items():
        if not (folder / name).exists():
            write_text(folder / name, text)
    _start_git(folder)


def workspace_files() -> dict[str, str]:
    texts = {name: (FOLDER / template).read_text("utf-8") for name, template in TEMPLATES.items()}
    return {**texts, str(DVC_FILE): dvc_yaml()}


def _entry(folder: Path, name: str, path: Path | None, up: str | None) -> dict[str, Any]:
    if name not in PRESETS and (path is None or not path.exists()):
        found = f"{path} does not exist" if path else f"give its folder, as --dataset {name}=PATH"
        raise HertError(f"'{name}' is not a preset ({', '.join(PRESETS)}), and {found}")
    root = folder.resolve()
    path = (path or root / "data/raw" / name).resolve()
    if root.is_relative_to(path):
        raise HertError(f"the workspace cannot lie inside the meshes' folder {path}; choose another place")
    entry: dict[str, Any] = {
        "path": (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()
    }
    if up:
        entry["up"] = up
    if name == "demo":
        entry |= YAML().load(FOLDER / "workspace/demo.yaml")
    return entry


def _start_git(folder: Path) -> None:
    """DVC needs a repository that does not ignore the workspace."""
    ignored = subprocess.run(["git", "check-ignore", "-q", DVC_FILE], cwd=folder, capture_output=True)
    if ignored.returncode != 1:  # 0: ignored; 1: not ignored; 128: in no repository
        subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
