"""All that decides which vector a mesh gets."""

from dataclasses import asdict, dataclass

from hert.errors import HertError
from hert.pipeline.stages import STAGES
from hert.search.settings import IndexSettings
from hert.shaping import Shaper
from hert.storage.digests import digest_of, file_hash

QUERY_STAGES = ("shard", "embed", "fit_methods")
CODE_VERSION = tuple(STAGES[stage].version for stage in QUERY_STAGES)
MODEL_FILES = ("config.json", "preprocessor_config.json", "model.safetensors")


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
        network = digest_of(
            STAGES["embed"].version, asdict(self.settings.foundation) | {"model": self.weights}
        )
        return {path: digest_of(network, shape) for path, shape in shape_keys.items()}


def hash_weights(model: str) -> str:
    from hert.backbones.hub import model_file

    return digest_of([file_hash(model_file(model, name)) for name in MODEL_FILES])
