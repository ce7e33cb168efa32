"""Commands that query an index."""

import json
from pathlib import Path
from typing import Any

import click

from hert.cli.options import LENGTH, UNITS, index_argument, threads_option


@click.command()
@index_argument
@click.argument("meshes", metavar="MESH...", nargs=-1, required=True)
@click.option("-k", default=10, show_default=True, type=click.IntRange(min=1), help="Results for each mesh.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each mesh.")
@click.option("--picture", type=click.Path(dir_okay=False, path_type=Path), help="Also draw them, as PNG.")
@click.option("--coarse", metavar="CLASS", help="Only parts of this coarse class, or under this folder.")
@click.option("--min-size", type=LENGTH, metavar="MM", help="Only parts whose longest side is at least this.")
@click.option("--max-size", type=LENGTH, metavar="MM", help="Only parts whose longest side is at most this.")
@click.option("--size-within", type=LENGTH, metavar="PERCENT", help="Only parts about as long as the mesh.")
@click.option("--unit", type=UNITS, help="Of meshes whose format has none. Default: the index's.")
@threads_option
def search(
    folder: Path,
    meshes: tuple[str, ...],
    k: int,
    as_json: bool,
    picture: Path | None,
    unit: Any,
    threads: int | None,
    **limits: Any,
) -> None:
    """List the parts nearest to each MESH, copies of it first. Exits with 1 if a MESH is refused."""
    from hert.search.index import Refused, open_index
    from hert.search.listing import list_hits, printable
    from hert.search.pictures import MOST_TILES, write_picture

    if picture and picture.suffix.lower() != ".png":
        raise click.UsageError("the name of the picture must end in .png")
    drawn, refused = [], False
    with open_index(folder, threads=threads) as index:
        if picture and len(meshes) * (min(k, len(index)) + 1) > MOST_TILES:
            raise click.UsageError(
                f"a picture holds {MOST_TILES:,} shapes at most: lower -k, or give fewer meshes"
            )
        for mesh, query in zip(meshes, index.queries(meshes, unit), strict=True):
            if isinstance(query, Refused):
                refused = True
                line = json.dumps({"query": mesh, "error": query.cause}) if as_json else printable(str(query))
                click.echo(line, err=not as_json)
                continue
            hits = index.search(query, k, **limits)
            results = [{"path": hit.path, "score": hit.score} for hit in hits]
            click.echo(json.dumps({"query": mesh, "results": results}) if as_json else list_hits(query, hits))
            if picture:
                drawn.append((query, hits))
        if picture and drawn:
            write_picture(picture, index, drawn)
    if refused:
        raise SystemExit(1)
