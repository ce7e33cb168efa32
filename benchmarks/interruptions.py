"""Kill the demo at random moments, and check that every build still ends as the unbroken one did.

python -m benchmarks.interruptions [--runs 20] [--parts 210]
"""

import argparse
import hashlib
import os
import random
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import seconds
from benchmarks.pipeline import ENV, change_params, run
from hert.pipeline.workspace import init

WAYS = {
    "SIGKILL": lambda pid: os.killpg(pid, signal.SIGKILL),
    "Ctrl-C": lambda pid: os.killpg(pid, signal.SIGINT),
    "SIGKILL to Snakemake alone": lambda pid: os.kill(pid, signal.SIGKILL),
}


def new_demo(folder: str, options: argparse.Namespace) -> Path:
    init(Path(folder), {}, None)
    demo = {"catalog": {"demo_parts": options.parts, "demo_classes": min(21, options.parts // 5)}}
    if options.methods:
        demo["benchmark"] = {"methods": options.methods}
    change_params(Path(folder), {"datasets": {"demo": demo}})
    return Path(folder)


def contents(workspace: Path) -> dict[Path, bytes]:
    """Every file that was built, the scores among them."""
    files = (file for top in ("data", "results", "tables") for file in (workspace / top).rglob("*"))
    return {f.relative_to(workspace): hashlib.sha256(f.read_bytes()).digest() for f in files if f.is_file()}


def interrupt(workspace: Path, way: str, after: float) -> bool:
    """Whether the build was cut short."""
    command = ["env", "--default-signal=INT", "snakemake"]  # which a script in the background would ignore
    quiet = subprocess.DEVNULL
    build = subprocess.Popen(command, cwd=workspace, env=ENV, stdout=quiet, stderr=quiet, process_group=0)
    try:
        if build.wait(after):
            raise RuntimeError("the build failed by itself")
    except subprocess.TimeoutExpired:
        WAYS[way](build.pid)
    return build.wait() != 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--parts", type=int, default=210)
    parser.add_argument("--methods", nargs="+", help="fewer than all")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        unbroken = new_demo(folder, options)
        length = seconds(lambda: run(unbroken, "snakemake"), 1)
        expected = contents(unbroken)
    print(f"unbroken: {length:.0f} s, {len(expected)} files", flush=True)

    chance, killed, faults = random.Random(options.seed), 0, 0
    while killed < options.runs:
        way, after = chance.choice(list(WAYS)), chance.uniform(0, length)
        with tempfile.TemporaryDirectory() as folder:
            workspace = new_demo(folder, options)
            if not interrupt(workspace, way, after):
                continue
            rest = seconds(lambda workspace=workspace: run(workspace, "snakemake"), 1)
            differing = sorted({str(path) for path, _ in contents(workspace).items() ^ expected.items()})
        killed, faults = killed + 1, faults + bool(differing)
        outcome = ", ".join(differing) or "the same"
        print(f"{killed}: {way} after {after:.0f} s, finished in {rest:.0f} s more: {outcome}", flush=True)
    print(f"{killed - faults} of {killed} ended as the unbroken build did")
    return faults


if __name__ == "__main__":
    sys.exit(main())
