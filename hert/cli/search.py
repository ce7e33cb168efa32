"""Commands that index a folder of parts and search it."""

import json
import os
from pathlib import Path
from typing import Any

import click

from hert.parallel import ONE_THREAD

_FOLDER = click.Path(file_okay=False, path_type=Path)
_UNITS = click.Choice(["mm", "cm", "m", "in"], case_sensitive=False)
_LENGTH = click.FloatRange(min=0)
_index = click.argument("folder", metavar="INDEX", type=_FOLDER)


def _threads(command: Any) -> Any:
    def one_thread_each(_context: click.Context, _option: click.Parameter, threads: int | None) -> int | None:
        os.environ.update(ONE_THREAD)  # before NumPy is imported; cores are spent on one mesh each
        return threads

    return click.option(
        "--threads", type=click.IntRange(min=1), callback=one_thread_each, help="Default: every core."
    )(command)


@click.command()
@click.argument("folder", type=_FOLDER)
@click.option("--out", required=True, metavar="INDEX", type=_FOLDER, help="The index: a folder of its own.")
@click.option(
    "--up",
    type=click.Choice(["y", "z", "unknown"], case_sensitive=False),
    help="The up axis, if all parts and queries share one. Default: unknown.",
)
@click.option("--unit", type=_UNITS, help="Of files whose format states none, as STL. Default: mm.")
@click.option("--model", help="A vision model: its name on the model hub, or a folder.")
@click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="KEY=VALUE",
    help="A setting. The most accurate index: backbones=foundation,geometry,siglip.",
)
@click.option(
    "--drop-missing",
    is_flag=True,
    help="Drop the parts whose files cannot be seen or read now, and accept another folder than before.",
)
@_threads
def index(
    folder: Path,
    out: Path,
    up: str | None,
    unit: str | None,
    model: str | None,
    assignments: tuple[str, ...],
    drop_missing: bool,
    threads: int | None,
) -> None:
    """Index the meshes under FOLDER, or a built data/<set>.

    Run again, it handles only what has changed, and keeps the settings that you do not give anew.
    Parts whose files cannot be seen now, as on an unmounted share, stay in the index.
    """
    from hert.cli.assignments import nested
    from hert.search.index import cores
    from hert.search.listing import list_changes
    from hert.search.update import chosen, update_index

    settings = chosen(up, unit, model, nested(assignments, lists=["backbones"]))
    click.echo(list_changes(update_index(folder, out, settings, cores(threads), drop_missing)))


@click.command()
@_index
@click.argument("meshes", metavar="MESH...", nargs=-1, required=True)
@click.option("-k", default=10, show_default=True, type=click.IntRange(min=1), help="Results for each mesh.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each mesh.")
@click.option("--picture", type=click.Path(dir_okay=False, path_type=Path), help="Also draw them, as PNG.")
@click.option("--coarse", metavar="CLASS", help="Only parts of this coarse class, or under this folder.")
@click.option(
    "--min-size", type=_LENGTH, metavar="MM", help="Only parts whose longest side is at least this."
)
@click.option("--max-size", type=_LENGTH, metavar="MM", help="Only parts whose longest side is at most this.")
@click.option("--size-within", type=_LENGTH, metavar="PERCENT", help="Only parts about as long as the mesh.")
@click.option("--unit", type=_UNITS, help="Of meshes whose format has none. Default: the index's.")
@_threads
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


@click.command()
@_index
@click.option(
    "--size-within", type=_LENGTH, metavar="PERCENT", help="How far lengths may differ. Default: 1."
)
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


@click.command()
@_index
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port", default=8000, show_default=True, type=click.IntRange(0, 65535), help="0: any free one."
)
@click.option("--allow-host", multiple=True, metavar="NAME", help="Another name that browsers know it by.")
@click.option("--max-upload", default=200.0, show_default=True, type=click.FloatRange(0, 2000), metavar="MB")
@click.option("--meshes", type=_FOLDER, help="Where the indexed folder lies now, for the 3D view.")
@_threads
def serve(
    folder: Path,
    host: str,
    port: int,
    allow_host: tuple[str, ...],
    max_upload: float,
    meshes: Path | None,
    threads: int | None,
) -> None:
    """Search INDEX from a browser, or through a JSON API."""
    from hert.search import serving
    from hert.search.index import open_index

    with open_index(folder, threads=threads, meshes=meshes) as index:
        serving.serve(index, host, port, int(max_upload * 1e6), allow_host)
