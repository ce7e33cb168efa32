"""The `hert` command. Commands import what they need when they run, so that `--help` answers at once."""

from typing import Any

import click

from hert.cli import benchmark, datasets, meshes, search, workspace
from hert.errors import HertError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on this one
        except (HertError, OSError) as error:
            raise click.ClickException(str(error)) from error


main = _Commands(
    "hert",
    help="Semi-open 3D object retrieval: build benchmarks, and search your own parts.",
    commands=[
        command
        for topic in (workspace, meshes, datasets, benchmark, search)
        for command in vars(topic).values()
        if isinstance(command, click.Command)
    ],
)
