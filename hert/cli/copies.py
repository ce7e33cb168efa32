"""Commands that tell which parts are the same, and what differs."""

import json
from pathlib import Path
from typing import Any

import click

from hert.cli.options import LENGTH, UNITS, index_argument, threads_option

_FILE = click.Path(dir_okay=False, path_type=Path)
_tolerance = click.option(
    "--tolerance",
    type=LENGTH,
    metavar="MM",
    help="How far the surfaces may lie apart. Default: as far as their tessellation explains.",
)


@click.command()
@click.argument("a")
@click.argument("b")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--picture", type=_FILE, help="Also draw both, with the differences in colour, as PNG.")
@_tolerance
@click.option("--unit", type=UNITS, default="mm", help="Of files whose format states none. Default: mm.")
def compare(a: str, b: str, as_json: bool, picture: Path | None, tolerance: float | None, unit: Any) -> None:
    """Align part B with part A, and tell if it is identical, scaled, mirrored or different, and where."""
    from hert.search.sameness import pairs
    from hert.search.showing.copy_listing import list_comparison

    if picture and picture.suffix.lower() != ".png":
        raise click.UsageError("the name of the picture must end in .png")
    comparison = pairs.compare(a, b, tolerance, unit=unit)
    click.echo(json.dumps(comparison.as_json()) if as_json else list_comparison(comparison, a, b))
    if picture:
        from hert.search.showing.comparison_picture import write_comparison

        write_comparison(picture, comparison, a, b)


@click.command()
@index_argument
@click.option("--scaled", is_flag=True, help="Also group copies of another size.")
@click.option("--size-within", type=LENGTH, metavar="PERCENT", help="Likewise, if their sizes are so near.")
@click.option("--mirrored", is_flag=True, help="Also group mirror images.")
@_tolerance
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each group.")
@click.option("--csv", "sheet", type=_FILE, help="Also write the groups for a spreadsheet.")
@threads_option
def duplicates(folder: Path, as_json: bool, sheet: Path | None, threads: int | None, **options: Any) -> None:
    """List groups of files that hold an identical part, in any pose, format or tessellation."""
    from hert.search.index import open_index
    from hert.search.sameness.duplicates import find_duplicates
    from hert.search.showing.copy_listing import group_json, groups_csv, list_duplicates
    from hert.storage.atomic import atomic

    with open_index(folder, threads=threads) as index:
        groups = find_duplicates(index, **options)
    for line in [json.dumps(group_json(group)) for group in groups] if as_json else [list_duplicates(groups)]:
        click.echo(line)
    if sheet:
        with atomic(sheet) as partial:
            partial.write_bytes(groups_csv(groups))
