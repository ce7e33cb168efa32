"""dvc.yaml, made from the stage table. After the first, each of its stages runs Snakemake for one phase."""

import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from hert.errors import HertError
from hert.pipeline import stages
from hert.pipeline.dvc_hook import SIGNATURE
from hert.pipeline.jobs import Job
from hert.pipeline.params import as_written
from hert.pipeline.stages import PHASES, STAGES
from hert.pipeline.state import FOR_DVC, STATE
from hert.storage import layout
from hert.storage.atomic import write_text

DVC_FILE = Path("dvc.yaml")
HEADING = "# Written by `hert init` and kept up to date. What you add is kept. Cores are set in profiles/.\n"
KEY = "${key}"
PREPARED = f"{STATE}/prepared/{{dataset}}"  # in neither git nor the cache, so that a clone prepares anew
# Outputs persist, as jobs reuse their rows and Snakemake may have built them already.
PLAIN = {"persist": True}
KINDS: dict[str, tuple[str, dict[str, Any]]] = {
    layout.METRICS: ("metrics", PLAIN),
    layout.CURVES: ("plots", PLAIN | {"x": "recall", "y": "precision"}),
}
OUTPUT_LISTS = ("outs", "metrics", "plots")
# Entries that this or an earlier release wrote. Any other entry in one of our stages is the user's.
GENERATED = (f"{STATE}/", f"data/{KEY}/", f"results/{KEY}/", "${item.path}")


def dvc_yaml() -> str:
    return HEADING + dump({"stages": _stages()})


def stamp_path(phase: str, dataset: str) -> str:
    return f"{FOR_DVC.as_posix()}/{phase}{dataset and '-'}{dataset}"


def update_dvc_file(jobs: Iterable[Job], always_prepare: bool | None = None) -> bool:
    """Bring our stages in line with this release, and return whether that changed the file."""
    if not DVC_FILE.is_file() or SIGNATURE.encode() not in DVC_FILE.read_bytes():
        return False
    yaml = YAML()
    yaml.preserve_quotes = True
    try:
        document = yaml.load(DVC_FILE)
    except YAMLError as error:
        raise HertError(f"{DVC_FILE} is not valid YAML: {error}") from None
    before, listed = dump(document), document.get("stages", {})
    if not _command(listed.get("prepare", {})).startswith(SIGNATURE):
        return False

    sources = {Path(as_written(path)) for job in jobs for path in job.sources.values()}
    ours = _stages()
    if upstream := _made_by_dvc(sources, [stage for name, stage in listed.items() if name not in ours]):
        _body(ours["prepare"])["deps"] = upstream
    for name, stage in ours.items():
        # A stage that the user has removed, or given a command of their own, is left so.
        if name in listed and _command(listed[name]).split()[:2] == _command(stage).split()[:2]:
            _merge(_body(listed[name]), _body(stage), {path.absolute() for path in sources})
    if always_prepare:
        _body(listed["prepare"])["always_changed"] = True
    elif always_prepare is not None:
        _body(listed["prepare"]).pop("always_changed", None)

    if changed := dump(document) != before:
        write_text(DVC_FILE, dump(document))
    return changed


def dump(document: object) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width = 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(document, text)
    return text.getvalue()


def _stages() -> dict[str, Any]:
    *per_dataset, last = PHASES
    first = {
        "cmd": f"{SIGNATURE} {KEY}",
        "params": [f"datasets.{KEY}.path"],
        "outs": [{_fill(PREPARED): {"cache": False}}],
    }
    entries: dict[str, Any] = {"prepare": {"foreach": "${datasets}", "do": first}}
    earlier: list[str] = []
    for phase in per_dataset:
        deps = [stamp_path(phase, KEY), *(earlier or [_fill(PREPARED)])]
        params = [f"datasets.{KEY}", *PHASES[phase].sections]
        stage = _stage(phase, f"snakemake {phase} --config only={KEY}", deps, params)
        entries[phase] = {"foreach": "${datasets}", "do": stage}
        earlier += map(_fill, _outputs(phase))
    # It depends on all of params.yaml, so that a mistyped key that no stage reads is still reported.
    deps = [stamp_path(last, ""), "results"]
    entries[last] = _stage(last, f"snakemake {last}", deps, [{"params.yaml": None}])
    return entries


def _stage(phase: str, command: str, deps: list[str], params: list[Any]) -> dict[str, Any]:
    entry: dict[str, Any] = {"cmd": command, "deps": deps, "params": params}
    for path in _outputs(phase):
        kind, options = KINDS.get(path, ("outs", PLAIN))
        entry.setdefault(kind, []).append({_fill(path): dict(options)})
    return entry


def _merge(stage: dict[str, Any], ours: dict[str, Any], sources: set[Path]) -> None:
    """Earlier releases ended a command with its version, and listed `sources` among the dependencies."""
    stage["cmd"] = re.sub(r" # version [\d.]+$", "", stage["cmd"])
    for kind in ("deps", "params", *OUTPUT_LISTS):
        wanted = {_name(entry): entry for entry in ours.get(kind, [])}
        entries = stage.get(kind, [])
        for entry in list(entries):
            name = _name(entry)
            generated = name.startswith(GENERATED) or (kind == "deps" and Path(name).absolute() in sources)
            if name in wanted:
                del wanted[name]
            elif generated:
                entries.remove(entry)
        entries.extend(wanted.values())
        if entries:
            stage[kind] = entries
        else:
            stage.pop(kind, None)


def _made_by_dvc(sources: set[Path], users_stages: list[dict[str, Any]]) -> list[str]:
    """The sources that come from `dvc add` or the user's own stages, which must then run before ours."""
    made = [Path(_name(out)) for stage in users_stages for out in _body(stage).get("outs", [])]
    return sorted(
        source.as_posix()
        for source in sources
        if (not source.is_absolute() and Path(f"{source}.dvc").is_file())
        or any(source.is_relative_to(out) or out.is_relative_to(source) for out in made)
    )


def _body(stage: dict[str, Any]) -> dict[str, Any]:
    return stage.get("do", stage)


def _command(stage: dict[str, Any]) -> str:
    return str(_body(stage).get("cmd", ""))


def _name(entry: str | dict[str, Any]) -> str:
    return entry if isinstance(entry, str) else next(iter(entry))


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
