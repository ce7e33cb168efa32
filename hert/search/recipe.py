"""All that decides which vector a mesh gets."""

from dataclasses import asdict, dataclass

from hert.backbones.table import describe, feature_keys
from hert.errors import HertError
from hert.preprocessing.settings import VERSION
from hert.search.settings import IndexSettings
from hert.shaping import Shaper

QUERY_STAGES = ("shard", "embed", "fit_methods")
CODE_VERSION = (VERSION, describe("foundation").version, 1)


@dataclass(frozen=True)
class Recipe:
    settings: IndexSettings
    weights: str  # a hash of the model's files
    code_version: tuple[int, ...] = CODE_VERSION

    @property
    def shaper(self) -> Shaper:
        return Shaper(self.settings.up, self.settings.preprocess)

    def require_current(self, first_stage: str) -> None:
        """Queries made by other code than the parts would find the wrong ones, with no sign of it.

        Only the stages from `first_stage` on count: a part of the index has been through the earlier ones.
        """
        first = QUERY_STAGES.index(first_stage)
        if self.code_version[first:] != CODE_VERSION[first:]:
            raise HertError("the index was made by a release that embeds otherwise: run `hert index` again")

    def keys(self, shape_keys: dict[str, str]) -> dict[str, str]:
        """Of the rows for these shapes. A model counts by its weights, so that its folder may move."""
        settings = asdict(self.settings.foundation)
        return feature_keys(describe("foundation").version, settings, self.weights, shape_keys)


def hash_weights(model: str) -> str:
    from hert.backbones import hub

    return hub.hash_weights(model)
