"""The first release and this checkout as two programs, so that a benchmark can run them side by side."""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from hert.storage.cache import cache_folder

RELEASE = "7e3e947"
CHECKOUT = Path(__file__).resolve().parents[1]
# What the release needs and this checkout does not. Of matplotlib it takes only a font.
DROPPED_PACKAGES = ("cascadio", "matplotlib", "trimesh")


@dataclass(frozen=True)
class Program:
    """One version of the code, run by this interpreter."""

    source: Path

    def environment(self, **more: str) -> dict[str, str]:
        """Any Python program started with it, Snakemake and its jobs too, imports this version."""
        own = {"PYTHONPATH": str(self.source), "PYTHONSAFEPATH": "1"}
        return os.environ | own | {"PYTHONDONTWRITEBYTECODE": ""} | more  # an installed copy has bytecode

    def command(self, *arguments: object, module: str = "hert") -> list[str]:
        return [sys.executable, "-m", module, *map(str, arguments)]

    def run(self, *arguments: object, module: str = "hert", cwd: Path | None = None, **more: str) -> str:
        """Its standard output. `more` is added to the environment."""
        command, environment = self.command(*arguments, module=module), self.environment(**more)
        done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, encoding="utf-8")
        if done.returncode:
            raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr}")
        return done.stdout


TODAY = Program(CHECKOUT)


def released() -> Program:
    """Unpacked from git's history into the user's cache, where it stays so that Numba compiles it only once.

    Its first run is slow for that reason, and should not be timed.
    """
    source = cache_folder() / f"release-{RELEASE}"
    if not source.is_dir():
        source.parent.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=CHECKOUT)
        with tempfile.TemporaryDirectory(dir=source.parent) as partial:
            with tarfile.open(fileobj=io.BytesIO(archive)) as files:
                files.extractall(Path(partial, "source"), filter="data")
            Path(partial, "source").rename(source)
    if lacking := [name for name in DROPPED_PACKAGES if not (find_spec(name) or (source / name).is_dir())]:
        pinned = ["--no-deps", "--constraint", source / "requirements.lock"]
        TODAY.run("install", "--target", source, *pinned, *lacking, module="pip")
    return Program(source)
