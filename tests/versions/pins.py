"""Pins: what each job makes of a tiny input, with the versions and settings under which it did.

    python -m tests.versions.pins

records them anew, and refuses if an output has changed while its job's receipt would stay the same, since
users would then keep the old result.
"""

import json
import os
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

import numpy as np

from hert.pipeline import state
from hert.pipeline.params import resolve
from hert.pipeline.plan import plan
from hert.pipeline.receipts import read_receipt
from hert.pipeline.runner import run_job
from hert.pipeline.stages import STAGES
from hert.preprocessing.settings import VERSION, PreprocessSettings
from hert.running.workers import Failure, Workers
from hert.shaping import Shaper
from hert.storage.atomic import write_json
from hert.storage.digests import digest_of
from hert.storage.features import FeatureTable, write_features
from tests.versions.summaries import differences, summarise_array, summarise_file

PINS = Path(__file__).with_name("pins.json")
CASES = Path(__file__).parents[1] / "preprocessing"
FILES = (
    "mesh-cases/glb_nested_transforms.glb",
    "mesh-cases/obj_concave_ngon.obj",
    "mesh-cases/off_colours_quads.off",
    "mesh-cases/stl_bom_crlf.stl",
    "step-cases/four_pins_inch.step",
)
TOLERANCE = 0.003
RENDERED_TOLERANCE = 0.05  # releases of Mesa draw the edges of faces differently

# Training would amplify the small differences between renders. So the meshes are taken only as far as
# features, and the methods are fitted on fixed numbers.
LIGHT = {"hidden": 16, "code": 8, "epochs": 2, "coarse_code": 4, "coarse_epochs": 2}
PARAMS = {
    "datasets": {
        "demo": {"path": "demo", "catalog": {"demo_parts": 12, "demo_classes": 6, "splits": 1}},
        "numbers": {"path": "numbers.h5", "catalog": {"splits": 2}},
    },
    "preprocess": {"size": 56},
    "shards": {"count": 1},
    "backbones": {
        "mvcnn": {"size": 32},
        "pointnet": {"epochs": 1},
        "shapenets": {"epochs": 1},
        "foundation": {"size": 56},
        "siglip": {"views": 1},
    },
    "methods": {
        "hert": {"k": 3, "hre": {"hidden": 16, "code": 8, "epochs": 2}, "set": {"width": 8, "epochs": 2}},
        **dict.fromkeys(["sdml", "cmcl", "trangcn", "c2ae"], LIGHT),
        "mmsae": {"code": 8, "alternations": 1, "coarse_code": 4, "coarse_epochs": 2},
        "hgm2r": LIGHT | {"k": 3, "autoencoder_epochs": 2, "width": 8},
    },
    "benchmark": {"seeds": 1, "held_out": False},
}
PHASES_OF_MESHES = ("catalog", "preprocess", "train", "features")


def measure() -> dict:
    """By job: its `versions`, a hash of its `settings`, the jobs that it `reads`, and its `outputs`."""
    in_float32 = patch("torch.cpu.get_capabilities", dict)  # so that every processor gives the same pins
    with tempfile.TemporaryDirectory() as folder, chdir(folder), patch.dict(os.environ), in_float32:
        return _measure_files() | _measure_jobs()


def unversioned_changes(old: dict, new: dict) -> list[str]:
    """A line for each job whose outputs have changed although nothing would make it run again."""
    changed = {job: _changed_parts(old.get(job), pin) for job, pin in new.items()}
    return [
        f"{job}: {', '.join(changed[job][:4])} changed; raise the version ({new[job]['versions']})"
        for job in new.keys() & old.keys()
        if changed[job] and _same_receipt(old[job], new[job]) and not any(map(changed.get, new[job]["reads"]))
    ]


def outdated(old: dict, new: dict) -> list[str]:
    """The jobs whose pins no longer describe them."""
    both = [job for job in old if job in new]
    stale = [
        job for job in both if _changed_parts(old[job], new[job]) or not _same_receipt(old[job], new[job])
    ]
    return sorted([*stale, *(old.keys() ^ new.keys())])


def _same_receipt(old: dict, new: dict) -> bool:
    return all(old[key] == new[key] for key in ("versions", "settings", "reads"))


def _changed_parts(old: dict | None, new: dict) -> list[str]:
    return differences(old["outputs"] if old else {}, new["outputs"], new["tolerance"])


def _measure_files() -> dict:
    """The demo is all STL with a known up axis, so these cover other formats and the search for a pose."""
    with Workers() as workers:
        rows = list(workers.map(Shaper("unknown", PreprocessSettings(size=56)), (CASES / f for f in FILES)))
    assert not any(isinstance(row, Failure) for row in rows), rows
    return {
        f"preprocess {file}": {
            "versions": {"preprocessing": VERSION},
            "settings": "",
            "reads": [],
            "tolerance": RENDERED_TOLERANCE,
            "outputs": {name: summarise_array(array) for name, array in row.items()},
        }
        for file, row in zip(FILES, rows, strict=True)
    }


def _measure_jobs() -> dict:
    _write_numbers(Path("numbers.h5"))
    pins: dict = {}
    for name, entry in PARAMS["datasets"].items():
        params = PARAMS | {"datasets": {name: entry}}
        write_json(state.RUN, {"params": params, "forced": []})
        makers = {}
        for job in plan(resolve(params)):
            if name == "demo" and STAGES[job.stage].phase not in PHASES_OF_MESHES:
                continue
            run_job(job.key, threads=1, gpu=False)
            receipt = read_receipt(job)
            pins[str(job)] = {
                "versions": {job.stage: receipt["code_version"], **receipt["versions"]},
                "settings": digest_of(receipt["settings"])[:8],
                "reads": sorted({makers[path] for path in job.inputs}),
                "tolerance": RENDERED_TOLERANCE if name == "demo" else TOLERANCE,
                "outputs": {
                    f"{path.name} {part}": summary
                    for path in job.outputs
                    if path.name != "provenance.json"  # which describes the machine
                    for part, summary in summarise_file(path).items()
                },
            }
            makers |= dict.fromkeys([*job.outputs, job.receipt], str(job))
    return pins


def _write_numbers(path: Path) -> None:
    """Eight classes of six objects in two modalities. The first four classes are seen."""
    chance, fine = np.random.RandomState(0), np.arange(48) // 6
    features = {
        name: (chance.standard_normal((8, 10))[fine] + chance.standard_normal((48, 10))).astype(np.float32)
        for name in "ab"
    }
    split = np.where(fine < 4, "train", np.where(np.arange(48) % 6 < 2, "query", "target"))
    labels = [np.char.add(kind, values.astype(str)) for kind, values in (("c", fine % 2), ("f", fine))]
    write_features(path, FeatureTable(features, np.char.add("o", np.arange(48).astype(str)), *labels, split))


def main() -> str | None:
    old, new = json.loads(PINS.read_bytes()) if PINS.exists() else {}, measure()
    if faults := unversioned_changes(old, new):
        return "\n".join(["Not recorded:", *faults])
    renewed = outdated(old, new)  # the others stay as they are, so that small drifts cannot add up
    lines = [f"{json.dumps(job)}: {json.dumps((new if job in renewed else old)[job])}" for job in new]
    PINS.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    print(f"Recorded: {', '.join(renewed) or 'nothing new'}")
    return None


if __name__ == "__main__":
    sys.exit(main())
