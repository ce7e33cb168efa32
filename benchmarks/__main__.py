"""`make bench`: every topic's rows, each beside its baseline, as one Markdown table."""

import argparse
import importlib
import platform
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

TOPICS = (
    *("reading", "preprocess", "foundation", "backbones", "methods", "metrics", "pipeline"),
    *("real_parts", "live_index", "matching", "assemblies", "words", "server"),
)
HEADER = """\
| step | input | ours | baseline | ratio | peak memory | note |
|---|---|--:|--:|--:|--:|---|"""


class PeakMemory(threading.Thread):
    """Samples the resident memory of this process and its children."""

    daemon = True
    peak = 0

    def run(self) -> None:
        me = psutil.Process()
        while True:
            with suppress(psutil.Error):
                self.peak = max(
                    self.peak, sum(p.memory_info().rss for p in (me, *me.children(recursive=True)))
                )
            time.sleep(0.25)

    def take(self) -> int:
        peak, self.peak = max(self.peak, psutil.Process().memory_info().rss), 0
        return peak


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.{3 if seconds < 999 else 5}g} s"


def print_rows(topic: str, kind: str) -> None:
    memory = PeakMemory()
    memory.start()
    for row in getattr(importlib.import_module(f"benchmarks.{topic}"), kind, tuple)():
        ratio = f"{row.baseline / row.ours:.1f}x" if row.baseline else ""
        cells = (row.step, row.input, duration(row.ours), duration(row.baseline), ratio)
        print(f"| {' | '.join(cells)} | {memory.take() / 1e9:.1f} GB | {row.note} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("topics", nargs="*", default=TOPICS, help=", ".join(TOPICS))
    parser.add_argument("--long", dest="kind", action="store_const", const="long_rows", help="the slow rows")
    parser.add_argument("--gpu", dest="kind", action="store_const", const="gpu_rows", help="the GPU rows")
    parser.add_argument("--only", help=argparse.SUPPRESS)
    parser.set_defaults(kind="rows")
    options = parser.parse_args()
    if options.only:
        return print_rows(options.only, options.kind)
    print(f"{platform.platform()}, {len(psutil.Process().cpu_affinity())} cores\n\n{HEADER}", flush=True)
    for topic in options.topics:  # a process each, so that none inherits another's memory or thread settings
        command = [sys.executable, "-m", "benchmarks", *sys.argv[1:], "--only", topic]
        subprocess.run(command, cwd=Path(__file__).parents[1], check=True)


main()
