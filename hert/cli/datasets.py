"""Commands that label, split and export data sets."""

from collections import Counter
from pathlib import Path

import click

from hert.errors import HertError, some


@click.command()
@click.argument("name")
@click.argument("path", type=click.Path(path_type=Path))
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="CSV to write.")
@click.option("--set", "changes", multiple=True, metavar="KEY=VALUE", help="A catalog setting, as counts=os.")
@click.option("--cores", default=1, type=click.IntRange(1), help="Processes for the geometric rule.")
def catalog(name: str, path: Path, out: Path, changes: tuple[str, ...], cores: int) -> None:
    """Label and split the meshes in PATH. NAME is so-esb, so-ntu, so-mn40, so-abo, or a name of your own."""
    from hert.cli.assignments import nested
    from hert.datasets.build import build_catalog
    from hert.datasets.classes import COARSE_FILE
    from hert.datasets.fetch import unpack_downloads
    from hert.datasets.labels import LABELS_FILE, top_file
    from hert.datasets.settings import CatalogSettings
    from hert.datasets.table import PRESETS
    from hert.running.validation import validate
    from hert.storage.entries import SPLITS, write_entries

    settings = validate(CatalogSettings, nested(changes, lists=["seen_classes"]))
    preset = name if name in PRESETS else None
    if preset and PRESETS[preset].counts:
        unpack_downloads(preset, path)
    built = build_catalog(path, preset, settings, cores)
    for source in filter(None, (top_file(path, LABELS_FILE), top_file(path, COARSE_FILE))):
        if out.exists() and out.samefile(source):
            raise HertError(f"{out} is where the labels come from; write the catalog elsewhere")
    write_entries(out, built.entries)

    roles = Counter(entry.split for entry in built.entries)
    click.echo(f"{out}: " + ", ".join(f"{roles[split]} {split}" for split in SPLITS))
    click.echo(f"Coarse classes: {built.labelling}")
    for note in built.notes:
        click.echo(note)
    for cause in sorted(set(built.dropped.values())):
        paths = [path for path, own in built.dropped.items() if own == cause]
        click.echo(f"Left out {len(paths)}: {cause} ({some(paths, 3)})")
    for mesh, cause in built.unreadable.items():
        click.echo(f"Could not read {mesh}: {cause}", err=True)


@click.command()
@click.argument("name")
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="A new folder.")
def export(name: str, out: Path) -> None:
    """Write the data set NAME, as last built in this workspace, in the OS-*-core layout."""
    from hert.datasets.export import export_core
    from hert.storage.built import BuiltSet

    built = BuiltSet(Path("data", name))
    entries = built.entries()
    with built.shapes() as shapes:
        export_core(entries, shapes, out)
    click.echo(f"{out}: {len(entries)} objects")
