"""What runs when `dvc` starts in a workspace, called by hert-dvc.pth in site-packages.

DVC has no plug-in point, and runs no command of ours while it believes the workspace to be fresh. So this
is the only place from which it can be told of an upgrade or of a change that it cannot see. It changes
nothing in DVC's code, and does nothing outside a workspace whose dvc.yaml we wrote.
"""

import argparse
import os
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

from hert.evaluation.names import METRICS

HOOKED = "HERT_DVC_HOOK"  # in the environment of DVC's commands, if this module has run
SIGNATURE = "hert prepare"  # the command by which a dvc.yaml is known to be ours
JUDGING = ("repro", "status", "commit", "exp run")  # the commands that compare the workspace with dvc.lock

# Columns of `dvc exp show`: the scores of HERT and of users' methods, and whatever else differs between rows.
ALWAYS_SHOWN = r"(.*:)?[^.]+\.(hert|[\w.]+:\w+)\.paper_map$"
HIDDEN = "|".join(
    [
        rf"(?!.*(own_settings|\.paper_map$)).*\..*\.({'|'.join(METRICS)})(_\w+)?$",  # the other metrics
        r".*\.hert_(?!plus)\w+\.paper_map$",  # the ablations, which all change with HERT's settings
        r"(\.hert|data|results)([/\\][^:]*)?$",  # the hashes of our stamps and files
    ]
)


@cache  # Python reads the .pth files of a virtual environment twice
def run() -> None:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--cd", nargs="?", default=".", const=".")
    options, rest = parser.parse_known_args()
    words = [word for word in rest if not word.startswith("-")]
    command = " ".join(["exp", *words[1:2]] if words[:1] in (["exp"], ["experiments"]) else words[:1])
    if not (workspace := _workspace(Path(options.cd))):
        return
    os.environ[HOOKED] = "1"
    if command in JUDGING:
        subprocess.run([sys.executable, "-P", "-m", "hert", "prepare"], cwd=workspace)
    if command == "exp run":
        sys.argv[1:] = map(_allow_absent_key, sys.argv[1:])
    if command == "exp show" and not re.search(r" --(only|drop|keep|json)", " ".join(sys.argv)):
        sys.argv += ["--only-changed", "--keep", ALWAYS_SHOWN, "--drop", HIDDEN]


def _workspace(start: Path) -> Path | None:
    root = next((f for f in (start.resolve(), *start.resolve().parents) if (f / ".dvc").is_dir()), None)
    ours = root and (root / "dvc.yaml").is_file() and SIGNATURE.encode() in (root / "dvc.yaml").read_bytes()
    return root if ours else None


def _allow_absent_key(word: str) -> str:
    """`-S key=value` needs `++` where params.yaml leaves the key at its default."""
    if match := re.fullmatch(r"((?:-S|--set-param=)?(?:params\.yaml:)?)(\w+(?:\.[\w-]+)+)(=.*)", word):
        from hert.pipeline.params import is_setting

        if is_setting(match[2]):
            return f"{match[1]}++{match[2]}{match[3]}"
    return word
