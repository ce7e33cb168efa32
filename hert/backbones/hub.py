"""Pretrained models, from the model hub or from a folder. Only reading their weights imports torch."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hert.errors import HertError
from hert.storage.cache import cache_folder
from hert.storage.digests import Digests, digest_of, file_hash

if TYPE_CHECKING:
    from torch import Tensor

MODEL_FILES = ("config.json", "preprocessor_config.json", "model.safetensors")
QUICKLY_HASHED = 2**22  # bytes

# The default models are pinned, so that a change on the hub cannot change anybody's features.
REVISIONS = {
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "google/siglip2-base-patch16-224": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "microsoft/resnet-18": "65a5785d9156231087c481e0c7dd33a5ff6f7e3e",
}


def read_config(model: str) -> dict[str, Any]:
    try:
        return json.loads(model_file(model, "config.json").read_bytes())
    except ValueError as error:
        raise HertError(f"the files of the model '{model}' are damaged: {error}") from error


def is_plain_dino(model: str) -> bool:
    """Whether our own code can run it."""
    plain = {
        "architectures": ["Dinov2Model"],
        "use_swiglu_ffn": False,
        "hidden_act": "gelu",
        "qkv_bias": True,
    }
    config = read_config(model)
    return all(config.get(key) == value for key, value in plain.items())


@contextmanager
def complete(model: str) -> Iterator[None]:
    """For building a network from the model's files, which may lack a weight or a setting."""
    try:
        yield
    except KeyError as error:
        raise HertError(f"the files of the model '{model}' lack {error}") from error


def read_pretrained(model: str, prefix: str = "") -> tuple[dict[str, Any], dict[str, "Tensor"]]:
    """A model's configuration, and its float32 weights under `prefix`. Pickled weights are never read."""
    from safetensors import SafetensorError, safe_open

    config = read_config(model)
    try:
        with safe_open(model_file(model, "model.safetensors"), "pt") as file:
            names = [name for name in file.keys() if name.startswith(prefix)]  # noqa: SIM118 (not a dict)
            return config, {name.removeprefix(prefix): file.get_tensor(name).float() for name in names}
    except SafetensorError as error:
        raise HertError(f"the files of the model '{model}' are damaged: {error}") from error


def hash_weights(model: str | None) -> str:
    """Empty for a backbone that has no model."""
    return digest_of([_hash(model_file(model, name)) for name in MODEL_FILES]) if model else ""


def require_weights(backbone: str, model: str, weights: str) -> None:
    if hash_weights(model) != weights:
        raise HertError(
            f"the weights of the model '{model}' are not those that the index was made with: "
            f"restore them, or run `hert index` again with --set {backbone}.model=NAME"
        )


def model_identity(model: str) -> dict[str, str | None]:
    """What results record of a model. The hub's cache names each folder after its revision."""
    weights = model_file(model, "model.safetensors")
    revision = None if is_folder(model) else weights.parent.name
    return {"model": model, "revision": revision, "sha256": _hash(weights)}


def is_folder(model: str) -> bool:
    return Path(model).expanduser().is_dir()


def _hash(path: Path) -> str:
    """That of a large file is remembered in the user's cache, if that can be written, until it changes."""
    digest = None
    if path.stat().st_size > QUICKLY_HASHED:
        with suppress(OSError):
            digests = Digests(cache_folder() / "hashes" / f"{digest_of(str(path.absolute()))}.json")
            digest = digests.of(path)
            digests.save()
    return digest or file_hash(path)


def model_file(model: str, name: str) -> Path:
    """The hub is asked only for a file that is not in its cache."""
    folder = Path(model).expanduser()
    if folder.is_dir():
        if not (folder / name).is_file():
            raise HertError(f"the model folder {folder} has no {name}")
        return folder / name

    from huggingface_hub import constants, errors, hf_hub_download, try_to_load_from_cache

    revision = REVISIONS.get(model, "main")
    try:
        cached = try_to_load_from_cache(model, name, revision=revision)
        return Path(cached if isinstance(cached, str) else hf_hub_download(model, name, revision=revision))
    except errors.HFValidationError as error:
        raise HertError(f"the model '{model}' is not a folder, nor a name on the model hub") from error
    except Exception as error:  # the errors of the hub's HTTP and Xet clients share no other base class
        cause = error.__cause__ or error
        reason = str(cause).strip().partition("\n")[0] or type(cause).__name__
        raise HertError(
            f"the model '{model}' is not a folder, and the model hub did not give its {name} ({reason}). "
            f"To work offline, run `hf download {model} {' '.join(MODEL_FILES)} --revision {revision} "
            f"--cache-dir DIR` on a machine with a network, and copy what DIR holds to "
            f"{constants.HF_HUB_CACHE}. Or name a folder with those files as the model"
        ) from error
