"""The version of everything that hert stores."""

from pathlib import Path

from hert.errors import HertError

FORMAT_VERSION = 1


def check_version(path: Path, version: object) -> None:
    if version is None:
        raise HertError(f"{path} has no format_version; set it to {FORMAT_VERSION}")
    if version not in (FORMAT_VERSION, str(FORMAT_VERSION)):
        raise HertError(
            f"{path} has format version {version}, and this release of hert reads version "
            f"{FORMAT_VERSION}: upgrade hert"
        )
