"""Trained weights and checkpoints, as safetensors."""

from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from hert.errors import HertError
from hert.storage.atomic import atomic
from hert.storage.versions import FORMAT_VERSION, check_version


def write_weights(path: Path, tensors: dict[str, Tensor]) -> None:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with atomic(path) as partial:
        partial.write_bytes(save(plain, {"format_version": str(FORMAT_VERSION)}))


def read_weights(path: Path) -> dict[str, Tensor]:
    try:
        with safe_open(path, "pt") as file:
            check_version(path, (file.metadata() or {}).get("format_version"))
            return {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError) as error:
        raise HertError(
            f"{path} cannot be read as safetensors ({error}); delete it to train again"
        ) from error
