"""Commands that label, split and export data sets."""

from collections import Counter
from pathlib import Path

import click


@click.command()
@click.argument("name")
@click.argument("path", type=click.Path(path_type=Path))
@click.option(
    "--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The CSV to write."
)
def catalog(name: str, path: Path, out: Path) -> None:
    """Label and split the meshes in PATH. NAME is a preset (so-esb, so-ntu, so-mn40, so-abo) or any other."""
    from hert.datasets.build import build_catalog
    from hert.datasets.catalog import SPLITS, write_entries
    from hert.datasets.settings import CatalogSettings
    from hert.datasets.table import PRESETS

    built = build_catalog(path, name if name in PRESETS else None, CatalogSettings())
    write_entries(out, built.entries)
    roles = Counter(entry.split for entry in built.entries)
    click.echo(f"{out}: " + ", ".join(f"{roles[split]} {split}" for split in SPLITS))
    click.echo(f"coarse classes: {built.labelling}")
