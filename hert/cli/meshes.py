"""Commands on single mesh files."""

import json
from pathlib import Path
from typing import Any

import click


@click.command()
@click.argument("meshes", metavar="MESH...", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each file.")
def inspect(meshes: tuple[str, ...], as_json: bool) -> None:
    """Show each mesh's triangles, extents and area after cleaning, or why it is refused.

    Sizes are in the file's units, and in millimetres for STEP. Exits with 1 if any file is refused.
    """
    from hert.running.workers import Failure, isolated_map

    refused = False
    for path, result in zip(meshes, isolated_map(_measure, meshes), strict=True):
        facts = {"path": path} | ({"error": result.cause} if isinstance(result, Failure) else result)
        refused |= "error" in facts
        click.echo(json.dumps(facts) if as_json else _describe(facts))
    if refused:
        raise SystemExit(1)


def _measure(path: str) -> dict[str, Any]:
    from hert.preprocessing.reading import read_mesh

    mesh = read_mesh(Path(path))
    return {"triangles": len(mesh.faces), "extents": mesh.extents.tolist(), "area": mesh.area}


def _describe(facts: dict[str, Any]) -> str:
    name = click.format_filename(facts["path"])
    if "error" in facts:
        return f"{name}: refused: {facts['error']}"
    extents = " x ".join(f"{extent:.6g}" for extent in facts["extents"])
    return f"{name}: {facts['triangles']:,} triangles, extents {extents}, area {facts['area']:.6g}"
