"""Indexing and searching real STEP and STL parts, beside the first release, on this CPU and as on AVX2."""

import json
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from benchmarks.measure import SHARED_DATA, Row, seconds
from benchmarks.release import RELEASE, TODAY, Program, released
from hert.datasets.fetch import fetch
from hert.datasets.settings import CatalogSettings

STARTING = 2  # queries, which load the libraries


def rows() -> Iterator[Row]:
    return _rows(parts=64, queries=16, repeats=1)


def long_rows() -> Iterator[Row]:
    return _rows(parts=180, queries=80, repeats=5)


def _rows(parts: int, queries: int, repeats: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        pairs = real_pairs(root / "all", parts + queries // 2)
        others = pairs[:: len(pairs) // (queries // 2)][: queries // 2]
        indexed, unknown = _in_turn([pair for pair in pairs if pair not in others]), _in_turn(others)
        (root / "parts").mkdir()
        for number, (file, _) in enumerate(indexed):
            shutil.copy(file, root / "parts" / f"{number}{file.suffix}")
        # Half of the queries have their copy in the index, in the other format, and it is then verified.
        # An odd step keeps the formats in turn.
        twins = [twin for _, twin in indexed[:: len(indexed) // len(unknown) - 1 | 1][: len(unknown)]]
        new = [file for file, _ in unknown]
        alone = {f"{_kind(file)}, a new part": file for file in new[2:4]}
        alone |= {f"{_kind(file)}, whose copy is indexed": file for file in twins[2:4]}
        for cpu, environment in {"this CPU": {}, **_avx2_only(root)}.items():
            ours, theirs = (
                _times(program, environment, root, [*twins, *new], alone, repeats)
                for program in (TODAY, released())
            )
            for step, input in ours:
                yield Row(
                    step, f"{input}; {cpu}", ours[step, input], theirs[step, input], f"baseline: {RELEASE}"
                )


def _times(
    program: Program,
    environment: Mapping[str, str],
    root: Path,
    queries: Sequence[Path],
    alone: Mapping[str, Path],
    repeats: int,
) -> dict[tuple[str, str], float]:
    """Whole commands, on every core. What only a first run does, such as compiling, is done before."""
    run, parts = partial(program.run, **environment), sorted((root / "parts").iterdir())
    with tempfile.TemporaryDirectory() as name:
        first, index = Path(name, "first"), Path(name, "index")
        first.mkdir()
        for file in sorted(parts, key=lambda file: file.stat().st_size)[-4:]:
            shutil.copy(file, first)
        run("index", first, "--out", Path(name, "first index"))
        indexing = seconds(partial(run, "index", root / "parts", "--out", index), 1)
        times = {("`hert index`, start to end", f"{len(parts)} parts"): indexing}
        search = partial(run, "search", index)
        for kind, file in alone.items():
            times["`hert search`, start to end", kind] = seconds(partial(search, file), repeats)
        further = _further_queries(program, environment, index, queries)
    return times | {("each further query", f"{len(queries) - STARTING} parts"): further}


def _further_queries(
    program: Program, environment: Mapping[str, str], index: Path, queries: Sequence[Path]
) -> float:
    """The mean time between two answers of one command on one core, once it has met both formats."""
    command = program.command("search", index, *queries, "--json", "--threads", 1)
    with subprocess.Popen(command, env=program.environment(**environment), stdout=subprocess.PIPE) as process:
        answered = [time.perf_counter() for _ in process.stdout]
    if process.returncode:
        raise RuntimeError(f"{' '.join(command)} failed")
    return (answered[-1] - answered[STARTING - 1]) / (len(queries) - STARTING)


def real_pairs(folder: Path, count: int) -> list[list[Path]]:
    """Two files of each part, evenly over the library."""
    if not SHARED_DATA.is_dir():
        fetch("demo", folder, CatalogSettings(demo_parts=count))
        return [[file, _as_another_file(file)] for file in sorted(folder.rglob("*.stl"))]
    shutil.unpack_archive(SHARED_DATA / "freecad-parts.tar.xz", folder, filter="data")
    listing = next(folder.rglob("pairs.json"))
    same = json.loads(listing.read_bytes())["same"]
    return [[listing.parent / path for path in same[n * len(same) // count]] for n in range(count)]


def _in_turn(pairs: list[list[Path]]) -> list[list[Path]]:
    """The STEP file and the STL file come first in turn."""
    return [pair[:: -1 if number % 2 else 1] for number, pair in enumerate(pairs)]


def _as_another_file(stl: Path) -> Path:
    (other := stl.with_stem(f"{stl.stem} again")).write_bytes(
        b"another header".ljust(80) + stl.read_bytes()[80:]
    )
    return other


def _kind(file: Path) -> str:
    return "STL" if file.suffix.lower() == ".stl" else "STEP"


def _avx2_only(folder: Path) -> dict[str, dict[str, str]]:
    """The environment that hides newer instructions, if this machine can build and use it."""
    library, source = folder / "avx2_only.so", Path(__file__).with_name("avx2_only.c")
    try:
        subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library, "-ldl"], check=True)
        TODAY.run("--help", LD_PRELOAD=str(library))
    except (OSError, RuntimeError, subprocess.CalledProcessError):
        print(
            "The rows for AVX2 are left out: they need a C compiler, and Linux on a CPU that can trap CPUID."
        )
        return {}
    return {"as on AVX2": {"LD_PRELOAD": str(library)}}
