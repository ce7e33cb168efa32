"""Every method by name. A new method is one file and one line here."""

from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import TYPE_CHECKING, Literal

from hert.errors import HertError
from hert.running.plugins import is_plugin, load_plugin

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
    label: str = ""  # what tables call it, if not its name
    version: int = 1  # raise it when a change to the code changes this method's embeddings


def _hert(function: str, role: Literal["method", "ablation", "control"]) -> MethodInfo:
    return MethodInfo(f"hert.methods.hert:{function}", "hert", "hert", role, version=2)


def _compared(name: str, transductive: bool = False) -> MethodInfo:
    target = f"hert.methods.compared.{name}:fit"
    return MethodInfo(target, name, name, "compared", transductive=transductive, version=3)


def _control(name: str) -> MethodInfo:
    return MethodInfo(
        f"hert.methods.controls:{name}", "controls", None, "control", seeded=False, transductive=False
    )


_PLUS = MethodInfo("hert.methods.plus.model:fit", "hert_plus", "hert_plus", "method", seeded=False, version=5)
_HGM2R = _compared("hgm2r", transductive=True)

METHODS: dict[str, MethodInfo] = {
    "hert": _hert("fit", "method"),
    "hert_plus": _PLUS,
    "hert_plus_open": replace(_PLUS, uses_coarse=False),
    "sdml": _compared("sdml"),
    "cmcl": _compared("cmcl"),
    "mmsae": _compared("mmsae"),
    "trangcn": _compared("trangcn"),
    "c2ae": _compared("c2ae"),
    "hgm2r": _HGM2R,
    "hgm2r_open": replace(_HGM2R, uses_coarse=False),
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
    """Imports nothing, and so takes a user's `package.module:function` to use all that it could be given."""
    if name in METHODS:
        return METHODS[name]
    if is_plugin(name):
        return MethodInfo(name, name.replace(":", "."), None, "method")
    known = get_close_matches(name.lower(), METHODS) or METHODS
    raise HertError(f"unknown method '{name}': use {', '.join(known)}, or your own package.module:function")


def load(name: str) -> tuple["Method", MethodInfo]:
    """The function, and its description with whatever it declares of itself."""
    info = describe(name)
    method = load_plugin(info.target, "method")
    return method, replace(info, **getattr(method, "declared", {}))
