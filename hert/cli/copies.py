"""Commands that tell which parts are the same."""

import json
from pathlib import Path

import click

from hert.cli.options import LENGTH, index_argument


@click.command()
@index_argument
@click.option("--size-within", type=LENGTH, metavar="PERCENT", help="How far lengths may differ. Default: 1.")
@click.option("--scaled", is_flag=True, help="Group parts of one shape whatever their size.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each group.")
def duplicates(folder: Path, size_within: float | None, scaled: bool, as_json: bool) -> None:
    """List groups of parts with one shape and size, whatever their pose or tessellation."""
    from hert.search.index import open_index
    from hert.search.listing import list_duplicates

    with open_index(folder) as index:
        groups = index.duplicates(size_within, scaled=scaled)
    if not as_json:
        click.echo(list_duplicates(groups))
        return
    for group in groups:
        click.echo(json.dumps({"parts": [vars(part) for part in group]}))
