"""Pages that need no other file. Every value is escaped, so users' names stay text."""

import base64
import io

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

_templates = Environment(
    loader=PackageLoader("hert.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, **values: object) -> str:
    return _templates.get_template(template).render(values)


def image_uri(array: np.ndarray, size: int | None = None) -> str:
    """A grey or RGB uint8 image as a data URI, shrunk to fit `size` pixels if that is given."""
    image = Image.fromarray(array)
    if size:
        image.thumbnail((size, size))
    encoded = io.BytesIO()
    image.save(encoded, "WEBP", quality=80, method=2)
    return f"data:image/webp;base64,{base64.b64encode(encoded.getvalue()).decode()}"
