"""The command that tells where a part is used."""

import json
from pathlib import Path
from typing import Any

import click

from hert.cli.options import UNITS, index_argument, threads_option


@click.command("where-used")
@index_argument
@click.argument("part")
@click.option("--body", default=0, type=click.IntRange(min=0), help="Only this body of a path of the index.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--unit", type=UNITS, help="Of a file whose format has none. Default: the index's.")
@threads_option
def where_used(folder: Path, part: str, body: int, as_json: bool, unit: Any, threads: int | None) -> None:
    """List the files that hold PART at its size, and how often. PART is a file, or a path of the index."""
    from hert.search.given import Refused
    from hert.search.index import open_index
    from hert.search.sameness import uses
    from hert.search.showing.listing import printable

    with open_index(folder, threads=threads) as index:
        uses.require_bodies(index)
        try:
            is_indexed = body or (not Path(part).is_file() and Path(part).as_posix() in index)
            query = index.query_of(Path(part).as_posix(), body) if is_indexed else index.measure(part, unit)
        except Refused as refusal:
            if as_json:
                click.echo(json.dumps({"query": part, "error": refusal.cause}))
            raise
        found = uses.where_used(index, query)
    if as_json:
        click.echo(json.dumps({"query": part, "results": [uses.use_json(use) for use in found]}))
    else:
        click.echo("\n".join(map(printable, uses.list_uses(query, found))))
