"""What the commands of the part search share."""

import os
from pathlib import Path
from typing import Any

import click

from hert.parallel import ONE_THREAD

FOLDER = click.Path(file_okay=False, path_type=Path)
UNITS = click.Choice(["mm", "cm", "m", "in"], case_sensitive=False)
LENGTH = click.FloatRange(min=0)
index_argument = click.argument("folder", metavar="INDEX", type=FOLDER)


def threads_option(command: Any) -> Any:
    def one_thread_each(_context: click.Context, _option: click.Parameter, threads: int | None) -> int | None:
        os.environ.update(ONE_THREAD)  # before NumPy is imported; cores are spent on one mesh each
        return threads

    return click.option(
        "--threads", type=click.IntRange(min=1), callback=one_thread_each, help="Default: every core."
    )(command)
