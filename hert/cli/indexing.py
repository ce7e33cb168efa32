"""The command that makes and updates an index."""

from pathlib import Path

import click

from hert.cli.options import FOLDER, UNITS, threads_option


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
@threads_option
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
