"""A glTF file's JSON document, and the files that it names."""

import json
from typing import Any
from urllib.parse import unquote

from hert.preprocessing.formats import limits
from hert.preprocessing.formats.contents import to_utf8

Json = dict[str, Any]


def load_document(data: memoryview) -> Json:
    limits.check_limit(len(data), limits.GLTF_JSON_BYTES, "bytes of JSON")
    text = bytes(data)
    containers = text.count(b"{") + text.count(b"[")
    limits.check_limit(containers, limits.GLTF_JSON_CONTAINERS, "nodes and other JSON objects or arrays")
    limits.check_limit(text.count(b","), limits.GLTF_JSON_VALUES, "JSON values")
    document: Json = json.loads(to_utf8(text).rstrip(b"\0"))
    return document


def file_name(buffer: Json) -> str | None:
    """None if the buffer's data is in the glTF file itself."""
    uri = buffer.get("uri")
    return None if uri is None or uri[:5].lower() == "data:" else unquote(uri)


def named_files(data: memoryview) -> list[str]:
    """Only the buffers: images are never opened."""
    return [name for buffer in load_document(data).get("buffers", ()) if (name := file_name(buffer))]
