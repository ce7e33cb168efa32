"""Users' own methods and backbones, which they name as `package.module:attribute`."""

import ast
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from hert.errors import HertError


def is_plugin(name: str) -> bool:
    module, _, attribute = name.partition(":")
    return all(part.isidentifier() for part in (*module.split("."), attribute))


def plain_name(name: str) -> str:
    """`my_method:fit` -> `my_method_fit`, which suits a file name and a key of `dvc exp run -S`."""
    return re.sub(r"[.:]", "_", name)


def check_own_settings(where: str, keys: Iterable[str], listed: Iterable[str]) -> None:
    """Settings under a mistyped name would be ignored, and the plug-in would run with its defaults."""
    own = {name: plain_name(name) for name in listed if is_plugin(name)}
    meant = [own.get(key, key) for key in keys]
    for key in meant:
        if key not in own.values():
            raise HertError(f"{where} has '{key}', which is not one of your own that `benchmark` lists")
        if meant.count(key) > 1:
            raise HertError(f"{where} has '{key}' twice, in two spellings")


def load_plugin(target: str, kind: str) -> Any:
    _search_working_folder()
    try:
        return resolve_name(target)
    except (ImportError, AttributeError, SyntaxError) as error:
        raise HertError(f"{kind} '{target}' cannot be imported: {error}") from error


def code_files(target: str) -> dict[str, Path]:
    """By module name, the plug-in's file and the user's files that it imports. None of them is run.

    An installed package counts as a whole of its own, and a loose module may import its neighbours.
    """
    _search_working_folder()
    module = target.partition(":")[0]
    top = module.partition(".")[0]
    spec = find_spec(top)
    home = spec and next(iter(spec.submodule_search_locations or []), spec.origin)
    if not home:
        return {}
    root = Path(home).parent
    installed = root.is_relative_to(sysconfig.get_path("purelib"))
    found: dict[str, Path] = {}
    pending = [module]
    while pending:
        name = pending.pop()
        stem = root.joinpath(*name.split("."))
        file = next(
            (f for f in (stem / "__init__.py", stem.with_name(f"{stem.name}.py")) if f.is_file()), None
        )
        package = name.partition(".")[0]
        if file and name not in found and (package == top or not (installed or package == "hert")):
            found[name] = file
            pending += filter(None, [name.rpartition(".")[0], *_imports(file, root)])
    return dict(sorted(found.items()))


def _imports(file: Path, root: Path) -> Iterator[str]:
    try:
        tree = ast.parse(file.read_bytes())
    except SyntaxError:
        return  # reported when the plug-in is loaded
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = file.relative_to(root).parts[: -node.level] if node.level else ()
            source = [*package, *filter(None, [node.module])]
            yield ".".join(source)
            yield from (".".join([*source, alias.name]) for alias in node.names)


def _search_working_folder() -> None:
    """A plug-in may lie there, not installed. It comes last, so that it hides no package."""
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.append(folder)
