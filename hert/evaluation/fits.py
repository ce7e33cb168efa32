"""Reading the files that `fit_family` writes."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import h5py
import numpy as np

from hert.evaluation.names import HELD_OUT, LEAVE_ONE_OUT, PROTOCOLS, STANDARD
from hert.methods.table import METHODS, MethodInfo, describe
from hert.storage.hdf5 import open_hdf5

ROLES = ("method", "compared", "ablation", "control")


class Fits:
    """Every method that was fitted on one features file, in the order of the tables' rows."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths: dict[str, Path] = {}
        self.protocols = list(PROTOCOLS)
        infos: dict[str, MethodInfo] = {}
        for path in paths:
            with open_hdf5(path) as file:
                self._paths |= dict.fromkeys(file[STANDARD], path)
                infos |= {name: stored_info(name, group) for name, group in file[STANDARD].items()}
                has = {STANDARD: True, HELD_OUT: HELD_OUT in file, LEAVE_ONE_OUT: file.attrs[LEAVE_ONE_OUT]}
                self.protocols = [protocol for protocol in self.protocols if has[protocol]]
        listed = [name for name in dict.fromkeys([*METHODS, *sorted(infos)]) if name in infos]
        self.methods = {
            name: infos[name] for name in sorted(listed, key=lambda n: ROLES.index(infos[n].role))
        }

    def embeddings(self, method: str, protocol: str = STANDARD) -> Iterator[np.ndarray]:
        """One a seed. Leave-one-out scores the embeddings of the standard protocol."""
        return self._by_seed(HELD_OUT if protocol == HELD_OUT else STANDARD, method, "embedding")

    def losses(self, method: str) -> list[dict[str, list[float]]]:
        return [json.loads(bytes(text)) for text in self._by_seed(STANDARD, method, "losses")]

    def _by_seed(self, protocol: str, method: str, dataset: str) -> Iterator[np.ndarray]:
        with open_hdf5(self._paths[method]) as file:
            seeds = file[protocol][method]
            for seed in sorted(seeds, key=int):
                yield seeds[seed][dataset][()]


def stored_info(method: str, group: h5py.Group) -> MethodInfo:
    """What the method declared when it was fitted, so that reading results never imports a user's code."""
    return MethodInfo(**json.loads(group.attrs["info"])) if "info" in group.attrs else describe(method)
