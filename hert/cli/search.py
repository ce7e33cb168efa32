"""Commands that query an index."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hert.cli.options import LENGTH, UNITS, index_argument, threads_option

if TYPE_CHECKING:
    from hert.search.given import Refused
    from hert.search.index import Index
    from hert.search.parts import Query

_MEASURES = {
    "size": ("longest side", "MM"),
    "width": ("middle side", "MM"),
    "thickness": ("shortest side", "MM"),
    "volume": ("volume", "MM3"),
    "area": ("surface area", "MM2"),
}


def _limit_options(command: Any) -> Any:
    options = [
        click.option(
            "--coarse", metavar="CLASS", help="Only parts of this coarse class, or under this folder."
        ),
        click.option(
            "--where",
            multiple=True,
            metavar="CONDITION",
            help='On a column of your table: material=steel, "cost<5". May be repeated.',
        ),
    ]
    options += [
        click.option(
            f"--{end}-{name}", type=LENGTH, metavar=unit, help=f"Only parts whose {measure} is {word} this."
        )
        for name, (measure, unit) in _MEASURES.items()
        for end, word in (("min", "at least"), ("max", "at most"))
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@index_argument
@click.argument("meshes", metavar="[MESH]...", nargs=-1)
@click.option("--words", multiple=True, metavar="TEXT", help='Search by a description, as "hex bolt".')
@click.option("-k", default=10, show_default=True, type=click.IntRange(min=1), help="Results for each query.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each query.")
@click.option("--picture", type=click.Path(dir_okay=False, path_type=Path), help="Also draw them, as PNG.")
@_limit_options
@click.option("--size-within", type=LENGTH, metavar="PERCENT", help="Only parts about as long as the mesh.")
@click.option("--unit", type=UNITS, help="Of meshes whose format has none. Default: the index's.")
@threads_option
def search(
    folder: Path,
    meshes: tuple[str, ...],
    words: tuple[str, ...],
    k: int,
    as_json: bool,
    picture: Path | None,
    unit: Any,
    threads: int | None,
    **limits: Any,
) -> None:
    """List the parts nearest to each MESH, copies of it first. Exits with 1 if a MESH is refused.

    A photo may stand in place of a MESH. Photos and --words need an index with the backbone siglip.
    """
    from hert.search.given import Refused
    from hert.search.index import open_index
    from hert.search.parts import Limits
    from hert.search.showing.listing import list_hits, printable
    from hert.search.showing.pictures import MOST_TILES, write_picture

    if not meshes and not words:
        raise click.UsageError("give a MESH, a photo or --words")
    if picture and picture.suffix.lower() != ".png":
        raise click.UsageError("the name of the picture must end in .png")
    if picture and picture.resolve() in [Path(mesh).resolve() for mesh in meshes]:
        raise click.UsageError("--picture names the file to write, and would replace this query")
    drawn, refused = [], False
    with open_index(folder, threads=threads) as index:
        if picture and len(meshes + words) * (min(k, len(index)) + 1) > MOST_TILES:
            raise click.UsageError(
                f"a picture holds {MOST_TILES:,} shapes at most: lower -k, or give fewer meshes"
            )
        # A wrong limit is told before any mesh is rendered.
        index.selector.allowed(None, replace(Limits(**limits), size_within=None))
        for name, query in zip(meshes + words, _queries(index, meshes, words, unit), strict=True):
            if isinstance(query, Refused):
                refused = True
                line = json.dumps({"query": name, "error": query.cause}) if as_json else printable(str(query))
                click.echo(line, err=not as_json)
                continue
            hits = index.search(query, k, **limits)
            results = [{"path": hit.path, "score": hit.score} | vars(hit) for hit in hits]
            click.echo(json.dumps({"query": name, "results": results}) if as_json else list_hits(query, hits))
            if picture:
                drawn.append((query, hits))
        if picture and drawn:
            write_picture(picture, index, drawn)
    if refused:
        raise SystemExit(1)


def _queries(
    index: "Index", files: tuple[str, ...], words: tuple[str, ...], unit: Any
) -> "Iterator[Query | Refused]":
    from hert.search.finding.photos import BadPhoto, is_photo
    from hert.search.finding.words import photo_query, words_query
    from hert.search.given import Refused

    of_meshes = index.queries([file for file in files if not is_photo(file)], unit)
    for file in files:
        try:
            yield photo_query(index, file) if is_photo(file) else next(of_meshes)
        except BadPhoto as error:
            yield Refused(file, str(error))
    yield from (words_query(index, text) for text in words)


@click.command()
@index_argument
@click.argument("words", nargs=-1)
@click.option("--limit", default=100, show_default=True, type=click.IntRange(min=0), help="0: all.")
@click.option("--offset", default=0, type=click.IntRange(min=0), help="Skip so many.")
@click.option("--json", "as_json", is_flag=True, help='Print one JSON object: {"total", "parts"}.')
@_limit_options
def parts(
    folder: Path, words: tuple[str, ...], limit: int, offset: int, as_json: bool, **limits: Any
) -> None:
    """List the parts whose path or product name has all the WORDS, in any order and case."""
    from hert.search.index import open_index
    from hert.search.showing.listing import list_parts

    with open_index(folder) as index:
        total, found = index.parts(" ".join(words), offset, limit or len(index), **limits)
    listed = {"total": total, "parts": [vars(part) for part in found]}
    click.echo(json.dumps(listed) if as_json else list_parts(found, offset, total))
