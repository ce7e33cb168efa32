"""Pretrained models, from the model hub or from a folder."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from hert.errors import HertError
from hert.storage.digests import digest_of, file_hash

MODEL_FILES = ("config.json", "preprocessor_config.json", "model.safetensors")


def read_pretrained(model: str) -> tuple[dict[str, Any], dict[str, torch.Tensor]]:
    """A model's configuration and float32 weights. Pickled weights are never read."""
    config, weights = model_file(model, "config.json"), model_file(model, "model.safetensors")
    try:
        return json.loads(config.read_bytes()), {name: w.float() for name, w in load_file(weights).items()}
    except (ValueError, SafetensorError) as error:
        raise HertError(f"the files of the model '{model}' are damaged: {error}") from error


def hash_weights(model: str) -> str:
    return digest_of([file_hash(model_file(model, name)) for name in MODEL_FILES])


def model_identity(model: str) -> dict[str, str | None]:
    """What results record of a model. The hub's cache names each folder after its revision."""
    weights = model_file(model, "model.safetensors")
    revision = None if Path(model).expanduser().is_dir() else weights.parent.name
    return {"model": model, "revision": revision, "sha256": file_hash(weights)}


def model_file(model: str, name: str) -> Path:
    """The hub is asked only for a file that is not in its cache."""
    folder = Path(model).expanduser()
    if folder.is_dir():
        if not (folder / name).is_file():
            raise HertError(f"the model folder {folder} has no {name}")
        return folder / name

    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(model, name)
        return Path(cached if isinstance(cached, str) else hf_hub_download(model, name))
    except (OSError, ValueError) as error:
        raise HertError(
            f"the model '{model}' is not a folder, and the model hub did not give its {name}: {error}"
        ) from error
