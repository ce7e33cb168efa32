"""The `hert` command. Commands import what they need when they run, so that `--help` answers at once."""

import os
import sys
from typing import Any

import click

from hert.cli import benchmark, copies, datasets, indexing, meshes, search, serve, tuning, uses, workspace
from hert.errors import HertError
from hert.preprocessing.errors import MachineError
from hert.version import VERSION


class _Commands(click.Group):
    def __call__(self, *args: Any, **options: Any) -> Any:
        # Under an ASCII locale Python can neither open nor print `Düse.stl`, and only a restart changes that.
        if sys.getfilesystemencoding() == "ascii" and not (
            args or "args" in options or "utf8" in sys._xoptions
        ):
            command = [sys.executable, "-X", "utf8", *sys.orig_argv[1:]]
            os.execve(sys.executable, command, os.environ | {"PYTHONUTF8": "1"})
        return super().__call__(*args, **options)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on this one
        except (HertError, MachineError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except MemoryError as error:
            raise click.ClickException(f"this machine ran out of memory. {error}".strip()) from error


main = _Commands(
    "hert",
    help="Semi-open 3D object retrieval: build benchmarks, and search your own parts.",
    commands=[
        command
        for topic in (workspace, meshes, datasets, benchmark, tuning, indexing, search, copies, uses, serve)
        for command in vars(topic).values()
        if isinstance(command, click.Command)
    ],
)
click.version_option(VERSION, message="hert %(version)s")(main)
