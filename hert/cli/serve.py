"""The command that serves an index."""

from functools import partial
from pathlib import Path

import click

from hert.cli.options import FOLDER, index_argument, threads_option


@click.command()
@index_argument
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port", default=8000, show_default=True, type=click.IntRange(0, 65535), help="0: any free one."
)
@click.option("--allow-host", multiple=True, metavar="NAME", help="Another name that browsers know it by.")
@click.option("--max-upload", default=200.0, show_default=True, type=click.FloatRange(0, 2000), metavar="MB")
@click.option("--meshes", type=FOLDER, help="Where the indexed folder lies now, if it has moved.")
@threads_option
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
    from hert.search.index import open_index
    from hert.search.web import serving

    open_it = partial(open_index, folder, threads=threads, meshes=meshes)
    serving.serve(open_it, host, port, int(max_upload * 1e6), allow_host)
