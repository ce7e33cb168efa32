"""Pages that need no other file. Every value is escaped, so users' names stay text."""

import base64
import hashlib
import io
import re
from importlib.resources import files

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from PIL import Image

_SCRIPT = files("hert.report").joinpath("templates/links.js").read_text("utf-8")

_templates = Environment(
    loader=PackageLoader("hert.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters["file_name"] = lambda text: re.sub(r"\W+", "-", text).strip("-")
_templates.filters["path"] = lambda text: Markup("/<wbr>").join(text.split("/"))  # may break at a slash
_templates.globals["script"] = Markup(_SCRIPT)
_templates.globals["script_hash"] = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()


def render(template: str, **values: object) -> str:
    return _templates.get_template(template).render(values)


def data_uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def image_uri(array: np.ndarray, size: int | None = None, kind: str = "webp") -> str:
    """A grey or RGB uint8 image, shrunk to fit `size` pixels if that is given. SVG files need "jpeg"."""
    image = Image.fromarray(array)
    if size:
        image.thumbnail((size, size))
    encoded = io.BytesIO()
    image.save(encoded, kind, quality=80, method=2)
    return data_uri(f"image/{kind}", encoded.getvalue())
