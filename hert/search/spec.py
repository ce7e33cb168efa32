"""All that decides which vector a mesh gets: settings, weights, and the versions of the code."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

from hert.backbones.table import describe, feature_keys
from hert.errors import HertError
from hert.methods import table as methods
from hert.preprocessing.settings import VERSION
from hert.search.settings import IndexSettings
from hert.shaping import Shaper
from hert.storage.digests import digest_of

ISOLATION_VERSION = 2  # of what is taken from a file: its part, its bodies and their measures
METHOD = "hert_plus"


@dataclass(frozen=True)
class Network:
    version: int  # of the backbone's code
    weights: str  # a hash of its model's files


@dataclass(frozen=True)
class EmbeddingSpec:
    settings: IndexSettings
    networks: dict[str, Network]  # by backbone
    preprocessing_version: int = VERSION
    isolation_version: int = ISOLATION_VERSION  # 0 where each file was taken whole, as the pipeline does
    method_version: int = methods.describe(METHOD).version

    def shape_keys(self, contents: Mapping[str, str]) -> dict[str, str]:
        """Path -> the hash of its file, to path -> the key of the arrays that backbones take."""
        shaper = Shaper(self.settings.up, self.settings.preprocess, version=self.preprocessing_version)
        keys = {path: shaper.key(path, content) for path, content in contents.items()}
        if not self.isolation_version:
            return keys
        return {path: digest_of(self.isolation_version, key) for path, key in keys.items()}

    def feature_keys(self, backbone: str, shape_keys: Mapping[str, str]) -> dict[str, str]:
        network, settings = self.networks[backbone], asdict(getattr(self.settings, backbone))
        return feature_keys(network.version, settings, network.weights, shape_keys)

    def row_keys(self, shape_keys: Mapping[str, str]) -> dict[str, str]:
        """With one backbone, a row's key is that of its features."""
        first, *others = (self.feature_keys(backbone, shape_keys) for backbone in sorted(self.networks))
        if not others:
            return first
        return {path: digest_of(key, [keys[path] for keys in others]) for path, key in first.items()}

    def embeds_like(self, other: "EmbeddingSpec", backbone: str) -> bool:
        """Whether this backbone gives the same features for the same arrays under both."""
        if backbone not in self.networks or backbone not in other.networks:
            return False
        return self.feature_keys(backbone, {"": ""}) == other.feature_keys(backbone, {"": ""})

    def comparable(self, other: "EmbeddingSpec") -> bool:
        """Whether rows made under both may stand in one index.

        Versions of preprocessing and isolation do not count: so far each has mended single files, or moved
        a few pixels. One that changed how all views look would have to count here and in `require_current`.
        """
        views, their_views = ((spec.settings.up, spec.settings.preprocess) for spec in (self, other))
        backbones = self.networks | other.networks
        return views == their_views and all(self.embeds_like(other, backbone) for backbone in backbones)

    def key_of(self, name: str, content: str) -> str:
        """The key of a file with this name and hash."""
        return self.row_keys(self.shape_keys({name: content}))[name]

    def keys_like(self, other: "EmbeddingSpec") -> bool:
        return self.key_of("", "") == other.key_of("", "")

    def require_current(self) -> None:
        """Features from another version of a backbone would find the wrong parts, with no sign of it."""
        for backbone, network in self.networks.items():
            if network.version != describe(backbone).version:
                raise HertError(
                    f"this release computes other {backbone} features than the index holds, so it cannot "
                    "compare a new mesh with them: run `hert index` again"
                )
