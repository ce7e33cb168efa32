"""dvc.yaml, made from the stage table. After the first, each of its stages runs Snakemake for one phase."""

import io
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from hert.pipeline import stages
from hert.pipeline.jobs import Job
from hert.pipeline.params import read_params, resolve
from hert.pipeline.stages import PHASES, STAGES
from hert.pipeline.state import STATE
from hert.storage import layout
from hert.storage.atomic import write_text
from hert.storage.layout import at

DVC_FILE = Path("dvc.yaml")
KEY = "${key}"
PREPARED = f"{STATE}/prepared/{{dataset}}"  # in neither git nor the cache, so that a clone prepares anew
# Outputs persist, as jobs reuse their rows and Snakemake may have built them already.
PLAIN = {"persist": True}
KINDS: dict[str, tuple[str, dict[str, Any]]] = {
    layout.METRICS: ("metrics", PLAIN),
    layout.CURVES: ("plots", PLAIN | {"x": "recall", "y": "precision"}),
}


def dvc_yaml() -> str:
    *per_dataset, last = PHASES
    entries: dict[str, Any] = {}
    earlier = [_fill(PREPARED), "${item.path}"]
    for phase in per_dataset:
        params = [f"datasets.{KEY}", *PHASES[phase].sections]
        stage = _stage(phase, f"snakemake {phase} --config only={KEY}", earlier, params)
        entries[phase] = {"foreach": "${datasets}", "do": stage}
        earlier = [_fill(path) for done in entries for path in _outputs(done)]
    first = {
        "cmd": f"hert prepare {KEY}",
        "params": [f"datasets.{KEY}.path"],
        "outs": [{_fill(PREPARED): {"cache": False}}],
    }
    entries = {"prepare": {"foreach": "${datasets}", "do": first}, **entries}
    # It depends on all of params.yaml, so that a mistyped key that no stage reads is still reported.
    entries[last] = _stage(last, f"snakemake {last}", ["results"], [{"params.yaml": None}])
    return "# Written by `hert init`. Cores and the executor are set in profiles/.\n" + dump(
        {"stages": entries}
    )


def prepare(name: str) -> None:
    """DVC refuses a stage whose raw folder is missing, so a preset's is made before it is filled."""
    dataset = resolve(read_params())[name]
    if dataset.preset and not dataset.path.exists():
        dataset.path.mkdir(parents=True)
    dataset.require_path(name)
    write_text(at(PREPARED, name), f"{name}\n")


def track_sources(jobs: Iterable[Job]) -> None:
    """Tell DVC of any model folder or method file that params.yaml names, so that it sees them change."""
    sources = [(job, path) for job in jobs for role, path in job.sources.items() if role != "raw"]
    if not sources or not DVC_FILE.exists():
        return
    document = YAML().load(DVC_FILE)
    for job, path in sources:
        deps = document["stages"][STAGES[job.stage].phase]["do"]["deps"]
        name = os.path.relpath(path) if path.absolute().is_relative_to(Path.cwd()) else str(path)
        if name not in deps and path.exists():
            deps.append(name)
            write_text(DVC_FILE, dump(document))


def dump(document: object) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width = 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(document, text)
    return text.getvalue()


def _stage(phase: str, command: str, deps: list[str], params: list[Any]) -> dict[str, Any]:
    # The version is in the command, which makes DVC run the stage again after an upgrade that changes it.
    version = ".".join(str(stage.version) for stage in STAGES.values() if stage.phase == phase)
    entry: dict[str, Any] = {"cmd": f"{command} # version {version}", "deps": deps, "params": params}
    for path in _outputs(phase):
        kind, options = KINDS.get(path, ("outs", PLAIN))
        entry.setdefault(kind, []).append({_fill(path): dict(options)})
    return entry


def _outputs(phase: str) -> list[str]:
    """The phase's folder, and whatever its jobs write outside it."""
    folder = PHASES[phase].folder
    files = [
        path
        for name, stage in STAGES.items()
        if stage.phase == phase
        for path in (*stage.outputs, stages.receipt_pattern(name))
    ]
    return [folder, *(path for path in files if not path.startswith(folder))] if folder else files


def _fill(pattern: str) -> str:
    return pattern.format(dataset=KEY)
