"""The command that makes and updates an index."""

import signal
from contextlib import suppress
from pathlib import Path

import click

from hert.cli.options import FOLDER, UNITS, threads_option


def _shard(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    number, _, count = text.partition("/")
    if not (number.isdecimal() and count.isdecimal() and int(number) < int(count)):
        raise click.BadParameter("give I/N with I from 0 to N - 1, as 0/8")
    return int(number), int(count)


@click.command()
@click.argument("folder", type=FOLDER)
@click.option("--out", required=True, metavar="INDEX", type=FOLDER, help="The index: a folder of its own.")
@click.option(
    "--up",
    type=click.Choice(["y", "z", "unknown"], case_sensitive=False),
    help="The up axis, if all parts and queries share one. Default: unknown.",
)
@click.option("--unit", type=UNITS, help="Of files whose format states none, as STL. Default: mm.")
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
@click.option(
    "--table",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A table of your own, with a column `path`. Updates read it again.",
)
@click.option("--no-table", is_flag=True, help="Remove that table from the index.")
@click.option("--watch", is_flag=True, help="Keep the index current until Ctrl+C.")
@click.option("--repair", is_flag=True, help="Read the whole index and every file, and mend what is damaged.")
@click.option("--shard", metavar="I/N", callback=_shard, help="Compute share I (from 0) of N, for --from.")
@click.option("--from", "shards", multiple=True, type=FOLDER, metavar="SHARD", help="Take this shard's work.")
@threads_option
def index(
    folder: Path,
    out: Path,
    up: str | None,
    unit: str | None,
    model: str | None,
    assignments: tuple[str, ...],
    drop_missing: bool,
    table: Path | None,
    no_table: bool,
    watch: bool,
    repair: bool,
    shard: tuple[int, int] | None,
    shards: tuple[Path, ...],
    threads: int | None,
) -> None:
    """Index the meshes under FOLDER, or a built data/<set>.

    Run again, it handles only what has changed, and keeps the settings that you do not give anew.
    Parts whose files cannot be seen now, as on an unmounted share, stay in the index.
    """
    from hert.cli.assignments import nested
    from hert.search.index import cores
    from hert.search.indexing.choices import chosen
    from hert.search.indexing.indexer import Indexer
    from hert.search.indexing.listing import list_changes, list_news

    if shard and (watch or shards or table):
        raise click.UsageError("--shard does not go with --watch, --from or --table")
    if table and no_table:
        raise click.UsageError("give --table or --no-table, not both")
    settings = chosen(up, unit, model, nested(assignments, lists=["backbones"]))
    with Indexer(folder, out, settings, cores(threads), shards, repair) as indexer:
        if shard:
            click.echo(list_changes(indexer.make_shard(*shard), "shard"))
        elif not watch:
            click.echo(list_changes(indexer.update(drop_missing, False if no_table else table)))
        else:
            signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the workers are stopped
            with suppress(KeyboardInterrupt):
                for news in list_news(indexer.watch(drop_missing, False if no_table else table)):
                    click.echo(news)
