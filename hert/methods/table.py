"""Every method by name. A new method is one file and one line here."""

import sys
from dataclasses import dataclass, replace
from difflib import get_close_matches
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Literal

from hert.errors import HertError

if TYPE_CHECKING:
    from hert.methods.task import Method


@dataclass(frozen=True)
class MethodInfo:
    target: str  # module:function
    family: str  # methods of one family are fitted in one job, and share work through `Run.shared`
    section: str | None  # its field of MethodSettings
    role: Literal["method", "compared", "ablation", "control"]
    seeded: bool = True  # False if the seed changes nothing
    transductive: bool = True  # whether fitting sees the retrieval set
    uses_coarse: bool = True


def _hert(function: str, role: Literal["method", "ablation", "control"]) -> MethodInfo:
    return MethodInfo(f"hert.methods.hert:{function}", "hert", "hert", role)


def _compared(name: str, transductive: bool = False) -> MethodInfo:
    return MethodInfo(f"hert.methods.compared.{name}:fit", name, name, "compared", transductive=transductive)


def _control(name: str) -> MethodInfo:
    return MethodInfo(
        f"hert.methods.controls:{name}", "controls", None, "control", seeded=False, transductive=False
    )


METHODS: dict[str, MethodInfo] = {
    "hert": _hert("fit", "method"),
    "hert_plus": MethodInfo("hert.methods.plus.model:fit", "hert_plus", "hert_plus", "method", seeded=False),
    "sdml": _compared("sdml"),
    "cmcl": _compared("cmcl"),
    "mmsae": _compared("mmsae"),
    "trangcn": _compared("trangcn"),
    "c2ae": _compared("c2ae"),
    "hgm2r": _compared("hgm2r", transductive=True),
    "hgm2r_open": replace(
        _compared("hgm2r", transductive=True),
        target="hert.methods.compared.hgm2r:fit_open",
        uses_coarse=False,
    ),
    "cosine": replace(_control("cosine"), uses_coarse=False),
    "coarse_first": _control("coarse_first"),
    "hert_untrained": _hert("fit_untrained", "control"),
    "hert_no_retrace": _hert("fit_no_retrace", "ablation"),
    "hert_no_ce": _hert("fit_no_ce", "ablation"),
    "hert_no_coherent": _hert("fit_no_coherent", "ablation"),
    "hert_gcn": _hert("fit_gcn", "ablation"),
    "hert_mlp": _hert("fit_mlp", "ablation"),
}


def describe(name: str) -> MethodInfo:
    """A built-in method, or a user's `package.module:function`, taken to use all that it is given."""
    if name in METHODS:
        return METHODS[name]
    module, _, function = name.partition(":")
    if all(part.isidentifier() for part in (*module.split("."), function)):
        return MethodInfo(name, f"{module}.{function}", None, "method")
    known = get_close_matches(name.lower(), METHODS) or METHODS
    raise HertError(f"unknown method '{name}': use {', '.join(known)}, or your own package.module:function")


def load(name: str) -> "Method":
    _search_working_folder()
    try:
        return resolve_name(describe(name).target)
    except (ImportError, AttributeError) as error:
        raise HertError(f"method '{name}' cannot be imported: {error}") from error


def users_file(method: str) -> Path | None:
    """The file that defines a user's own method, so that editing it fits the method again."""
    if method in METHODS:
        return None
    _search_working_folder()
    top, *inner = method.partition(":")[0].split(".")
    spec = find_spec(top)  # the top level alone, which imports nothing
    if spec is None or not spec.submodule_search_locations:
        return Path(spec.origin) if spec and spec.origin else None
    module = Path(next(iter(spec.submodule_search_locations)), *inner)
    return module / "__init__.py" if module.is_dir() else module.with_suffix(".py")


def _search_working_folder() -> None:
    """A user's own method may lie there, not installed. It comes last, so that it hides no package."""
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.append(folder)
